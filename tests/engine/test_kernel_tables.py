"""The compiled tables give what Python gives, at the sizes where they change their ways."""

import random

import pytest

import tokfw
from tokfw.text import BYTE_ALPHABET
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.pre_tokenizers import ByteLevel, WhitespaceSplit
from tokfw_plugins.unigram import Unigram
from tokfw_plugins.wordlevel import WordLevel

pytestmark = pytest.mark.skipif(not tokfw.accelerated(), reason="the kernels are not in use")


def byte_level(merges, extra=(), **options):
    tokens = dict.fromkeys([*BYTE_ALPHABET, *map("".join, merges), *extra])
    model = BPE({token: id_ for id_, token in enumerate(tokens)}, merges, **options)
    return tokfw.Tokenizer(model, pre_tokenizer=ByteLevel(add_prefix_space=False))


def tokens_of(tok, text):
    return [tok.id_to_token(id_) for id_ in tok.encode_fast(text).ids]


@pytest.mark.parametrize(
    ("merges", "word", "tokens"),
    [
        ([("b", "c"), ("a", "b"), ("ab", "c")], "abc", ["a", "bc"]),
        ([("a", "b"), ("b", "c"), ("ab", "c")], "abc", ["abc"]),
        ([("a", "a"), ("a", "aa")], "aaa", ["aa", "a"]),
        ([("a", "a"), ("aa", "a")], "aaa", ["aaa"]),
        ([("a", "b"), ("b", "c"), ("ab", "c"), ("a", "b")], "abc", ["a", "bc"]),
    ],
)
def test_word_that_spells_a_token_becomes_it_only_by_the_merges(merges, word, tokens):
    assert tokens_of(byte_level(merges), word) == tokens


def test_merge_that_a_file_repeats_many_times_counts_where_it_stands_last():
    assert tokens_of(byte_level([*[("a", "b")] * 5000, ("b", "c"), ("a", "b")]), "abc") == ["a", "bc"]


def test_ignore_merges_finds_a_whole_word_of_any_length():
    words = ["x" * size for size in (2, 8, 11, 12, 13, 2000)]
    tok = byte_level([], words, ignore_merges=True)
    assert [tokens_of(tok, word) for word in words] == [[word] for word in words]
    assert tokens_of(tok, "x" * 14) == ["x"] * 14


def test_tokens_that_differ_only_in_their_length_or_last_byte_are_told_apart():
    words = [letter * size + end for letter in "a\0" for size in range(20) for end in "\0bc"]
    vocab = {word: id_ for id_, word in enumerate(["?", *dict.fromkeys(w for w in words if w[-1] != "c")])}
    tok = tokfw.Tokenizer(WordLevel(vocab, "?"))
    assert [tok.encode_fast(word).ids for word in words] == [[vocab.get(word, 0)] for word in words]


def test_long_words_keep_their_own_ids_when_they_come_again():
    rng = random.Random(0)
    words = ["1" * at + "2" + "1" * (size - at - 1) for size in range(14, 132, 3) for at in range(size)]
    tok = tokfw.Tokenizer(BPE({"1": 1, "2": 2}), pre_tokenizer=WhitespaceSplit())
    for _ in range(4):
        chosen = rng.choices(words, k=3000)
        assert "".join(map(str, tok.encode_fast(" ".join(chosen)).ids)) == "".join(chosen)


@pytest.mark.parametrize("longest", [3, 7, 8, 9, 300])
def test_unigram_finds_the_best_split_with_pieces_of_any_length(longest):
    rng = random.Random(longest)
    pieces = ["a", "b", "ab", "ba", "a" * longest]
    model = Unigram([("?", 0.0), *((piece, -rng.uniform(1, 2)) for piece in pieces)], 0)
    text = "".join(rng.choices([*pieces, "é", "😀"], k=60))
    assert tokfw.Tokenizer(model).encode_fast(text).ids == [token.id for token in model.tokenize(text)]
