"""Training and extending `MergeByScore`."""

from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokfw_plugins.spm_gguf import MergeByScore

COUNTS = st.dictionaries(st.text("abcé", min_size=1, max_size=8), st.integers(1, 5), min_size=1, max_size=8)


def ids(model, word):
    return [token.id for token in model.tokenize(word)]


def test_the_most_frequent_pair_scores_highest_and_the_characters_come_last():
    model = MergeByScore().train({"low": 5, "lot": 2}, 8, reserved=["<s>"])
    pieces = [("lo", 0), ("low", -1), ("l", -2), ("o", -3), ("t", -4), ("w", -5)]
    assert model == MergeByScore([("<s>", 0), ("<unk>", 0), *pieces], unk_id=1, unmatched=[0, 1])


def test_a_special_token_of_such_a_name_is_the_unknown_piece():
    assert MergeByScore().train({"a": 1}, 3, reserved=["<s>", "[UNK]"]).unk_id == 1


def test_nul_is_never_learnt():
    model = MergeByScore().train({"a\0a": 9}, 99).extend({"b\0b": 9}, 99, {})
    assert list(model.get_vocab()) == ["<unk>", "a", "b"]


@pytest.mark.parametrize("lowest", [-0.5, 3, -(2**24) + 2, -1e9, -1e9 - 0.5])
def test_new_scores_fall_from_the_lowest_and_float32_holds_them(lowest):
    new = MergeByScore([("a", lowest)]).extend({"bcdef": 1}, 6, {})
    scores = [score for _, score in new.vocab[1:]]
    assert scores == array("f", scores).tolist() == sorted(set(map(round, scores)), reverse=True)
    assert len(scores) == 6 and scores[0] < lowest


def test_new_ids_follow_the_added_tokens_which_match_no_text():
    new = MergeByScore([("a", 0), ("b", 0)]).extend({"abaa": 1}, 1, {"ab": 2, "<s>": 4})
    assert list(new.get_vocab()) == ["a", "b", "ab", "[PAD3]", "<s>", "aa"]
    assert ids(new, "abaa") == [0, 1, 5]


def test_nothing_is_joined_to_a_piece_that_stays_whole():
    old = MergeByScore([("a", 0), ("<b>", 0)], whole=[1])
    assert list(old.extend({"a<b>a": 9, "aa": 1}, 9, {}).get_vocab()) == ["a", "<b>", "aa"]


@given(first=COUNTS, second=COUNTS, count=st.integers(1, 12))
def test_extension_only_joins_the_old_tokens_and_each_new_one_is_reached(first, second, count):
    old = MergeByScore().train(first, 12, alphabet="abcé")
    new = old.extend(second, count, {})
    assert new.vocab[: len(old.vocab)] == old.vocab
    parts = {id_: old.split_token(token) for token, id_ in new.get_vocab().items() if id_ >= len(old.vocab)}
    for word in [*first, *second]:
        assert [part for id_ in ids(new, word) for part in parts.get(id_, [id_])] == ids(old, word)
    assert all(ids(new, new.vocab[id_][0]) == [id_] for id_ in parts)
