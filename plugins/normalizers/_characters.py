"""Normalizers that change each character by itself."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import attrs

from tokfw import Edit, Normalizer
from tokfw.text import to_alphabet
from tokfw_plugins.normalizers._alignment import changes, substitute
from tokfw_plugins.normalizers._unicode import MARKS, lowercase, lowercase_table

if TYPE_CHECKING:
    from tokfw_plugins.normalizers._unicode_kernels import Rules

_NMT = {
    **dict.fromkeys(map(chr, [*range(0x01, 0x09), 0x0B, *range(0x0E, 0x20), 0x7F, 0x8F, 0x9F]), ""),
    **dict.fromkeys("\t\n\f\r\u1680\u200b\u200c\u200d\u200e\u200f\u2028\u2029\u2581\ufeff\ufffd", " "),
}


@attrs.frozen
class _ByCharacter(Normalizer):
    """Their base. They add no field, so attrs need not make their methods anew at import."""

    def normalize(self, text: str) -> Iterable[Edit]:
        return substitute(text, changes(text, self._convert))

    def _convert(self, char: str) -> str:
        raise NotImplementedError

    def _rules(self) -> "Rules":
        """What `_convert` does to every character, for the kernel."""
        raise NotImplementedError


def _character_kernel(normalizer: _ByCharacter) -> object:
    """A `kernel` method. Each class names it, since a kernel is not inherited."""
    from tokfw_plugins.normalizers._unicode_kernels import CharacterKernel

    return CharacterKernel([normalizer._convert(chr(code)) for code in range(128)], normalizer._rules)


class Lowercase(_ByCharacter):
    """Lowers each character by itself, so unlike `str.lower` it makes no final sigma: "ΟΣ" gives "οσ"."""

    kernel = _character_kernel

    def _convert(self, char: str) -> str:
        return lowercase(char)

    def _rules(self) -> "Rules":
        return {"replaced": lowercase_table()}


class StripAccents(_ByCharacter):
    """Drops combining marks. It leaves "é" whole, so it belongs after NFD or NFKD."""

    kernel = _character_kernel

    def _convert(self, char: str) -> str:
        return "" if char in MARKS else char

    def _rules(self) -> "Rules":
        return {"stripped": MARKS.ranges}


class Nmt(_ByCharacter):
    """SentencePiece's cleaning: drops control characters, and makes spaces of line ends and the invisible."""

    kernel = _character_kernel

    def _convert(self, char: str) -> str:
        return _NMT.get(char, char)

    def _rules(self) -> "Rules":
        return {"replaced": _NMT}


class ByteLevel(_ByCharacter):
    """Spells the text's UTF-8 in the byte alphabet: " é" gives "ĠÃ©"."""

    byte_level = True

    def _convert(self, char: str) -> str:
        return to_alphabet(char.encode())

    def kernel(self) -> object:
        from tokfw_plugins.normalizers._string_kernels import ByteLevelKernel

        return ByteLevelKernel()
