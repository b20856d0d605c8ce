"""BERT's normalizer."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

import attrs

from tokfw import Edit, Normalizer
from tokfw.text import WHITE_SPACE
from tokfw_plugins.normalizers._alignment import changes, edits, shares, substitute
from tokfw_plugins.normalizers._forms import combining_class, decompose, decompose_character, decompositions
from tokfw_plugins.normalizers._unicode import (
    NONSPACING_MARKS,
    OTHER,
    CharacterSet,
    lowercase,
    lowercase_table,
)

if TYPE_CHECKING:
    from tokfw_plugins.normalizers._unicode_kernels import Rules

# Extension E starts at 2B820, but tokenizers has 2B920.
_CHINESE = CharacterSet("3400-4DBF 4E00-9FFF F900-FAFF 20000-2A6DF 2A700-2B81F 2B920-2CEAF 2F800-2FA1F")


@attrs.frozen
class BertNormalizer(Normalizer):
    """Does up to four things, in the order of its fields: "Café\\t猫" gives "cafe  猫 ".

    `clean_text` drops control characters and turns all white space into spaces. `handle_chinese_chars`
    puts a space on each side of an ideograph. `strip_accents` applies NFD and drops nonspacing marks;
    None means as `lowercase`.
    """

    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool | None = None
    lowercase: bool = True

    @property
    def _strips(self) -> bool:
        return self.lowercase if self.strip_accents is None else self.strip_accents

    def normalize(self, text: str) -> Iterable[Edit]:
        table = changes(text, self._convert)
        # NFD also sorts marks, which shows only where one of them is not stripped.
        if self._strips and not text.isascii():
            kept = "".join(table.get(char, char) for char in set(text))
            if any(map(combining_class, kept)):
                return edits(text, self._shares_with_sorted_marks(text))
        return substitute(text, table)

    def _convert(self, char: str) -> str:
        new = self._clean(char)
        if self._strips:
            new = "".join(part for char in new for part, _ in decompose_character(char, "NFD"))
        return self._finish(new)

    def _shares_with_sorted_marks(self, text: str) -> Iterator[str]:
        cleaned = {char: self._clean(char) for char in set(text)}
        decomposed = shares(decompose(text.translate(str.maketrans(cleaned)), "NFD"))
        for char in text:
            yield self._finish("".join(islice(decomposed, len(cleaned[char]))))

    def _clean(self, char: str) -> str:
        """The steps before NFD."""
        if self.clean_text and char in OTHER:
            return ""
        if self.clean_text and char in WHITE_SPACE:
            return " "
        return f" {char} " if self.handle_chinese_chars and char in _CHINESE else char

    def _finish(self, text: str) -> str:
        """The steps after NFD."""
        if self._strips:
            text = "".join(char for char in text if char not in NONSPACING_MARKS)
        return "".join(map(lowercase, text)) if self.lowercase else text

    def kernel(self) -> object:
        from tokfw_plugins.normalizers._unicode_kernels import CharacterKernel

        # NFD and stripping leave ASCII as it is, so this saves reading their tables.
        cleaned = [self._clean(chr(code)) for code in range(128)]
        return CharacterKernel([*map(str.lower, cleaned)] if self.lowercase else cleaned, self._rules)

    def _rules(self) -> "Rules":
        """What the normalizer does to every character, for the kernel."""
        spaces = dict.fromkeys(WHITE_SPACE, " ") if self.clean_text else {}
        replaced = lowercase_table() if self.lowercase else {}
        rules: Rules = {
            "dropped": OTHER.ranges if self.clean_text else (),
            "padded": _CHINESE.ranges if self.handle_chinese_chars else (),
        }
        if self._strips:
            decomposed = {char: parts for char, parts in decompositions("NFD").items() if char not in spaces}
            replaced = {char: lower for char, lower in replaced.items() if char not in decomposed}
            rules |= {"decomposed": decomposed, "stripped": NONSPACING_MARKS.ranges}
        return rules | {"replaced": replaced | spaces}
