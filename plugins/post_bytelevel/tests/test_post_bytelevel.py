import json
import pickle

import pytest
import tokenizers

from tokfw import LoadError, Tokenizer
from tokfw_plugins.post_bytelevel import ByteLevel


def spec(trim_offsets=True, add_prefix_space=False):
    """A tokenizer whose tokens are the text between bars, so that they can have spaces anywhere."""
    words = ["a", " a", "  a", "a ", " a ", " ", "  ", "Ġa", "\na\u3000", "\x1fa"]
    model = {"type": "WordLevel", "vocab": {word: i for i, word in enumerate(words)}, "unk_token": "a"}
    processor = {"type": "ByteLevel", "trim_offsets": trim_offsets, "add_prefix_space": add_prefix_space}
    bars = {"type": "CharDelimiterSplit", "delimiter": "|"}
    return {"pre_tokenizer": bars, "model": model, "post_processor": processor}


@pytest.mark.parametrize("trim_offsets", [True, False])
@pytest.mark.parametrize("add_prefix_space", [True, False])
def test_offsets_are_those_of_tokenizers(trim_offsets, add_prefix_space):
    file = spec(trim_offsets, add_prefix_space)
    ours, theirs = Tokenizer.from_str(json.dumps(file)), tokenizers.Tokenizer.from_str(json.dumps(file))
    for word in file["model"]["vocab"]:
        texts = f"{word}|{word}", f"|{word}"
        assert ours.encode(*texts).offsets == theirs.encode(*texts).offsets, word


def test_trimming_stays_without_special_tokens():
    encoding = Tokenizer.from_str(json.dumps(spec())).encode(" a| |a ", add_special_tokens=False)
    assert encoding.offsets == [(1, 2), (4, 4), (5, 6)]


def test_only_one_space_of_the_first_token_is_spared():
    assert ByteLevel().trim("Ġa", 0, 2, first=True) == (0, 2)
    assert ByteLevel().trim("Ġa", 4, 6, first=False) == (5, 6)
    assert ByteLevel().trim("ĠĠa\n", 0, 4, first=True) == (2, 3)


def test_it_trims_only_when_told_to():
    assert [ByteLevel(trim_offsets=flag).trims for flag in (True, False)] == [True, False]


def test_it_pickles_and_compares_by_its_fields():
    assert pickle.loads(pickle.dumps(ByteLevel(False))) == ByteLevel(False) != ByteLevel()


def test_a_flag_is_true_or_false():
    with pytest.raises(LoadError, match="trim_offsets"):
        ByteLevel(trim_offsets="no")
