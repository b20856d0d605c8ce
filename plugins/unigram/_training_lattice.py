"""Every way to split every word. This is the definition; `_training_kernel` is its compiled copy.

Pieces are numbers: first the characters, then longer and longer strings. Each piece without its first
character is a piece too, and so is each without its last. So the longest piece that ends at a place
leads to all that end there, and the lattice is one number for each character of the words.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

NOTHING = -1
LONGEST_PIECE = 16


class Lattice:
    """`characters` holds the words end to end, each character as its piece."""

    def __init__(self, characters: Sequence[int], sizes: Sequence[int], counts: Sequence[int]) -> None:
        alphabet_size = max(characters, default=NOTHING) + 1
        self._longest = list(characters)
        self._words = list(zip(pairwise(accumulate(sizes, initial=0)), counts, strict=True))
        self._lengths = [1] * alphabet_size
        self._without_first = [NOTHING] * alphabet_size

    def candidates(self) -> dict[tuple[int, int], int]:
        """The counts of the strings one longer than the longest pieces, by the two pieces that they hold."""
        counts: Counter[tuple[int, int]] = Counter()
        for _, halves, count in self._overlaps():
            counts[halves] += count
        return counts

    def grow(self, chosen: Sequence[tuple[int, int]]) -> None:
        """Makes pieces of these candidates."""
        pieces = {halves: piece for piece, halves in enumerate(chosen, len(self._lengths))}
        for place, halves, _ in self._overlaps():
            self._longest[place] = pieces.get(halves, self._longest[place])
        for without_last, without_first in chosen:
            self._lengths.append(self._lengths[without_last] + 1)
            self._without_first.append(without_first)

    def _overlaps(self) -> Iterator[tuple[int, tuple[int, int], int]]:
        """Each place where a piece of the greatest length follows another, a word's last place first."""
        longest, lengths = self._longest, self._lengths
        for (start, end), count in self._words:
            for place in range(end - 1, start, -1):
                if lengths[longest[place - 1]] == lengths[longest[place]] == lengths[-1]:
                    yield place, (longest[place - 1], longest[place]), count

    def expected_counts(self, probabilities: Sequence[float]) -> list[float]:
        """How often each piece is used, if each split of a word counts as much as it is likely."""
        endings = self._endings(probabilities)
        expected = [0.0] * len(endings)
        for (start, end), count in self._words:
            shares = self._shares([endings[piece] for piece in self._longest[start:end]])
            cuts = [0.0] * (end - start) + [float(count)]
            for cut in range(end - start, 0, -1):
                for piece, length, share in shares[cut - 1]:
                    flow = cuts[cut] * share
                    expected[piece] += flow
                    cuts[cut - length] += flow
        return expected

    @staticmethod
    def _shares(word: list[list[tuple[int, int, float]]]) -> list[list[tuple[int, int, float]]]:
        """For each place: if the word is cut after it, how likely each piece is to end there."""
        shares = []
        recent = [1.0]  # the likelihoods of the last few prefixes, relative to the last, so none underflows
        for ending in word:
            total = 0.0
            for _, length, probability in ending:
                total += probability * recent[length - 1]
            shares.append([(piece, length, p * recent[length - 1] / total) for piece, length, p in ending])
            recent = [1.0, *[likelihood / total for likelihood in recent[: LONGEST_PIECE - 1]]]
        return shares

    def _endings(self, probabilities: Sequence[float]) -> list[list[tuple[int, int, float]]]:
        """For each piece, the possible ones that it ends with, each with its length and probability."""
        endings: list[list[tuple[int, int, float]]] = []
        for piece, (length, shorter) in enumerate(zip(self._lengths, self._without_first, strict=True)):
            rest = [] if shorter == NOTHING else endings[shorter]
            endings.append([(piece, length, probabilities[piece]), *rest] if probabilities[piece] else rest)
        return endings
