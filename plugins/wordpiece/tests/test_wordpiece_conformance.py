import pytest

from tokfw.testing import check
from tokfw_plugins.wordpiece import WordPiece

VOCAB = {"[UNK]": 0, "a": 1, "b": 2, "ab": 3, "é": 4, "##a": 5, "##b": 6, "##ab": 7, "##é": 8}


@pytest.mark.parametrize(
    "options", [{}, {"continuing_subword_prefix": "", "max_input_chars_per_word": 4}], ids=str
)
def test_model_keeps_the_laws(options):
    check(WordPiece(VOCAB, **options))
