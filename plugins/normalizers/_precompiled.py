"""SentencePiece's normalization table, as tokenizers applies it."""

import binascii
import functools
from collections.abc import Iterable, Iterator

import attrs

from tokfw import Edit, Normalizer
from tokfw_plugins.normalizers import _graphemes
from tokfw_plugins.normalizers._alignment import Step, changes, edits, shares, substitute
from tokfw_plugins.normalizers._charsmap import Charsmap

# A grapheme of up to this many bytes is looked up whole.
_SHORT = 5


def _as_base64(charsmap: str | bytes) -> str:
    return binascii.b2a_base64(charsmap, newline=False).decode() if isinstance(charsmap, bytes) else charsmap


@attrs.frozen
class Precompiled(Normalizer):
    """Applies the table of a SentencePiece model, given as bytes or in base64. Most hold a kind of NFKC.

    A short grapheme is replaced whole by the match of its shortest start, even if that loses marks, and
    a long one character by character. SentencePiece itself takes the longest match.
    """

    keeps_start = True

    precompiled_charsmap: str = attrs.field(converter=_as_base64, repr=False)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        _ = self._charsmap  # a damaged table is refused now

    @functools.cached_property
    def _charsmap(self) -> Charsmap:
        return Charsmap(self.precompiled_charsmap)

    def normalize(self, text: str) -> Iterable[Edit]:
        if not _graphemes.binding_pattern().search(text):
            table = changes(text, self._convert)
            if all(table.values()):  # what is dropped can move the offsets of the character before it
                return substitute(text, table)
        return edits(text, shares(_steps(self._replacements(text))))

    def kernel(self) -> object:
        from tokfw_plugins.normalizers._unicode_kernels import PrecompiledKernel

        return PrecompiledKernel(self._charsmap, _SHORT)

    def _convert(self, char: str) -> str:
        new = self._charsmap.shortest_match(char.encode())
        return char if new is None else new

    def _replacements(self, text: str) -> Iterator[tuple[int, str]]:
        """The whole text as stretches: the length of each, and what it becomes."""
        convert = functools.cache(self._convert)
        for match in _graphemes.grapheme_pattern().finditer(text):
            grapheme = match[0]
            is_short = len(grapheme) > 1 and len(key := grapheme.encode()) <= _SHORT
            if is_short and (new := self._charsmap.shortest_match(key)) is not None:
                yield len(grapheme), new
            else:
                for char in grapheme:
                    yield 1, convert(char)


def _steps(replacements: Iterable[tuple[int, str]]) -> Iterator[Step]:
    """Pairs each replacement's new characters with its old ones, as tokenizers does.

    Old characters that are left over are used up by the last new character so far. After an empty
    replacement, that is one of an earlier replacement.
    """
    last, used = "", 0
    for length, new in replacements:
        for i, char in enumerate(new):
            yield last, used
            last, used = char, 1 if i < length else 0
        used += max(length - len(new), 0)
    yield last, used
