"""A scanner for the pattern of GPT-2, which is also the pattern of the ByteLevel pre-tokenizer."""

import tokfw
from tokfw.specs import GPT2_PATTERN
from tokfw.text import Scanner

__all__: list[str] = []

_SPELLINGS = (
    GPT2_PATTERN,
    r"'s|'t|'re|'ve|'m|'ll|'d| ?[\p{L}]+| ?[\p{N}]+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    # tiktoken's r50k_base and p50k_base
    r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++\z|\s+(?!\S)|\s",
)


@tokfw.hookimpl
def tokfw_scanner(pattern: str) -> Scanner | None:
    if pattern not in _SPELLINGS:
        return None
    from tokfw_plugins.split_gpt2._scanner import Gpt2Scanner

    return Gpt2Scanner()
