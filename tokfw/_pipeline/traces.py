"""The flat arrays that a pipeline leaves, and the lists that callers get from them."""

from array import array
from typing import NamedTuple, TypeVar

from tokfw._pipeline.vocabulary import Vocabulary

_T = TypeVar("_T")


class Trace(NamedTuple):
    """A text's tokens, each with the span of characters that it covers and the number of its word.

    Arrays hold a token in 16 bytes, where Python's lists and tuples would take over 100.
    """

    ids: "array[int]"
    starts: "array[int]"
    ends: "array[int]"
    words: "array[int]"
    texts: dict[int, str]
    """By position, the text of each token that is not spelt as in the model's vocabulary."""

    @classmethod
    def empty(cls) -> "Trace":
        return cls(array("I"), array("I"), array("I"), array("I"), {})

    @property
    def offsets(self) -> list[tuple[int, int]]:
        return list(zip(self.starts, self.ends, strict=True))

    def part(self, window: range) -> "Trace":
        """A copy of the tokens at these positions."""
        kept = slice(window.start, window.stop)
        texts = within(self.texts, window) if self.texts else {}
        return Trace(self.ids[kept], self.starts[kept], self.ends[kept], self.words[kept], texts)


def within(by_position: dict[int, _T], window: range) -> dict[int, _T]:
    """The entries that lie in a window, by their positions in it."""
    # Go through the smaller of the two, so that many windows of one text take linear time in all.
    positions = filter(window.__contains__, by_position) if len(by_position) < len(window) else window
    return {i - window.start: by_position[i] for i in positions if i in by_position}


class Lists:
    """Makes Python's lists from the arrays of a `Trace`. Its compiled copy shares their items."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    def ids(self, ids: "array[int]") -> list[int]:
        return ids.tolist()

    def spellings(self, ids: "array[int]") -> list[str]:
        """How the model spells each id. The id of a token that the model lacks gets an empty string."""
        tokens = self._vocabulary.model_tokens
        return [tokens.get(id_, "") for id_ in ids]

    def offsets(self, starts: "array[int]", ends: "array[int]") -> list[tuple[int, int]]:
        return list(zip(starts, ends, strict=True))
