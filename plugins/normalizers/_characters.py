"""Normalizers that change each character by itself."""

from collections.abc import Iterable

import attrs

from tokfw import Edit, Normalizer
from tokfw.text import to_alphabet
from tokfw_plugins.normalizers._alignment import changes, cluster_kernel, substitute
from tokfw_plugins.normalizers._unicode import MARKS, lowercase

_NMT = {
    **dict.fromkeys(map(chr, [*range(0x01, 0x09), 0x0B, *range(0x0E, 0x20), 0x7F, 0x8F, 0x9F]), ""),
    **dict.fromkeys("\t\n\f\r\u1680\u200b\u200c\u200d\u200e\u200f\u2028\u2029\u2581\ufeff\ufffd", " "),
}


@attrs.frozen
class _ByCharacter(Normalizer):
    """Its subclasses add no field, so they inherit all that attrs makes, which saves time at import."""

    def normalize(self, text: str) -> Iterable[Edit]:
        return substitute(text, changes(text, self._convert))

    def _convert(self, char: str) -> str:
        raise NotImplementedError

    def _joins(self, char: str) -> tuple[bool, bool]:
        return False, False


class Lowercase(_ByCharacter):
    """Lowers each character by itself, so unlike `str.lower` it makes no final sigma: "ΟΣ" gives "οσ"."""

    kernel = cluster_kernel

    def _convert(self, char: str) -> str:
        return lowercase(char)


class StripAccents(_ByCharacter):
    """Drops combining marks. It leaves "é" whole, so it belongs after NFD or NFKD."""

    kernel = cluster_kernel

    def _convert(self, char: str) -> str:
        return "" if char in MARKS else char


class Nmt(_ByCharacter):
    """SentencePiece's cleaning: drops control characters, and makes spaces of line ends and the invisible."""

    kernel = cluster_kernel

    def _convert(self, char: str) -> str:
        return _NMT.get(char, char)


class ByteLevel(_ByCharacter):
    """Spells the text's UTF-8 in the byte alphabet: " é" gives "ĠÃ©"."""

    byte_level = True
    kernel = cluster_kernel

    def _convert(self, char: str) -> str:
        return to_alphabet(char.encode())
