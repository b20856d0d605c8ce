"""All the fields of an encoding come from one run, and a seed repeats that run."""

import itertools
import random

import attrs
import pytest
import toys

import tokfw
from tokfw import Edit, InputError, PluginError, Token, Truncation

BERT, TEXT = toys.bert(), " ".join("abcdefghijklmnopqrstuvwxyz" * 3)


@attrs.frozen
class Drops(tokfw.Normalizer):
    """It does not say that it is random, as no normalizer could in release 0.1."""

    def normalize(self, text):
        return [
            Edit(i, i + 1, "") for i, letter in enumerate(text) if letter != " " and random.random() < 0.5
        ]


@attrs.frozen
class DeclaredDrops(Drops):
    cacheable = False


@attrs.frozen
class Skips(tokfw.PreTokenizer):
    cacheable = False

    def split(self, text):
        return [(0, len(text))] if random.random() < 0.5 else []


@attrs.frozen
class Coin(tokfw.Model):
    """Gives each word one of two ids."""

    cacheable = False

    def get_vocab(self):
        return {"heads": 0, "tails": 1}

    def tokenize(self, word):
        return self.tokenize_at_random(word, random.random)

    def tokenize_at_random(self, word, draw):
        return [Token(int(draw() < 0.5), 0, len(word))]


COIN = tokfw.Tokenizer(Coin(), pre_tokenizer=BERT.pre_tokenizer, added_tokens=["<s>"])
DECLARED = [
    BERT.replace(normalizer=DeclaredDrops()),
    BERT.replace(pre_tokenizer=[BERT.pre_tokenizer, Skips()]),
]


def assert_one_run(tok, encoding):
    assert encoding.tokens == [tok.id_to_token(id_) for id_ in encoding.ids]
    assert encoding.tokens[1:-1] == [TEXT[start:end] for start, end in encoding.offsets[1:-1]]


@pytest.mark.parametrize("tok", [BERT.replace(normalizer=Drops()), *DECLARED])
def test_the_fields_of_a_random_stage_come_from_one_run(tok):
    for encoding in [tok.encode(TEXT), *tok.encode_batch([TEXT]), tok.encode(TEXT, truncation=Truncation(9))]:
        assert_one_run(tok, encoding)
    assert tok.encode_fast(TEXT).ids != tok.encode_fast(TEXT).ids


@pytest.mark.parametrize("tok", DECLARED)
def test_overflow_windows_come_from_that_run_too(tok):
    first = tok.encode(TEXT, truncation=Truncation(8, stride=3))
    assert first.overflowing
    for before, after in itertools.pairwise([first, *first.overflowing]):
        assert_one_run(tok, after)
        assert before.offsets[-4:-1] == after.offsets[1:4]


def test_a_stage_that_is_random_without_saying_so_is_told_to():
    first = BERT.replace(normalizer=Drops()).encode(TEXT * 2, truncation=Truncation(40))
    with pytest.raises(PluginError, match="set cacheable to False"):
        len(first.overflowing)


def test_a_seed_gives_the_same_sample_in_every_call():
    text = f"{TEXT} <s> {TEXT}"
    ids = COIN.encode(text, seed=7).ids
    assert ids != COIN.encode(text, seed=8).ids
    assert COIN.encode(text).ids != COIN.encode(text).ids
    assert ids == COIN.encode_fast(text, seed=7).ids == COIN.encode_sequences([text], seed=7).ids
    assert ids == COIN.encode_batch(["a", text], seed=7)[1].ids
    assert ids == COIN.encode_batch_flat(["a", text], seed=7)[0].tolist()[1:]
    assert ids[:9] == COIN.encode_arrays([text], seed=7, truncation=Truncation(9))["input_ids"][0].tolist()
    assert ids[:9] == COIN.encode(text, seed=7, truncation=Truncation(9)).ids


@pytest.mark.parametrize("seed", [None, 7])
def test_the_fields_and_windows_of_a_sample_belong_to_its_ids(seed):
    text, truncation = ("a" * 40 + " ") * 200, Truncation(40, stride=10, strategy="only_second")
    for first in [
        COIN.encode("a b", text, seed=seed, truncation=truncation),
        COIN.encode_batch(["a", ("a b", text)], seed=seed, truncation=truncation)[1],
    ]:
        assert first.tokens == [COIN.id_to_token(id_) for id_ in first.ids]
        assert first.overflowing[0].ids[:12] == first.ids[:2] + first.ids[-10:]


def test_each_sequence_and_each_word_of_a_list_is_sampled_anew():
    pair = COIN.encode(TEXT, TEXT, seed=7).ids
    assert pair[:78] != pair[78:]
    assert pair == COIN.encode_arrays([(TEXT, TEXT)], seed=7)["input_ids"][0].tolist()
    words = COIN.encode(["a"] * 64, is_pretokenized=True, seed=7).ids
    assert set(words) == {0, 1}
    assert words == COIN.encode_batch_flat([["a"] * 64], is_pretokenized=True, seed=7)[0].tolist()
    assert words == COIN.encode_pretokenized(["a"] * 64, seed=7).ids


def test_a_seed_changes_nothing_where_nothing_is_random():
    assert BERT.encode("cats", seed=1) == BERT.encode("cats")


def test_a_seed_that_could_not_repeat_the_call_is_refused():
    with pytest.raises(InputError, match="DeclaredDrops is random"):
        DECLARED[0].encode("a", seed=1)
    with pytest.raises(InputError, match="seed must be a whole number"):
        BERT.encode("a", seed="1")
    with pytest.raises(InputError, match="item 1 of the batch must be a str"):
        COIN.encode_batch_flat(["a", None], seed=1)
