"""GPT-2's pattern, matched by hand."""

import attrs

from tokfw.text import scanning
from tokfw.text.scanning import LETTER, MARK, NUMBER, OTHER, SIGN


@attrs.frozen
class Gpt2Scanner(scanning.ClassScanner):
    """Runs of letters, of digits or of other signs, each with the space before it: "I", "'m", " 42", "!"."""

    def match(self, text: str, classes: bytes, start: int) -> int:
        if (end := scanning.contraction_end(text, start, ignore_case=False)) > start:
            return end
        for bits in (LETTER, NUMBER, MARK | SIGN | OTHER):
            if (end := scanning.spaced_run_end(text, classes, start, bits)) > start:
                return end
        return scanning.spaces_end(classes, start)

    def kernel(self) -> object:
        from tokfw_plugins.split_gpt2._kernel import Gpt2Kernel

        return Gpt2Kernel()
