"""The limit on how much a tokenizer's stages may lengthen a text.

Twelve stages that each put ten characters in the place of one fit in a tiny file, and would turn
one character into a terabyte. Real stages stay far below the limit: the most is NFKD, which
spells U+FDFA with 18 characters.
"""

from tokfw._errors import InputError

MAX_GROWTH = 64
# A short text may still get a long prefix.
ALLOWANCE = 1 << 16


def longest_allowed(length: int) -> int:
    """The length that a text of this length may reach, through all the stages together."""
    return MAX_GROWTH * length + ALLOWANCE


def too_much_growth(stages: str) -> InputError:
    """The error for a text past the limit. `stages` names the cause, as in "the decoders"."""
    return InputError(
        f"{stages} make the text more than {MAX_GROWTH} times as long, which is the limit. "
        "Check the tokenizer's Replace stages."
    )
