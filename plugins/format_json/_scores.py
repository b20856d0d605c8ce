"""Decimals as tokenizers reads them.

It takes the digits that fit in 64 bits as a whole number, rounds that to a float, and divides by a
power of ten. Rounding twice leaves a quarter of T5's scores one bit away from Python's `float()`,
and that decides ties between splits.
"""

import contextlib
import math
from collections.abc import Callable

import tokfw

_POWERS = [float(f"1e{exponent}") for exponent in range(309)]
_DIGITS_LIMIT = 1 << 64
# A few floats are the quotient of no digits at all. This ending, which changes no number's value
# and which no other writer uses, has tokfw read one of those exactly.
_EXACT = "e-0"


def read_decimal(text: str) -> float:
    """The float that tokenizers makes of a JSON number with a fraction or an exponent."""
    whole, _, fraction = text.partition(".")
    if len(text) < 21 and fraction.isdigit():
        return float(whole + fraction) / _POWERS[len(fraction)]
    if text.endswith(_EXACT):
        return float(text)
    number, _, exponent = text.lower().lstrip("-").partition("e")
    whole, _, fraction = number.partition(".")
    digits = (whole + fraction).lstrip("0") or "0"
    kept = digits[:20] if int(digits[:20]) < _DIGITS_LIMIT else digits[:19]
    size = _scale(float(kept), int(exponent or 0) - len(fraction) + len(digits) - len(kept))
    return -size if text[0] == "-" else size


def decimal_reader() -> Callable[[str], float]:
    """`read_decimal`, or its compiled copy."""
    if tokfw.accelerated():
        with contextlib.suppress(ImportError):
            from tokfw_plugins.format_json import _scores_kernel

            return _scores_kernel.read_decimal
    return read_decimal


def _scale(size: float, exponent: int) -> float:
    while size and exponent < -308:
        size, exponent = size / 1e308, exponent + 308
    if not size:
        return size
    if exponent > 308:
        return math.inf
    return size * _POWERS[exponent] if exponent >= 0 else size / _POWERS[-exponent]


def write_decimal(score: float) -> str:
    """A JSON number that `read_decimal` turns into this very float, which is finite."""
    shortest = repr(score)
    if read_decimal(shortest) == score:
        return shortest
    sign, size = "-" * (score < 0), abs(score)
    first = 19 - math.floor(math.log10(size))
    for places in range(min(first, 308), max(first - 20, -309), -1):
        near = size * _POWERS[places] if places >= 0 else size / _POWERS[-places]
        step = max(1, int(math.ulp(near)))
        for digits in (round(near), round(near) - step, round(near) + step):
            if digits < _DIGITS_LIMIT and _scale(float(digits), -places) == size:
                text = str(digits)
                inside = 0 < places < len(text)
                return sign + (f"{text[:-places]}.{text[-places:]}" if inside else f"{text}e{-places}")
    from decimal import Decimal

    return f"{Decimal(shortest):f}{_EXACT}"
