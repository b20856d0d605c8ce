"""The merges that several models share, and their kernel."""

import importlib
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokfw
from tokfw.training import _merges, learn_merges

WORDS = st.lists(st.tuples(st.text("abc", max_size=30), st.integers(0, 3) | st.just(2**40)), max_size=8)


def recounted(words):
    """Counts all pairs anew for each merge."""
    tokens, words = ["a", "b", "c"], [(list(word), count) for word, count in words]
    while True:
        counts = Counter()
        for symbols, count in words:
            for pair in pairwise(symbols):
                counts[pair] += count
        if not +counts:
            return
        left, right = min(counts, key=lambda pair: (-counts[pair], *map(tokens.index, pair)))
        tokens.append(left + right)
        yield left, right, left + right, counts[left, right]
        for symbols, _ in words:
            for i in range(len(symbols)):
                if symbols[i : i + 2] == [left, right]:
                    symbols[i : i + 2] = [left + right]


@pytest.mark.parametrize("module", ["_pairs", "_pairs_kernel"])
def test_merges_are_those_of_counting_anew_each_time(module, monkeypatch):
    load = importlib.import_module if tokfw.accelerated() else pytest.importorskip
    monkeypatch.setattr(_merges, "_pairs_of", load(f"tokfw.training.{module}").Pairs)

    @given(WORDS)
    def check(words):
        assert list(learn_merges(words, "abc")) == list(recounted(words))

    check()
    long_word = [("".join(f"{n:b}" for n in range(250)).replace("0", "a").replace("1", "b"), 1)]
    assert list(learn_merges(long_word, "abc")) == list(recounted(long_word))


def test_no_merge_makes_a_token_that_exists():
    merges = learn_merges([("abc", 2), ("ab", 1)], ["a", "b", "c", "ab"])
    assert list(merges) == [("b", "c", "bc", 2), ("a", "bc", "abc", 2)]


def test_the_right_symbol_loses_the_prefix():
    assert list(learn_merges([(["a", "##b"], 1)], ["a", "##b"], "##")) == [("a", "##b", "ab", 1)]
