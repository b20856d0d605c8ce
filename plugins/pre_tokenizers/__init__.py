"""The pre-tokenizers of tokenizer.json."""

import tokfw
from tokfw.sequences import PreTokenizers as Sequence
from tokfw_plugins.pre_tokenizers._by_class import (
    BertPreTokenizer,
    Digits,
    Punctuation,
    UnicodeScripts,
    Whitespace,
    WhitespaceSplit,
)
from tokfw_plugins.pre_tokenizers._marking import ByteLevel, Metaspace
from tokfw_plugins.pre_tokenizers._split import CharDelimiterSplit, FixedLength, Split

__all__ = [
    "BertPreTokenizer",
    "ByteLevel",
    "CharDelimiterSplit",
    "Digits",
    "FixedLength",
    "Metaspace",
    "Punctuation",
    "Sequence",
    "Split",
    "UnicodeScripts",
    "Whitespace",
    "WhitespaceSplit",
]


@tokfw.hookimpl
def tokfw_components() -> list[type[tokfw.PreTokenizer]]:
    return [
        BertPreTokenizer,
        ByteLevel,
        CharDelimiterSplit,
        Digits,
        FixedLength,
        Metaspace,
        Punctuation,
        Split,
        UnicodeScripts,
        Whitespace,
        WhitespaceSplit,
    ]
