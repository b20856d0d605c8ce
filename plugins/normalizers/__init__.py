"""The standard normalizers of tokenizer.json."""

from tokfw import Normalizer, hookimpl
from tokfw.sequences import Normalizers as Sequence
from tokfw_plugins.normalizers._bert import BertNormalizer
from tokfw_plugins.normalizers._characters import ByteLevel, Lowercase, Nmt, StripAccents
from tokfw_plugins.normalizers._forms import NFC, NFD, NFKC, NFKD
from tokfw_plugins.normalizers._precompiled import Precompiled
from tokfw_plugins.normalizers._strings import Prepend, Replace, Strip

__all__ = [
    "NFC",
    "NFD",
    "NFKC",
    "NFKD",
    "BertNormalizer",
    "ByteLevel",
    "Lowercase",
    "Nmt",
    "Precompiled",
    "Prepend",
    "Replace",
    "Sequence",
    "Strip",
    "StripAccents",
]


@hookimpl
def tokfw_components() -> list[type[Normalizer]]:
    by_character = [ByteLevel, Lowercase, Nmt, StripAccents]
    return [NFC, NFD, NFKC, NFKD, *by_character, BertNormalizer, Precompiled, Prepend, Replace, Strip]
