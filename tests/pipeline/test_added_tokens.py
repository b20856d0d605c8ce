import itertools
import json

import pytest
import toys
from reference import Twins

from tokfw import AddedToken, InputError, Tokenizer, TokfwWarning
from tokfw_plugins import normalizers
from tokfw_plugins.unigram import Unigram
from tokfw_plugins.wordlevel import WordLevel

FLAGS = ["special", "single_word", "lstrip", "rstrip", "normalized"]
WORD_CHARACTERS = "é٣_\u0301\u200dⒶ"


def with_tokens(*tokens, normalizer=None):
    """Each stretch of other text is one unknown token, which shows that text."""
    return Tokenizer(Unigram([("?", 0.0)], 0), normalizer=normalizer, added_tokens=tokens)


def pieces(tokenizer, text, **options):
    """The tokens, with the added ones in brackets."""
    encoding = tokenizer.encode(text, **options)
    return "".join(f"[{t}]" if id_ else t for id_, t in zip(encoding.ids, encoding.tokens, strict=True))


@pytest.mark.parametrize("values", [*itertools.product([False, True], repeat=5)], ids=str)
def test_each_set_of_flags_acts_as_in_tokenizers(values):
    token = AddedToken("Ab", **dict(zip(FLAGS, values, strict=True)))
    twins = Twins.of(json.loads(with_tokens(token, "<x>", normalizer=normalizers.Lowercase()).to_str()))
    for before, spelling, after in itertools.product(
        ["", "x", " \n", "é ", "<x> "], ["Ab", "AB"], ["", "_", ". ", "  Ab"]
    ):
        twins.check_encode(before + spelling + after)
        twins.check_encode(before + spelling + after, split_special_tokens=True)
    twins.check_decode([0, 1, 2])


def test_the_leftmost_wins_and_there_the_longest():
    assert pieces(with_tokens("ab", "abc", "bcde"), "abcde ab") == "[abc]de [ab]"


def test_tokens_that_are_not_normalized_are_cut_out_first():
    assert pieces(with_tokens("abc", AddedToken("c", normalized=False)), "abc") == "ab[c]"


def test_a_token_is_matched_verbatim():
    assert pieces(with_tokens("a.c", "[^]", "\\"), "abc a.c[^]\\") == "abc [a.c][[^]][\\]"


@pytest.mark.parametrize("neighbour", WORD_CHARACTERS + "-½🙂 ")
def test_single_word_knows_unicodes_word_characters(neighbour):
    touches = neighbour in WORD_CHARACTERS
    tokenizer = with_tokens(AddedToken("x", single_word=True))
    assert [1 in tokenizer.encode(text).ids for text in (neighbour + "x", "x" + neighbour)] == [
        not touches
    ] * 2


def test_a_refused_match_hides_the_shorter_ones_inside_it():
    assert pieces(with_tokens(AddedToken("abc", single_word=True), "ab"), "abcd") == "abcd"


def test_swallowed_white_space_is_in_the_offsets_and_lost_in_decoding():
    tokenizer = with_tokens(AddedToken("x", lstrip=True, rstrip=True))
    encoding = tokenizer.encode("a \u3000x\t x")
    assert (encoding.ids, encoding.offsets) == ([0, 1, 1], [(0, 1), (1, 6), (6, 7)])
    assert tokenizer.decode([1]) == "x"


def test_only_special_tokens_are_not_normalized_by_default():
    assert (AddedToken("x").normalized, AddedToken("x", special=True).normalized) == (True, False)


def test_a_special_token_in_the_text_is_not_in_the_special_tokens_mask():
    assert toys.bert().encode("[SEP]").special_tokens_mask == [1, 0, 1]


def test_a_token_takes_the_models_id_or_else_the_next_free_one():
    bert = toys.bert()
    larger = bert.with_added_tokens(["new", "cat", "new", "other"])
    assert [larger.token_to_id(token) for token in ("new", "cat", "other")] == [58, 57, 59]
    assert (larger.vocab_size, bert.vocab_size, bert.token_to_id("new")) == (60, 58, None)
    assert bert.get_vocab().items() <= larger.get_vocab().items()


def test_a_new_token_takes_no_id_of_a_vocabulary_with_gaps():
    tokenizer = Tokenizer(WordLevel({"a": 0, "b": 2}, "a"), added_tokens=["c"])
    assert tokenizer.encode("bc").ids == [2, 3]


def test_adding_a_token_again_changes_its_flags():
    tokenizer = with_tokens("x").with_added_tokens(toys.special("x"))
    assert tokenizer.added_tokens == (AddedToken("x", special=True, id=1),)


def test_a_stated_id_is_renumbered_as_in_tokenizers_with_a_warning():
    with pytest.warns(TokfwWarning, match="'x' gets the id 1, not its stated 9"):
        assert with_tokens(AddedToken("x", id=9)).encode("x").ids == [1]


def test_a_new_normalizer_spells_the_tokens_anew():
    tokenizer = with_tokens("Ab").replace(normalizer=normalizers.Lowercase())
    assert pieces(tokenizer, "AB") == "[ab]"


def test_of_two_tokens_that_normalize_alike_the_first_matches():
    assert with_tokens("AB", "Ab", normalizer=normalizers.Lowercase()).encode("ab").ids == [1]


def test_a_token_that_normalizes_to_nothing_never_matches_and_warns():
    with pytest.warns(TokfwWarning, match="never matches"):
        assert pieces(with_tokens("\n", normalizer=normalizers.Strip()), "a\nb") == "a\nb"


def test_an_empty_token_is_left_out_with_a_warning():
    with pytest.warns(TokfwWarning, match="empty"):
        assert with_tokens("").vocab_size == 1


@pytest.mark.parametrize(
    ("tokens", "message"),
    [("abc", "must be a list"), (["a", 5], "added token 1 must be a str"), (["\ud800"], "lone surrogate")],
)
def test_bad_tokens_are_refused(tokens, message):
    with pytest.raises(InputError, match=message):
        toys.bert().with_added_tokens(tokens)
