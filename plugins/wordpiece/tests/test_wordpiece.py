import pytest
from hypothesis import given
from hypothesis import strategies as st
from pipelines import Composer
from reference import Twins
from toys import numbered

from tokfw import InputError, LoadError, Token, Tokenizer
from tokfw_plugins.wordpiece import WordPiece

VOCAB = numbered("[UNK]", "a", "ab", "##b", "##bc", "##bd", "##c", "é", "##é")


def ids(word, **options):
    model = WordPiece(VOCAB, **options)
    found = Tokenizer(model).encode(word).ids
    assert found == [token.id for token in model.tokenize(word)]
    return found


def test_the_longest_piece_goes_first():
    assert WordPiece(VOCAB).tokenize("abcé") == [Token(2, 0, 2), Token(6, 2, 3), Token(8, 3, 4)]


def test_a_word_is_unknown_as_a_whole_even_if_a_shorter_start_would_cover_it():
    assert WordPiece(VOCAB).tokenize("abd") == [Token(0, 0, 3)]
    assert ids("abd") == [0]


def test_a_continuation_starts_no_word_unless_it_is_typed_out():
    assert (ids("c"), ids("##c")) == ([0], [6])


def test_the_prefix_may_be_empty():
    assert ids("aab", continuing_subword_prefix="") == [1, 2]


def test_the_limit_on_a_words_length_counts_characters():
    assert (ids("éé", max_input_chars_per_word=2), ids("ééé", max_input_chars_per_word=2)) == ([7, 8], [0])


def test_a_missing_unknown_token_is_an_error_when_it_is_needed():
    assert ids("a", unk_token="?") == [1]
    with pytest.raises(InputError, match=r"'x' is unknown, and the unk_token '\?'"):
        ids("x", unk_token="?")


def test_a_negative_limit_is_refused():
    with pytest.raises(LoadError, match="0 or more"):
        WordPiece(VOCAB, max_input_chars_per_word=-1)


@given(
    st.integers(0, 1 << 32), st.lists(st.text("aaabb#é猫🙂", min_size=1, max_size=90), min_size=1, max_size=5)
)
def test_random_models_agree_with_tokenizers(seed, words):
    twins = Twins.of({"model": Composer(seed).wordpiece(words)})
    for word in [*words, "".join(words), "##" + words[0]]:
        twins.check_encode(word)
