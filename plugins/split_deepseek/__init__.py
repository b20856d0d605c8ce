"""Scanners for the three patterns that DeepSeek-V3 applies in turn: numbers, Han and kana, and words."""

from typing import Any

import tokfw
from tokfw.text import Scanner

__all__: list[str] = []

_ASCII_SIGNS = (r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~]""", r"[!-/:-@\[-`{-~]")
_AFTER_ASCII_SIGN = (
    r"[A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_VARIANTS: dict[str, dict[str, Any]] = {
    r"\p{N}{1,3}": {"part": "numbers", "max_digits": 3},
    r"\p{N}": {"part": "numbers", "max_digits": 1},
    r"\p{N}+": {"part": "numbers"},
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+": {"part": "han_and_kana"},
    "[\u4e00-\u9fa5\u3040-\u30ff]+": {"part": "han_and_kana"},
    r"[\u4e00-\u9fa5\u3040-\u30ff]+": {"part": "han_and_kana"},
    # DeepSeek's own file holds the newline characters themselves, not their escapes.
    **{
        signs + _AFTER_ASCII_SIGN.replace(r"\r\n", newlines): {"part": "words"}
        for signs in _ASCII_SIGNS
        for newlines in ("\r\n", r"\r\n")
    },
}


@tokfw.hookimpl
def tokfw_scanner(pattern: str) -> Scanner | None:
    if pattern not in _VARIANTS:
        return None
    from tokfw_plugins.split_deepseek._scanner import DeepSeekScanner

    return DeepSeekScanner(**_VARIANTS[pattern])
