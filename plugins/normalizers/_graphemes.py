"""Extended grapheme clusters (UAX #29), in the version of Unicode that tokenizers has for them."""

import functools
import re

from tokfw_plugins.normalizers import _tables
from tokfw_plugins.normalizers._unicode import CharacterSet

JOINER = "\u200d"
CONTROLS = CharacterSet(_tables.CONTROLS)
PREPENDED = CharacterSet(_tables.PREPENDED)
TRAILING = CharacterSet(_tables.TRAILING)  # Extend, ZWJ and SpacingMark
EXTENDING = CharacterSet(_tables.EXTENDING)
PICTOGRAPHS = CharacterSet(_tables.PICTOGRAPHS)

# In Indic scripts, a linker such as the virama binds two consonants into one grapheme.
CONSONANTS = CharacterSet(_tables.CONSONANTS)
LINKERS = CharacterSet(_tables.LINKERS)
CONJUNCT_EXTENDING = CharacterSet(_tables.CONJUNCT_EXTENDING)

# A Hangul syllable is a leading consonant, a vowel and perhaps a trailing one. An open syllable has none.
LEADS = CharacterSet(_tables.JAMO_L)
VOWELS = CharacterSet(_tables.JAMO_V)
TAILS = CharacterSet(_tables.JAMO_T)
OPEN_SYLLABLES = "".join(map(chr, range(0xAC00, 0xD7A4, 28)))


@functools.cache
def grapheme_pattern() -> re.Pattern[str]:
    """Matches one grapheme. It leaves the halves of a flag apart: Precompiled maps them singly anyway."""
    syllable = f"[{VOWELS}{OPEN_SYLLABLES}][{VOWELS}]*|[\uac00-\ud7a3]"
    hangul = f"[{LEADS}]*(?:{syllable})[{TAILS}]*|[{LEADS}]+|[{TAILS}]+"
    emoji = f"[{PICTOGRAPHS}](?:[{EXTENDING}]*{JOINER}[{PICTOGRAPHS}])*"
    link = f"[{CONJUNCT_EXTENDING}]*[{LINKERS}][{CONJUNCT_EXTENDING}{LINKERS}]*"
    conjunct = f"[{CONSONANTS}](?:{link}[{CONSONANTS}])*"
    core = f"{hangul}|{emoji}|{conjunct}|[^{CONTROLS}]"
    return re.compile(f"\r\n|[{CONTROLS}]|[{PREPENDED}]*(?:{core})[{TRAILING}]*")


@functools.cache
def binding_pattern() -> re.Pattern[str]:
    """Matches a character that can bind a neighbour. In a text without one, each character is a grapheme."""
    return re.compile(f"[\r{TRAILING}{PREPENDED}{LEADS}{VOWELS}{TAILS}]")
