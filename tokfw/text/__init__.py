"""What several plugins need to know about text: the byte alphabet, Unicode's classes, and patterns."""

from tokfw.text._alphabet import BYTE_ALPHABET, from_alphabet, to_alphabet

__all__ = ["BYTE_ALPHABET", "from_alphabet", "to_alphabet"]
