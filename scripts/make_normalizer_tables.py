"""Writes plugins/normalizers/_tables.py from what tokenizers does to every code point.

Its normalizers take their data from four libraries of different Unicode versions, so no one release
of the Unicode database would do. Run this with Python 3.11 and the tokenizers that the tests pin.
"""

import struct
import sys
import textwrap
from itertools import groupby
from pathlib import Path

import tokenizers
from tokenizers import normalizers

TARGET = Path(__file__).resolve().parents[1] / "plugins" / "normalizers" / "_tables.py"

# A line feed keeps the probes apart. It and the other two are in no table but for CONTROLS and OTHER.
CHARACTERS = [chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000 and chr(c) not in "\0\n\r"]
ACUTE, ZWJ, VIRAMA, KA = "\u0301", "\u200d", "\u094d", "\u0915"


def sweep(normalizer: normalizers.Normalizer, probe: str = "{}") -> dict[str, str]:
    """What becomes of the probe with each character in it."""
    results: list[str] = []
    for start in range(0, len(CHARACTERS), 4096):
        lines = "\n".join(map(probe.format, CHARACTERS[start : start + 4096]))
        results += normalizer.normalize_str(lines).split("\n")
    return dict(zip(CHARACTERS, results, strict=True))


def dropped(normalizer: normalizers.Normalizer) -> set[str]:
    return set(CHARACTERS) - set(normalizer.normalize_str("".join(CHARACTERS)))


def normal_form_tables() -> dict[str, set[str]]:
    nfd, nfkd, nfc = sweep(normalizers.NFD()), sweep(normalizers.NFKD()), sweep(normalizers.NFC())
    # U+0345 has the highest combining class and U+0334 the lowest, so any other mark passes one of them.
    between = sweep(normalizers.NFD(), "\u0345{}\u0334")
    marks = {c for c in CHARACTERS if nfd[c] == c and between[c][0] != "\u0345"}
    joining = marks | {part for c in CHARACTERS if nfc[c] == c for part in nfd[c][1:]}
    return {
        "DECOMPOSABLE": {c for c in CHARACTERS if nfkd[c] != c},
        "COMBINING": {c for c in CHARACTERS if nfd[c][0] in joining or nfkd[c][0] in joining},
    }


def category_tables() -> dict[str, set[str]]:
    accents = sweep(normalizers.BertNormalizer(False, False, True, False))
    cleaner = normalizers.BertNormalizer(True, False, False, False)
    return {
        "MARKS": dropped(normalizers.StripAccents()),
        "NONSPACING_MARKS": {c for c in CHARACTERS if not accents[c]},
        "OTHER": {c for c in dropped(cleaner) if not cleaner.normalize_str(c)} | {"\0"},
    }


def revealing_charsmap() -> bytes:
    """Maps a text by its first byte alone: to "!" if that is ACUTE's, and else to "x", but for a line feed.

    Precompiled maps a short grapheme whole and a long one by character, so this shows where graphemes end.
    """
    units = [0] * 1024
    units[0] = 256 << 10
    for byte in set(range(1, 256)) - {ord("\n")}:
        units[256 + byte] = 768 << 10 | 256 | byte
        units[512 + byte] = 1 << 31 | (2 if byte == ACUTE.encode()[0] else 0)
    return struct.pack("<1025I", 4096, *units) + b"x\0!\0"


def grapheme_tables() -> dict[str, set[str]]:
    revealer = normalizers.Precompiled(revealing_charsmap())

    def single(probe: str) -> set[str]:
        """The characters that make the probe one short grapheme."""
        return {c for c, result in sweep(revealer, probe).items() if len(result) == 1}

    def linking(probe: str) -> set[str]:
        """The characters that keep the probe's last character from starting a grapheme."""
        return {c for c, result in sweep(revealer, probe + ACUTE).items() if result.endswith("!")}

    trailing, leading = single("a{}"), single("{}a")
    before_l, before_v, before_t = (linking("{}" + jamo) - leading for jamo in "\u1100\u1161\u11a8")
    syllables = set(map(chr, range(0xAC00, 0xD7A4)))
    linkers = linking(KA + "{}" + KA) - leading
    return {
        "CONTROLS": {c for c, r in sweep(revealer, "{}" + ACUTE * 2).items() if len(r) == 2} | set("\0\n\r"),
        "PREPENDED": leading,
        "TRAILING": trailing,
        "EXTENDING": linking("©{}" + ZWJ + "©") & trailing,
        "PICTOGRAPHS": linking("{}" + ZWJ + "©"),
        "CONSONANTS": linking("{}" + VIRAMA + KA),
        "LINKERS": linkers,
        "CONJUNCT_EXTENDING": (linking(KA + VIRAMA + "{}" + KA) & trailing) - linkers,
        "JAMO_L": before_l,
        "JAMO_V": (before_v & before_t) - syllables,
        "JAMO_T": before_t - before_v - syllables,
    }


def spell_ranges(characters: set[str]) -> str:
    spelt = []
    for _, run in groupby(enumerate(sorted(map(ord, characters))), lambda item: item[1] - item[0]):
        first, *rest = (code for _, code in run)
        spelt.append(f"{first:X}-{rest[-1]:X}" if rest else f"{first:X}")
    return " ".join(spelt)


def literal(words: str) -> str:
    return '"""\n' + textwrap.fill(words, 110, break_on_hyphens=False) + '\n"""'


def main() -> None:
    if sys.version_info[:2] != (3, 11):
        sys.exit("Run this with Python 3.11: NEWER_LOWERCASE holds what the oldest supported Python lacks.")
    lowercase = sweep(normalizers.Lowercase())
    newer = " ".join(f"{ord(c):X}:{ord(lower):X}" for c, lower in lowercase.items() if lower != c.lower())
    tables = normal_form_tables() | category_tables() | grapheme_tables()
    tables["CAPITALS"] = {c for c, lower in lowercase.items() if lower != c}
    parts = [
        f'"""Generated by scripts/{Path(__file__).name} from tokenizers {tokenizers.__version__}. '
        'Do not edit."""',
        *(f"{name} = {literal(spell_ranges(characters))}" for name, characters in tables.items()),
        f"NEWER_LOWERCASE = {literal(newer)}",
    ]
    TARGET.write_text("\n\n".join(parts) + "\n", encoding="ascii")


if __name__ == "__main__":
    main()
