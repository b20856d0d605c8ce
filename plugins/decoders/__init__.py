"""The standard decoders of tokenizer.json."""

from tokfw import Decoder, hookimpl
from tokfw.sequences import Decoders as Sequence
from tokfw_plugins.decoders._bytes import ByteFallback, ByteLevel
from tokfw_plugins.decoders._strings import Fuse, Replace, Strip
from tokfw_plugins.decoders._words import CTC, BPEDecoder, Metaspace, WordPiece

__all__ = [
    "CTC",
    "BPEDecoder",
    "ByteFallback",
    "ByteLevel",
    "Fuse",
    "Metaspace",
    "Replace",
    "Sequence",
    "Strip",
    "WordPiece",
]


@hookimpl
def tokfw_components() -> list[type[Decoder]]:
    return [BPEDecoder, ByteFallback, ByteLevel, CTC, Fuse, Metaspace, Replace, Strip, WordPiece]
