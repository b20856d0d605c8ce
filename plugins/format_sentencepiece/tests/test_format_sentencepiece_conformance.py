import pytest
import sentencepiece

import tokfw
from tokfw.testing import check, check_format
from tokfw_plugins.format_sentencepiece import Renumbered, SentencePieceDecoder, SentencePieceNormalizer

COMPONENTS = [
    SentencePieceNormalizer(),
    SentencePieceNormalizer(remove_extra_whitespaces=False, treat_whitespace_as_suffix=True),
    SentencePieceDecoder(),
    SentencePieceDecoder(strip="until_text", surfaces={"a": " ⁇ "}),
]


@pytest.mark.parametrize("component", COMPONENTS, ids=repr)
def test_component_keeps_the_laws(component):
    check(component, examples=40)


@pytest.mark.parametrize("kind", ["Unigram", "MergeByScore"])
def test_renumbered_model_keeps_the_laws_and_looks_up_unknown_text(kind):
    pieces = [["?", 0.0], ["a", -2.0], ["b", -2.0], ["ab", -1.0], ["▁", -3.0], ["▁a", -1.5]]
    inner = tokfw.Tokenizer.from_spec({"model": {"type": kind, "vocab": pieces, "unk_id": 0}}).model
    model = Renumbered(inner, {"ab": 0, "é": 1, "<unk>": 2, "a": 3, "▁": 4, "ba": 5})
    check(model, examples=40)
    check(model.with_sampling(0.5), examples=10)
    assert tokfw.Tokenizer(model).encode("abbaéaéé").ids == [0, 2, 3, 1, 3, 2]


def test_model_file_keeps_the_laws(tmp_path):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["the cat sat on the mat", "a hat is not a cat"]),
        model_prefix=tmp_path / "small",
        vocab_size=20,
        hard_vocab_limit=False,
        normalization_rule_name="identity",
        minloglevel=2,
    )
    check_format(tmp_path / "small.model", examples=40)
