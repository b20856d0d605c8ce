"""A scanner for the pattern of GPT-4 (cl100k_base), and for its variants in Llama 3 and Qwen."""

from typing import Any

import tokfw
from tokfw.text import Scanner

__all__: list[str] = []

_LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_QWEN2 = _LLAMA3.replace("{1,3}", "")
_QWEN3_5 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_TIKTOKEN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|(?>\p{N}{1,3})| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++\z|\s*[\r\n]|\s+(?!\S)|\s"
)
_OLDER_TIKTOKEN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*"
    r"|\s*[\r\n]|\s+(?!\S)|\s+"
)
_VARIANTS: dict[str, dict[str, Any]] = {
    _LLAMA3: {},
    _OLDER_TIKTOKEN: {},
    _TIKTOKEN: {"whole_final_space": True},
    _QWEN2: {"max_digits": 1},
    _QWEN3_5: {"max_digits": 1, "marks_in_words": True},
}


@tokfw.hookimpl
def tokfw_scanner(pattern: str) -> Scanner | None:
    if pattern not in _VARIANTS:
        return None
    from tokfw_plugins.split_cl100k._scanner import Cl100kScanner

    return Cl100kScanner(**_VARIANTS[pattern])
