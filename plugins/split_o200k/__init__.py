"""A scanner for the pattern of GPT-4o and gpt-oss (o200k_base), and for Mistral's variant, Tekken."""

from typing import Any

import tokfw
from tokfw.text import Scanner

__all__: list[str] = []


def _spelling(contraction: str, number: str) -> str:
    lead = r"[^\r\n\p{L}\p{N}]?"
    upper = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
    lower = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
    words = f"{lead}{upper}*{lower}+{contraction}|{lead}{upper}+{lower}*{contraction}"
    return rf"{words}|{number}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"


_VARIANTS: dict[str, dict[str, Any]] = {
    _spelling("(?i:'s|'t|'re|'ve|'m|'ll|'d)?", r"\p{N}{1,3}"): {},
    _spelling("", r"\p{N}"): {"contractions": False, "max_digits": 1},
}


@tokfw.hookimpl
def tokfw_scanner(pattern: str) -> Scanner | None:
    if pattern not in _VARIANTS:
        return None
    from tokfw_plugins.split_o200k._scanner import O200kScanner

    return O200kScanner(**_VARIANTS[pattern])
