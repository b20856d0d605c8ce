import importlib
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokfw
from tokfw_plugins.unigram import Unigram, _training
from tokfw_plugins.unigram._training_lattice import Lattice

COUNTS = st.dictionaries(st.text("ab▁é", max_size=24), st.integers(0, 5) | st.just(2**40), max_size=8)


def pieces(model, word):
    return [model.vocab[token.id][0] for token in model.tokenize(word)]


def test_it_finds_the_parts_that_words_are_made_of():
    stems, endings = ["walk", "jump", "sort"], ["ing", "ed", "s"]
    counts = {stem + ending: 1 for stem in stems for ending in endings} | dict.fromkeys(stems, 3)
    model = Unigram().train(counts, len(set("".join(counts))) + 6)
    assert [pieces(model, word) for word in ("walking", "jumped")] == [["walk", "ing"], ["jump", "ed"]]
    assert sum(math.exp(score) for _, score in model.vocab) == pytest.approx(1)


def test_each_split_counts_as_much_as_it_is_likely():
    lattice = Lattice([0, 1], [2], [10])
    assert lattice.candidates() == {(0, 1): 10}
    lattice.grow([(0, 1)])
    # "a" "b" has the likelihood 0.1, and "ab" 0.3.
    assert lattice.expected_counts([0.5, 0.2, 0.3]) == pytest.approx([2.5, 2.5, 7.5])


def test_a_very_long_word_does_not_underflow():
    word = "".join(chr(0x4E00 + n * n % 97) for n in range(4200))
    model = Unigram().train({word: 1}, 60)
    assert len(model.vocab) == 60
    assert "".join(pieces(model, word)) == word


@pytest.mark.parametrize(
    ("model", "reserved", "unknown"),
    [
        (Unigram(), ["<s>"], "<unk>"),
        (Unigram(), ["<s>", "[UNK]"], "[UNK]"),
        (Unigram([("a", 0.0), ("?", 0.0)], unk_id=1), ["<unk>"], "?"),
    ],
)
def test_the_unknown_piece_is_the_old_one_else_a_reserved_one_else_new(model, reserved, unknown):
    assert pieces(model.train({"ab": 2}, 9, reserved), "z") == [unknown]


def test_text_that_spells_a_reserved_piece_is_split():
    assert "<s>" not in pieces(Unigram().train({"<s>": 9}, 99, ["<s>"]), "<s>")


def test_the_kernel_rounds_exactly_as_the_definition_does(monkeypatch):
    load = importlib.import_module if tokfw.accelerated() else pytest.importorskip
    kernel = load("tokfw_plugins.unigram._training_kernel")
    monkeypatch.setattr(tokfw, "accelerated", lambda: False)

    def trained(lattice, counts, vocab_size):
        steps = []

        class Recording(lattice):
            def expected_counts(self, probabilities):
                steps.append(super().expected_counts(probabilities))
                return steps[-1]

        monkeypatch.setattr(_training, "Lattice", Recording)
        return Unigram().train(counts, vocab_size), steps

    @given(COUNTS, st.integers(1, 30))
    def check(counts, vocab_size):
        assert trained(kernel.Lattice, counts, vocab_size) == trained(Lattice, counts, vocab_size)

    check()
