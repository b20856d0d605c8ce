import pytest
import sentencepiece

from tokfw.testing import check, check_format
from tokfw_plugins.format_sentencepiece import SentencePieceDecoder, SentencePieceNormalizer

COMPONENTS = [
    SentencePieceNormalizer(),
    SentencePieceNormalizer(remove_extra_whitespaces=False, treat_whitespace_as_suffix=True),
    SentencePieceDecoder(),
    SentencePieceDecoder(strip="until_text", surfaces={"a": " ⁇ "}),
]


@pytest.mark.parametrize("component", COMPONENTS, ids=repr)
def test_component_keeps_the_laws(component):
    check(component, examples=40)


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
