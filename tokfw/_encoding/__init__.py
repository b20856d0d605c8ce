"""Turns tokens into an `Encoding`: pairs, truncation, the template and padding."""

from tokfw._encoding.encoding import Encoding

# Pickles of release 0.1 look for the class here.
__all__ = ["Encoding"]
