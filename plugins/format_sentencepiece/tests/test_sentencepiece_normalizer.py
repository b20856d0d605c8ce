"""The normalizer's kernel gives the text and the offsets that its Python twin gives."""

import base64
import itertools
import random

import pytest
from patterns import check_starts, showing
from pipelines import charsmap

import tokfw
from tokfw import LoadError, Place
from tokfw._pipeline.aligned import Aligned
from tokfw.kernel import is_compiled
from tokfw_plugins.format_sentencepiece import SentencePieceNormalizer

RULES = {
    "\x01": "",
    "\n": " ",
    "¨": " \u0308",
    "e\u0301": "é",
    "e\u0301\u0323": "E",
    "ab": "ab ",
    "_": "▁",
    "½": "1  2",
}
TABLE = base64.b64encode(charsmap(RULES)).decode()
ATOMS = [*RULES, *"    ▁▁aebx猫\0\u0301", "<a b>", "½▁", "plain text"]
FLAGS = list(itertools.product([True, False], repeat=4))


def in_python(normalizer, text):
    piece = Aligned.of(text).edited(normalizer.normalize(text))
    return piece.text, [*zip(piece.starts, piece.ends, strict=True)]


def in_tokenizer(tok, text):
    encoding = tok.encode(text)
    return "".join(encoding.tokens), encoding.offsets


@pytest.mark.skipif(not tokfw.accelerated(), reason="the kernels are not in use")
@pytest.mark.parametrize("flags", FLAGS, ids=str)
@pytest.mark.parametrize("table", ["", TABLE], ids=["no charsmap", "charsmap"])
def test_kernel_gives_the_same_text_and_offsets(table, flags):
    rng, normalizer = random.Random(0), SentencePieceNormalizer(table, ["<a b>", "½▁", "x"], *flags)
    for variant in (normalizer, normalizer.at(Place.CONTINUING)):
        assert is_compiled(variant)
        tok = showing(variant)
        for _ in range(60):
            text = "".join(rng.choices(ATOMS, k=rng.choice([1, 2, 3, 5, 12])))
            assert in_tokenizer(tok, text) == in_python(variant, text), ascii(text)


@pytest.mark.skipif(not tokfw.accelerated(), reason="the kernels are not in use")
@pytest.mark.parametrize("flags", FLAGS[::3], ids=str)
def test_start_of_a_text_gives_the_start_of_its_tokens(flags):
    tok = showing(SentencePieceNormalizer(TABLE, ["<a b>", "½▁"], *flags))
    text = "".join(random.Random(0).choices(ATOMS, k=100))
    # The kernel leaves the last 1,024 bytes alone, since a key may be that long.
    assert check_starts(tok, text + " " * 1100, shortest=900) > 50


def test_longest_key_wins_and_extra_spaces_go():
    text, offsets = in_tokenizer(showing(SentencePieceNormalizer(TABLE)), " e\u0301\u0323 \nx\x01 ▁")
    assert (text, offsets) == ("▁E▁x", [(0, 0), (1, 4), (4, 5), (6, 7)])


def test_replacements_that_are_not_utf8_are_refused_on_loading():
    with pytest.raises(LoadError, match="not UTF-8"):
        SentencePieceNormalizer(base64.b64encode(charsmap(RULES) + b"\xff\0").decode())
