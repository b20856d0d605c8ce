"""SentencePiece's `.model` files, and its ways of normalizing and decoding."""

import warnings
from pathlib import Path
from typing import Any

import tokfw
from tokfw.files import Folder
from tokfw_plugins.format_sentencepiece._decoder import SentencePieceDecoder
from tokfw_plugins.format_sentencepiece._normalizer import SentencePieceNormalizer

__all__ = ["SentencePieceDecoder", "SentencePieceNormalizer"]

_FAIRSEQ_NAME = "sentencepiece.bpe.model"


@tokfw.hookimpl
def tokfw_components() -> list[type[tokfw.Component]]:
    return [SentencePieceDecoder, SentencePieceNormalizer]


@tokfw.hookimpl
def tokfw_files() -> dict[str, int]:
    return {"tokenizer.model": 20, "spiece.model": 21, _FAIRSEQ_NAME: 21, "*.model": 25}


@tokfw.hookimpl
def tokfw_read(path: Path, head: bytes) -> dict[str, Any] | None:
    if not _starts_with_a_piece(head):
        return None
    from tokfw_plugins.format_sentencepiece._reading import read_model

    return read_model(path)


@tokfw.hookimpl
def tokfw_amend(spec: dict[str, Any], folder: Folder) -> None:
    if str(spec.get("format")).startswith("SentencePiece") and folder.find(_FAIRSEQ_NAME):
        message = (
            f"these are sentencepiece's ids, but the models that ship a {_FAIRSEQ_NAME} (XLM-R, mBART) "
            "number their tokens in another way. Load the model's tokenizer.json for those."
        )
        warnings.warn(message, tokfw.TokfwWarning, stacklevel=2)


@tokfw.hookimpl
def tokfw_standardize(spec: dict[str, Any], format: str) -> dict[str, Any] | None:
    if format == "gguf":  # llama.cpp has sentencepiece's charsmap, and no decoders
        return None
    from tokfw_plugins.format_sentencepiece._standard import standardize

    return standardize(spec)


def _starts_with_a_piece(head: bytes) -> bool:
    """Protobuf has no magic number: this is field 1, its size, and in it a text, then a score or a type."""
    if len(head) < 5 or head[0] != 0x0A or head[2] != 0x0A or not 0 < head[3] <= head[1] - 2:
        return False
    return head[4 + head[3] : 2 + head[1]][:1] in (b"", b"\x15", b"\x18")
