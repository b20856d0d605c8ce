"""SentencePiece's `.model` files, and its ways of normalizing and decoding."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import tokfw

if TYPE_CHECKING:
    from tokfw_plugins.format_sentencepiece._decoder import SentencePieceDecoder
    from tokfw_plugins.format_sentencepiece._normalizer import SentencePieceNormalizer
    from tokfw_plugins.format_sentencepiece._renumbered import Renumbered
else:

    def __getattr__(name: str) -> object:
        """Every load asks this plugin about its file, but few need the classes, so they are imported late."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return next(cls for cls in tokfw_components() if cls.__name__ == name)


__all__ = ["Renumbered", "SentencePieceDecoder", "SentencePieceNormalizer"]


@tokfw.hookimpl
def tokfw_components() -> list[type[tokfw.Component]]:
    from tokfw_plugins.format_sentencepiece._decoder import SentencePieceDecoder
    from tokfw_plugins.format_sentencepiece._normalizer import SentencePieceNormalizer
    from tokfw_plugins.format_sentencepiece._renumbered import Renumbered

    return [Renumbered, SentencePieceDecoder, SentencePieceNormalizer]


@tokfw.hookimpl
def tokfw_files() -> dict[str, int]:
    return {
        "tokenizer.model": 20,
        "spiece.model": 21,
        "spm.model": 21,
        "sentencepiece.bpe.model": 21,
        "tokenizer.model.v*": 24,
        "*.model": 25,
    }


@tokfw.hookimpl
def tokfw_read(path: Path, head: bytes, options: dict[str, Any]) -> dict[str, Any] | None:
    if not _starts_with_a_piece(head):
        return None
    from tokfw_plugins.format_sentencepiece._reading import read_model

    return read_model(path, options.pop("convert_to", None))


@tokfw.hookimpl
def tokfw_standardize(spec: dict[str, Any], format: str) -> dict[str, Any] | None:
    if format in ("gguf", "sentencepiece"):  # llama.cpp too has sentencepiece's charsmap, and no decoders
        from tokfw_plugins.format_sentencepiece._converting import with_source_scores

        return with_source_scores(spec)
    if spec["model"]["type"] == "Renumbered":  # only tokfw can read it, so it may as well stay exact
        return None
    from tokfw_plugins.format_sentencepiece._standard import standardize

    return standardize(spec)


@tokfw.hookimpl
def tokfw_formats() -> dict[str, str]:
    return {"sentencepiece": ".model"}


@tokfw.hookimpl
def tokfw_write(spec: dict[str, Any], format: str) -> bytes | None:
    if format != "sentencepiece":
        return None
    from tokfw_plugins.format_sentencepiece._writing import write_model

    return write_model(spec)


def _starts_with_a_piece(head: bytes) -> bool:
    """Protobuf has no magic number: this is field 1, its size, and in it a text, then a score or a type."""
    if len(head) < 5 or head[0] != 0x0A or head[2] != 0x0A or not 0 < head[3] <= head[1] - 2:
        return False
    return head[4 + head[3] : 2 + head[1]][:1] in (b"", b"\x15", b"\x18")
