"""The builders of specs, checked by the tokenizers that their results make."""

import pytest

from tokfw import Tokenizer, TokfwWarning, specs

WORDS = {"type": "WordLevel", "vocab": {"?": 0, "a": 1, "b": 2, "[SEP]": 3}, "unk_token": "?"}
NFC, LOWER = {"type": "NFC"}, {"type": "Lowercase"}


def test_sequence_is_made_only_for_several_components():
    assert specs.sequence("normalizer", [None]) is None
    assert specs.sequence("normalizer", [None, NFC]) == NFC
    assert specs.sequence("normalizer", [NFC, LOWER]) == {"type": "Sequence", "normalizers": [NFC, LOWER]}


def test_steps_takes_nested_sequences_apart():
    nested = specs.sequence("normalizer", [specs.sequence("normalizer", [NFC, LOWER]), NFC])
    assert specs.steps({"normalizer": nested}, "normalizer") == [NFC, LOWER, NFC]
    assert specs.steps({}, "decoder") == []


def test_a_string_is_literal_and_a_regex_is_a_pattern():
    stages = {"normalizer": specs.replace(".", "b"), "pre_tokenizer": specs.split(specs.regex("."))}
    assert Tokenizer.from_spec({"model": WORDS, **stages}).encode("a.").ids == [1, 2]


def test_template_lays_out_a_pair_with_its_type_ids():
    template = specs.template([(0, 0)], [(0, 0), ("[SEP]", 0), (1, 1)], WORDS["vocab"])
    encoding = Tokenizer.from_spec({"model": WORDS, "post_processor": template}).encode("a", "b")
    assert (encoding.ids, encoding.type_ids) == ([1, 3, 2], [0, 0, 1])


@pytest.mark.parametrize(
    "model",
    [WORDS, WORDS | {"vocab": {"?": 0, "a": 2}}, {"type": "Unigram", "vocab": [["a", 0.0], ["b", -1.0]]}],
)
def test_token_ids_are_those_that_the_tokenizer_gives(model):
    spec = {"model": model, "added_tokens": [specs.added_token(token) for token in ("x", "a", "y")]}
    assert specs.token_ids(spec) == Tokenizer.from_spec(spec).get_vocab()


def test_warning_is_of_tokfws_kind():
    with pytest.warns(TokfwWarning, match="lost"):
        specs.warn("something is lost")
