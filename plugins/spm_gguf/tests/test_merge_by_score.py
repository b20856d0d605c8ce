import pickle

import ggufs
import pytest

import tokfw
from tokfw_plugins.spm_gguf import MergeByScore, from_vocab


def pieces(word, scores, **options):
    model = MergeByScore([("?", 0.0), *scores.items()], unk_id=0, **options)
    return [(model.vocab[token.id][0], token.start, token.end) for token in model.tokenize(word)]


def texts(*arguments, **options):
    return [piece for piece, _, _ in pieces(*arguments, **options)]


LETTERS = dict.fromkeys("abc", -9.0)


def test_the_highest_score_merges_first():
    assert pieces("abc", LETTERS | {"ab": -2.0, "bc": -1.0}) == [("a", 0, 1), ("bc", 1, 3)]


def test_of_equal_scores_the_leftmost_wins():
    assert texts("aaa", LETTERS | {"aa": -1.0}) == ["aa", "a"]


def test_a_piece_is_reached_only_through_two_halves():
    assert texts("abc", LETTERS | {"abc": 0.0}) == ["a", "b", "c"]


def test_characters_that_are_no_pieces_still_merge():
    assert texts("xy", {"xy": 0.0}) == ["xy"]


def test_a_run_of_unknown_characters_is_one_token():
    assert pieces("axyb", LETTERS) == [("a", 0, 1), ("?", 1, 3), ("b", 3, 4)]


def test_each_byte_of_a_character_spans_all_of_it():
    scores = LETTERS | dict.fromkeys(ggufs.BYTES, 0.0)
    assert pieces("aé", scores, byte_fallback=True) == [("a", 0, 1), ("<0xC3>", 1, 2), ("<0xA9>", 1, 2)]


def test_without_an_unknown_token_a_strange_character_is_an_error():
    with pytest.raises(tokfw.InputError, match="no piece for 'x'"):
        MergeByScore([("a", 0.0)]).tokenize("ax")


@pytest.mark.parametrize(
    ("option", "wanted"),
    [("unmatched", ["a", "b", "c", "a", "b"]), ("whole", ["ab", "c", "ab"]), ("unused", ["abc", "a", "b"])],
)
def test_pieces_can_be_kept_from_merging_or_from_the_result(option, wanted):
    assert texts("abcab", LETTERS | {"ab": -1.0, "abc": -2.0}, **{option: [4]}) == wanted


def test_one_long_word_is_merged_whole():
    assert texts("a" * 100_000, LETTERS | {"aa": -1.0, "aaaa": -2.0}) == ["aaaa"] * 25_000


def lists(**changes):
    keys = ggufs.tiny_llama(**changes)
    return keys["tokens"], keys["scores"], keys["token_type"]


def test_from_vocab_marks_each_stretch_and_adds_no_token():
    tok = from_vocab(*lists())
    assert tok.encode("ab<s>ab<go>é").tokens == ["▁ab", "<s>", "▁ab", "<go>", "▁", "<0xC3>", "<0xA9>"]
    assert (tok.unk_token_id, tok.bos_token_id, tok.eos_token_id) == (0, 1, 2)
    assert tok.decode(tok.encode("ab é").ids) == "ab é"
    assert pickle.loads(pickle.dumps(tok)) == tok


def test_from_vocab_can_leave_the_mark_out():
    assert from_vocab(*lists(), add_space_prefix=False).encode("ab ab").tokens == ["ab", "▁ab"]


def test_scores_that_are_not_whole_run_unigram_with_a_warning():
    vocab = ["?", "a", "b", "c", "abc"], [0, -1.5, -1.5, -1.5, -2], [2, 1, 1, 1, 1]

    def ids(**options):
        return from_vocab(*vocab, add_space_prefix=False, **options).encode("abc").ids

    with pytest.warns(tokfw.TokfwWarning, match="llama.cpp would merge"):
        assert ids() == [4]
    assert (ids(algorithm="unigram"), ids(algorithm="merge")) == ([4], [1, 2, 3])


@pytest.mark.parametrize(
    ("vocab", "message"),
    [
        ((["a", "b"], [0], [1, 1]), r"equally long, but their lengths are \[2, 1, 2\]"),
        ((["a", "a"], [0, 0], [1, 1]), "'a' twice, as the ids 0 and 1"),
        ((["a"], [float("nan")], [1]), r"scores\[0\] must be finite"),
        ((["a"], [0], [9]), "from 1 to 6, not 9"),
        (([b"a"], [0], [1]), "pieces must be a list of strings"),
        ((["\ud800"], [0], [1]), "pieces must be a list of strings"),
        (("ab", [0, 0], [1, 1]), "pieces must be a list of strings"),
        (([], [], []), "empty"),
    ],
)
def test_from_vocab_refuses_lists_that_are_no_vocabulary(vocab, message):
    with pytest.raises(tokfw.LoadError, match=message):
        from_vocab(*vocab)


def test_an_unknown_algorithm_is_refused():
    with pytest.raises(tokfw.InputError, match="not 'bpe'"):
        from_vocab(*lists(), algorithm="bpe")
