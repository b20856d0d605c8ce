"""DeepSeek-V3's patterns, matched by hand. Each leaves some text unmatched."""

from typing import Literal

import attrs

from tokfw.text import ranges, scanning
from tokfw.text.scanning import LETTER, MARK, NEWLINE, NUMBER, SIGN, run_end

HAN_AND_KANA = ((0x3040, 0x30FF), (0x4E00, 0x9FA5))


@attrs.frozen
class DeepSeekScanner(scanning.ClassScanner):
    """One of the three patterns."""

    part: Literal["numbers", "han_and_kana", "words"]
    max_digits: int | None = None

    def match(self, text: str, classes: bytes, start: int) -> int:
        if self.part == "words":
            return words_end(text, classes, start)
        if self.part == "han_and_kana":
            return han_and_kana_end(text, start)
        if self.max_digits is None:
            return run_end(classes, start, NUMBER)
        return scanning.number_end(classes, start, self.max_digits)

    def kernel(self) -> object:
        from tokfw.kernel.splitting import Runs
        from tokfw_plugins.split_deepseek._kernel import WordsKernel

        if self.part == "words":
            return WordsKernel()
        return Runs(ranges("N"), self.max_digits) if self.part == "numbers" else Runs(HAN_AND_KANA)


def han_and_kana_end(text: str, start: int) -> int:
    end = start
    while end < len(text) and any(first <= ord(text[end]) <= last for first, last in HAN_AND_KANA):
        end += 1
    return end


def words_end(text: str, classes: bytes, start: int) -> int:
    if (end := signed_ascii_end(text, classes, start)) > start:
        return end
    first = start if classes[start] & (LETTER | MARK | NEWLINE | SIGN) else start + 1
    if classes[first] & (LETTER | MARK):
        return run_end(classes, first, LETTER | MARK)
    if (end := scanning.spaced_run_end(text, classes, start, SIGN)) > start:
        return run_end(classes, end, NEWLINE)
    return scanning.lines_or_spaces_end(classes, start)


def signed_ascii_end(text: str, classes: bytes, start: int) -> int:
    """Matches one ASCII sign and the ASCII letters after it, such as ".com"."""
    if not (classes[start] & SIGN and text[start].isascii()):
        return start
    end = start + 1
    while classes[end] & LETTER and text[end].isascii():
        end += 1
    return end if end > start + 1 else start
