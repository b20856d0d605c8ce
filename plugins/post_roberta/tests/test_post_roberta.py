import json
import pickle

import pytest
import tokenizers

from tokfw import LoadError, Tokenizer
from tokfw_plugins.post_roberta import RobertaProcessing


def roberta(cls=Tokenizer, trim_offsets=True, add_prefix_space=False):
    flags = {"trim_offsets": trim_offsets, "add_prefix_space": add_prefix_space}
    spec = {
        "pre_tokenizer": {"type": "ByteLevel", **flags},
        "model": {"type": "WordLevel", "vocab": {"a": 0, "b": 1, "Ġb": 2, "Ġ": 3, "ĠĠ": 4}, "unk_token": "a"},
        "post_processor": {"type": "RobertaProcessing", "sep": ["</s>", 11], "cls": ["<s>", 10], **flags},
    }
    return cls.from_str(json.dumps(spec))


@pytest.mark.parametrize("flags", [(True, True), (True, False), (False, True), (False, False)])
@pytest.mark.parametrize("texts", [("b b",), (" b  b ",), ("  ", " b"), ("   b", "b   ")])
def test_frame_and_offsets_are_those_of_tokenizers(flags, texts):
    ours, theirs = (roberta(cls, *flags).encode(*texts) for cls in (Tokenizer, tokenizers.Tokenizer))
    assert (ours.ids, ours.type_ids, ours.offsets) == (theirs.ids, theirs.type_ids, theirs.offsets)


def test_two_separators_stand_between_a_pair():
    assert roberta().encode("a", "b").tokens == ["<s>", "a", "</s>", "</s>", "b", "</s>"]


def test_trimming_and_type_ids_of_zero_stay_without_special_tokens():
    encoding = roberta().encode("a b", " b", add_special_tokens=False)
    assert encoding.offsets == [(0, 1), (2, 3), (1, 2)]
    assert encoding.type_ids == [0, 0, 0]


def test_it_pickles_and_compares_by_its_fields():
    processor = RobertaProcessing(["</s>", 2], ["<s>", 0])
    assert pickle.loads(pickle.dumps(processor)) == RobertaProcessing(("</s>", 2), ("<s>", 0), True, True)


@pytest.mark.parametrize("cls", ["<s>", ("<s>",), ("<s>", "0"), ("<s>", -1)])
def test_a_token_comes_with_its_id(cls):
    with pytest.raises(LoadError, match="a token and its id"):
        RobertaProcessing(("</s>", 2), cls)
