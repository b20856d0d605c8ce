import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pipelines import Composer
from reference import Twins
from toys import numbered

from tokfw import InputError, LoadError, Token, Tokenizer
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.bpe_bytelevel._merging import Symbol, merge, merge_by_queue


def bpe(merges, more=(), **options):
    merged = [pair.replace(" ##", "").replace(" ", "") for pair in merges]
    return BPE(numbered(*dict.fromkeys([*"?abc", *more, *merged])), merges, **options)


def tokens(model, word):
    """The tokens, on which the model, the tokenizer's ids and its other fields must agree."""
    encoding = Tokenizer(model).encode(word)
    assert encoding.ids == [token.id for token in model.tokenize(word)]
    assert encoding.ids == [model.vocab[token] for token in encoding.tokens]
    return " ".join(encoding.tokens)


def test_the_earliest_merge_goes_first():
    assert tokens(bpe(["b c", "a b"]), "abc") == "a bc"
    assert tokens(bpe(["a b", "b c"]), "abc") == "ab c"


def test_equal_pairs_merge_from_the_left():
    assert tokens(bpe(["a a"]), "aaaaa") == "aa aa a"


def test_a_merge_can_make_room_for_an_earlier_one():
    assert tokens(bpe(["ab a", "a b"]), "abab") == "aba b"


def test_a_repeated_merge_takes_its_last_rank():
    assert tokens(bpe(["a b", "b c", "a b"]), "abc") == "a bc"


def test_spans_count_characters():
    assert BPE(numbered("é", "猫", "é猫"), [("é", "猫")]).tokenize("猫é猫") == [
        Token(1, 0, 1),
        Token(2, 1, 3),
    ]


def test_ignore_merges_takes_a_whole_word_of_the_vocabulary():
    model = bpe(["a b"], ["abc"], ignore_merges=True)
    assert (tokens(model, "abc"), tokens(model, "abcc")) == ("abc", "ab c c")


def test_affixes_mark_the_inside_and_the_end_of_a_word():
    assert tokens(bpe(["a ##b"], ["##a", "##b"], continuing_subword_prefix="##"), "aba") == "ab ##a"
    assert tokens(bpe(["a b</w>"], ["b</w>"], end_of_word_suffix="</w>"), "abab") == "a b ab</w>"


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({}, "ab"),
        ({"unk_token": "?"}, "a ? ? b"),
        ({"unk_token": "?", "fuse_unk": True}, "a ? b"),
        ({"unk_token": "?", "byte_fallback": True}, "a <0xC3> <0xA9> ? b"),
    ],
)
def test_an_unknown_character_is_its_bytes_or_the_unknown_token_or_nothing(options, wanted):
    assert tokens(bpe(["a b"], ["<0xC3>", "<0xA9>"], **options), "aéüb") == wanted


def test_the_bytes_of_an_affix_stay_inside_the_word():
    model = bpe([], ["<0x78>", "<0x24>"], byte_fallback=True, end_of_word_suffix="$")
    assert Tokenizer(model).encode("ax").offsets == [(0, 1), (1, 2), (1, 2)]


def test_a_missing_unknown_token_is_an_error_when_it_is_needed():
    tokenizer = Tokenizer(bpe([], unk_token="<unk>"))
    assert tokenizer.encode("a").ids == [1]
    with pytest.raises(InputError, match="'x' is unknown, and the unk_token '<unk>'"):
        tokenizer.encode("ax")


def test_dropout_skips_merges_at_its_rate_and_anew_for_each_word():
    random.seed(0)
    tokenizer = Tokenizer(bpe(["a b"], dropout=0.25))
    unmerged = [len(encoding) == 2 for encoding in tokenizer.encode_batch(["ab"] * 2000)]
    assert 400 < sum(unmerged) < 600


def test_under_dropout_the_fields_of_an_encoding_belong_together():
    tokenizer = Tokenizer(bpe(["a b", "ab c", "c a"], dropout=0.5))
    for encoding in [tokenizer.encode("abc" * 30), *tokenizer.encode_batch(["abc" * 30])]:
        assert [*map(tokenizer.id_to_token, encoding.ids)] == encoding.tokens
        assert [("abc" * 30)[start:end] for start, end in encoding.offsets] == encoding.tokens


def test_dropout_of_one_merges_nothing():
    assert tokens(bpe(["a b"], dropout=1.0, ignore_merges=True), "ab") == "a b"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"merges": ["a x"]}, "merges.0. joins 'a' and 'x', but"),
        ({"merges": ["a b"]}, "'ab' is not in the vocabulary"),
        ({"merges": ["a b c"]}, "merges.0. must be two tokens"),
        ({"merges": "a b"}, "merges must be a list"),
        ({"dropout": 1.5}, "between 0 and 1"),
        ({"vocab": {"a": 0, "b": 0}}, "'a' and 'b' both have the id 0"),
        ({"vocab": {"a": -1}}, "'a' has the id -1"),
    ],
)
def test_a_broken_model_is_refused(fields, message):
    with pytest.raises(LoadError, match=message):
        Tokenizer.from_str(
            json.dumps({"model": {"type": "BPE", "vocab": numbered(*"ab"), "merges": []} | fields})
        )


@given(
    st.integers(0, 1 << 32), st.lists(st.text("aaabbcé猫🙂", min_size=1, max_size=90), min_size=1, max_size=5)
)
def test_random_models_agree_with_tokenizers(seed, words):
    twins = Twins.of({"model": Composer(seed).bpe(words)})
    for word in [*words, "".join(words) + "ü"]:
        twins.check_encode(word)


@given(
    st.lists(st.integers(0, 3), max_size=20),
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), unique=True, max_size=20),
)
def test_the_queue_gives_what_the_plain_algorithm_gives(ids, pairs):
    merges = {pair: (rank, (rank + 2) % 6) for rank, pair in enumerate(pairs)}
    symbols = [Symbol(id_, 1) for id_ in ids]
    assert merge_by_queue(symbols, merges) == merge(symbols, merges)
