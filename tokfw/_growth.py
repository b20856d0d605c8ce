"""The limit on how much a tokenizer's stages may lengthen a text.

Twelve stages that each put ten characters in the place of one fit in a tiny file, and would turn
one character into a terabyte. Real stages stay far below the limit: the most is NFKD, which
spells U+FDFA with 18 characters.
"""

from collections.abc import Iterable, Iterator

from tokfw._errors import InputError

MAX_GROWTH = 64
# A short text may still get a long prefix.
ALLOWANCE = 1 << 16


def longest_allowed(length: int) -> int:
    """The length that a text of this length may reach, through all the stages together."""
    return MAX_GROWTH * length + ALLOWANCE


def too_much_growth(stages: str) -> InputError:
    """The error for a text past the limit. `stages` names the cause, as in "the decoders"."""
    return InputError(
        f"{stages} make the text more than {MAX_GROWTH} times as long, which is the limit. "
        "Check the tokenizer's Replace stages."
    )


def text_grew_too_much() -> InputError:
    return too_much_growth("the normalizers or pre-tokenizers")


class Budget:
    """The UTF-8 bytes that one stage may still write for a text, in all the pieces that it is cut into."""

    def __init__(self, text: str) -> None:
        self._left = longest_allowed(_size_of(text))

    def limited(self, edits: Iterable[tuple[int, int, str]], piece: str) -> Iterator[tuple[int, int, str]]:
        """Passes on the edits of a piece, and raises as soon as its new text is past the limit."""
        done = 0
        for start, end, new in edits:
            self._spend(piece[done:start] + new)
            yield start, end, new
            done = end
        self._spend(piece[done:])

    def _spend(self, written: str) -> None:
        self._left -= _size_of(written)
        if self._left < 0:
            raise text_grew_too_much()


def _size_of(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))
