import pytest
from hypothesis import given
from hypothesis import strategies as st
from pipelines import Composer
from reference import Twins

from tokfw import InputError, LoadError, Tokenizer
from tokfw_plugins.unigram import Unigram


def unigram(scores, **options):
    return Unigram([("<unk>", 0.0), *scores.items()], **{"unk_id": 0} | options)


def split(model, word):
    """The tokens and their ids, on which the model and the tokenizer must agree."""
    encoding = Tokenizer(model).encode(word)
    assert encoding.ids == [token.id for token in model.tokenize(word)]
    return " ".join(encoding.tokens), encoding.ids


def test_the_best_sum_wins_and_not_the_longest_piece():
    assert split(unigram({"ab": -1, "a": -1, "c": -5, "bc": -2}), "abc") == ("a bc", [2, 4])


def test_of_equal_sums_the_longer_last_piece_wins():
    assert split(unigram({"a": -1, "aa": -2}), "aaa") == ("a aa", [1, 2])


@pytest.mark.parametrize(("gain", "wanted"), [(9.5, "xa"), (10.5, "x a")])
def test_an_uncovered_character_costs_the_lowest_score_less_ten(gain, wanted):
    assert split(unigram({"xa": -4, "a": gain}), "xa")[0] == wanted


def test_a_run_of_uncovered_characters_is_one_token_that_shows_its_text():
    assert split(unigram({"a": -1}), "aé猫a") == ("a é猫 a", [1, 0, 1])


def test_byte_fallback_needs_all_the_bytes_of_the_run():
    model = unigram({"<0xC3>": -1, "<0xA9>": -1}, byte_fallback=True)
    assert split(model, "é") == ("<0xC3> <0xA9>", [1, 2])
    assert split(model, "éü") == ("éü", [0])


def test_every_piece_matches_text_unless_it_is_unmatched():
    assert split(unigram({"<0x41>": -1}), "<0x41>")[1] == [1]
    assert split(unigram({"<0x41>": -1}, unmatched=[1]), "<0x41>")[1] == [0]


def test_sums_are_float64_unless_float32_is_asked_for():
    scores = {"a": -1.0, "b": -1.0 + 1e-9, "ab": -2.0}
    assert split(unigram(scores), "ab")[0] == "a b"
    assert split(unigram(scores, float32=True), "ab")[0] == "ab"


def test_a_repeated_piece_matches_as_its_last_id_and_both_decode():
    tokenizer = Tokenizer(Unigram([("a", -1.0), ("a", -2.0)]))
    assert (tokenizer.encode("a").ids, tokenizer.decode([0, 1]), tokenizer.vocab_size) == ([1], "a a", 2)


def test_without_unk_id_an_uncovered_character_is_an_error():
    with pytest.raises(InputError, match="no piece covers 'x'"):
        Tokenizer(unigram({"a": -1}, unk_id=None)).encode("ax")


def test_a_very_long_word_is_split():
    assert Tokenizer(unigram({"a": -2, "aa": -3})).encode("a" * 50_000).ids == [2] * 25_000


@pytest.mark.parametrize(
    ("vocab", "unk_id", "message"),
    [
        ([("a", 0.0)], 1, "unk_id 1 is not in"),
        ([("a", float("nan"))], 0, "finite score"),
        ([("a",)], 0, "score"),
    ],
)
def test_a_broken_model_is_refused(vocab, unk_id, message):
    with pytest.raises(LoadError, match=message):
        Unigram(vocab, unk_id)


@given(
    st.integers(0, 1 << 32), st.lists(st.text("aaabbcé猫🙂", min_size=1, max_size=90), min_size=1, max_size=5)
)
def test_random_models_agree_with_tokenizers(seed, words):
    twins = Twins.of({"model": Composer(seed).unigram(words)})
    for word in [*words, "".join(words) + "ü<unk>"]:
        twins.check_encode(word)
