import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokfw_plugins.bpe_bytelevel import BPE

COUNTS = st.dictionaries(st.text("ab#é", min_size=1, max_size=8), st.integers(1, 5), min_size=1, max_size=8)
BYTES = {f"<0x{byte:02X}>": byte for byte in range(256)}


def ids(model, word):
    return [token.id for token in model.tokenize(word)]


def test_the_most_frequent_pair_merges_first():
    model = BPE(unk_token="?").train({"low": 5, "lot": 2, "owl": 1}, 9, reserved=["<s>"])
    assert list(model.vocab) == ["<s>", "?", "l", "o", "t", "w", "lo", "low", "lot"]
    assert model.merges == (("l", "o"), ("lo", "w"), ("lo", "t"))


def test_marks_are_part_of_the_symbols():
    model = BPE(continuing_subword_prefix="##", end_of_word_suffix="</w>").train({"abc": 1}, 99)
    assert model.merges == (("##b", "##c</w>"), ("a", "##bc</w>"))


def test_the_alphabet_is_covered_at_each_place_in_a_word():
    model = BPE(continuing_subword_prefix="##", end_of_word_suffix="_").train({"a": 1}, 99, alphabet="x")
    assert {"x", "x_", "##x", "##x_"} <= model.vocab.keys()


def test_no_merge_spells_a_byte_token():
    model = BPE(byte_fallback=True).train({"<0x41>": 9}, 999)
    assert model.vocab["<0x41>"] not in ids(model, "<0x41>")


def test_extension_adds_missing_characters_by_what_they_save():
    old = BPE(BYTES | {"a": 256}, byte_fallback=True)
    new = old.extend({"ไท": 5, "aa": 2, "é": 1}, 4, {})
    assert list(new.vocab)[257:] == ["ท", "ไ", "ไท", "aa"]
    assert old.split_token("ไท") == list("ไท".encode())


def test_new_ids_follow_the_added_tokens_and_any_gap():
    new = BPE({"a": 0, "b": 7}).extend({"ab": 1}, 1, {"<s>": 2})
    assert new.vocab == {"a": 0, "b": 7, "<s>": 2, "ab": 8}


def test_dropout_is_kept_but_plays_no_part():
    old = BPE({"a": 0, "b": 1, "ab": 2}, ["a b"], dropout=1.0)
    new = old.extend({"abab": 1}, 1, {})
    assert (new.dropout, new.merges[-1], old.split_token("abab")) == (1.0, ("ab", "ab"), [2, 2])


@pytest.mark.parametrize(
    "options",
    [{}, {"ignore_merges": True}, {"continuing_subword_prefix": "@@", "end_of_word_suffix": "</w>"}],
)
@given(first=COUNTS, second=COUNTS, count=st.integers(1, 12))
def test_extension_only_joins_the_old_tokens_and_each_new_one_is_reached(options, first, second, count):
    old = BPE(**options).train(first, 22, alphabet="ab#é")
    new = old.extend(second, count, {})
    parts = {id_: old.split_token(token) for token, id_ in new.vocab.items() if token not in old.vocab}
    for word in [*first, *second]:
        assert [part for id_ in ids(new, word) for part in parts.get(id_, [id_])] == ids(old, word)
    assert all(new.split_token(token) == [id_] for token, id_ in new.vocab.items() if id_ in parts)
