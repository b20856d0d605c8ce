"""What several plugins need to know about text: the byte alphabet, Unicode's classes, and patterns."""

from tokfw._components import Scanner
from tokfw.text._alphabet import BYTE_ALPHABET, from_alphabet, to_alphabet
from tokfw.text._fancy_regex import to_oniguruma
from tokfw.text._patterns import as_pattern, compile_pattern
from tokfw.text._tokens import as_token_and_id, trim_spaces
from tokfw.text._unicode import WHITE_SPACE, class_table, ranges

__all__ = [
    "BYTE_ALPHABET",
    "WHITE_SPACE",
    "Scanner",
    "as_pattern",
    "as_token_and_id",
    "class_table",
    "compile_pattern",
    "from_alphabet",
    "ranges",
    "to_alphabet",
    "to_oniguruma",
    "trim_spaces",
]
