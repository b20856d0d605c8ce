import pytest

from tokfw import InputError, Token, Tokenizer
from tokfw_plugins.wordlevel import WordLevel

VOCAB = {"<unk>": 7, "café": 0}


def test_a_word_is_one_token():
    assert WordLevel(VOCAB).tokenize("café") == [Token(0, 0, 4)]
    assert Tokenizer(WordLevel(VOCAB)).encode("café").ids == [0]


def test_an_unknown_word_shows_as_the_unknown_token():
    encoding = Tokenizer(WordLevel(VOCAB)).encode("cafés")
    assert (encoding.ids, encoding.tokens, encoding.offsets) == ([7], ["<unk>"], [(0, 5)])


def test_ids_may_have_gaps_which_hold_no_token():
    tokenizer = Tokenizer(WordLevel(VOCAB))
    assert (tokenizer.vocab_size, tokenizer.id_to_token(3), tokenizer.decode([7, 0])) == (
        2,
        None,
        "<unk> café",
    )
    with pytest.raises(InputError, match="id 3 at position 0"):
        tokenizer.decode([3])


def test_a_missing_unknown_token_is_an_error_when_it_is_needed():
    tokenizer = Tokenizer(WordLevel(VOCAB, "[UNK]"))
    assert tokenizer.encode("café").ids == [0]
    with pytest.raises(InputError, match="'tea' is unknown"):
        tokenizer.encode("tea")
