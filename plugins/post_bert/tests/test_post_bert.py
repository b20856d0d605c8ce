import json
import pickle

import pytest
import tokenizers

from tokfw import LoadError, Tokenizer
from tokfw_plugins.post_bert import BertProcessing

SPEC = {
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {"type": "WordLevel", "vocab": {"a": 0, "b": 1}, "unk_token": "a"},
    "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 11], "cls": ["[CLS]", 10]},
}


@pytest.mark.parametrize("texts", [("a b",), ("",), ("a", "b a")])
@pytest.mark.parametrize("field", ["ids", "type_ids", "offsets", "special_tokens_mask", "sequence_ids"])
def test_the_frame_is_that_of_tokenizers(texts, field):
    ours, theirs = (
        cls.from_str(json.dumps(SPEC)).encode(*texts) for cls in (Tokenizer, tokenizers.Tokenizer)
    )
    assert getattr(ours, field) == getattr(theirs, field)


def test_a_pair_is_framed():
    encoding = Tokenizer.from_str(json.dumps(SPEC)).encode("a", "b")
    assert encoding.tokens == ["[CLS]", "a", "[SEP]", "b", "[SEP]"]
    assert encoding.type_ids == [0, 0, 0, 1, 1]


def test_type_ids_and_sequence_ids_stay_without_special_tokens():
    encoding = Tokenizer.from_str(json.dumps(SPEC)).encode("a b", "b", add_special_tokens=False)
    assert encoding.tokens == ["a", "b", "b"]
    assert encoding.type_ids == encoding.sequence_ids == [0, 0, 1]


def test_it_pickles_and_compares_by_its_fields():
    processor = BertProcessing(["[SEP]", 11], ["[CLS]", 10])
    assert pickle.loads(pickle.dumps(processor)) == BertProcessing(("[SEP]", 11), ("[CLS]", 10))


@pytest.mark.parametrize(
    "sep", ["[SEP]", None, (1, "[SEP]"), ("[SEP]", -1), ("[SEP]", 2**32), ("[SEP]", True)]
)
def test_a_token_comes_with_its_id(sep):
    with pytest.raises(LoadError, match="a token and its id"):
        BertProcessing(sep, ("[CLS]", 10))
