"""Extended grapheme clusters (UAX #29), in the version of Unicode that tokenizers has for them."""

import functools
import re

from tokfw_plugins.normalizers import _tables
from tokfw_plugins.normalizers._unicode import CharacterSet

_ZWJ = "\u200d"
_CONTROLS = CharacterSet(_tables.CONTROLS)
_PREPENDED = CharacterSet(_tables.PREPENDED)
_TRAILING = CharacterSet(_tables.TRAILING)  # Extend, ZWJ and SpacingMark
_EXTENDING = CharacterSet(_tables.EXTENDING)
_PICTOGRAPHS = CharacterSet(_tables.PICTOGRAPHS)
_LINKERS = CharacterSet(_tables.LINKERS)
_CONJUNCT_EXTENDING = CharacterSet(_tables.CONJUNCT_EXTENDING)
_L, _V, _T = CharacterSet(_tables.JAMO_L), CharacterSet(_tables.JAMO_V), CharacterSet(_tables.JAMO_T)
CONSONANTS = CharacterSet(_tables.CONSONANTS)


@functools.cache
def grapheme_pattern() -> re.Pattern[str]:
    """Matches one grapheme. It leaves the halves of a flag apart: Precompiled maps them singly anyway."""
    open_syllables = "".join(map(chr, range(0xAC00, 0xD7A4, 28)))
    hangul = f"[{_L}]*(?:[{_V}{open_syllables}][{_V}]*|[\uac00-\ud7a3])[{_T}]*|[{_L}]+|[{_T}]+"
    emoji = f"[{_PICTOGRAPHS}](?:[{_EXTENDING}]*{_ZWJ}[{_PICTOGRAPHS}])*"
    link = f"[{_CONJUNCT_EXTENDING}]*[{_LINKERS}][{_CONJUNCT_EXTENDING}{_LINKERS}]*"
    conjunct = f"[{CONSONANTS}](?:{link}[{CONSONANTS}])*"
    core = f"{hangul}|{emoji}|{conjunct}|[^{_CONTROLS}]"
    return re.compile(f"\r\n|[{_CONTROLS}]|[{_PREPENDED}]*(?:{core})[{_TRAILING}]*")


def joins(char: str) -> tuple[bool, bool]:
    """Whether the character can bind the one before it and the one after it into its grapheme.

    That covers every rule but the one for conjuncts, which binds CONSONANTS.
    """
    before = char in _TRAILING or char in _V or char in _T
    return before, char in ("\r", _ZWJ) or char in _PREPENDED or char in _L
