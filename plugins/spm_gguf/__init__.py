"""SentencePiece's merge-by-score model, and the tokenizers in GGUF files."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal

import tokfw
from tokfw.files import Folder

if TYPE_CHECKING:
    from tokfw_plugins.spm_gguf._model import MergeByScore
else:

    def __getattr__(name: str) -> object:
        """Every load asks this plugin about its file, but few need the model, so that is imported late."""
        if name != "MergeByScore":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return tokfw_components()[0]


__all__ = ["MergeByScore", "from_vocab"]


def from_vocab(
    pieces: Iterable[str],
    scores: Iterable[float],
    token_types: Iterable[int],
    *,
    algorithm: Literal["auto", "merge", "unigram"] = "auto",
    add_space_prefix: bool = True,
) -> "tokfw.Tokenizer":
    """A tokenizer for the three lists of a GGUF `llama` vocabulary. It adds no token around a text.

    The types are 1 normal, 2 unknown, 3 control, 4 user-defined, 5 unused and 6 byte. The algorithm
    "auto" merges by score if all the scores are whole numbers, and otherwise runs Unigram.
    """
    from tokfw_plugins.spm_gguf._gguf.reading import spec_of_lists

    return tokfw.Tokenizer.from_spec(spec_of_lists(pieces, scores, token_types, algorithm, add_space_prefix))


@tokfw.hookimpl
def tokfw_components() -> list[type[tokfw.Component]]:
    from tokfw_plugins.spm_gguf._model import MergeByScore

    return [MergeByScore]


@tokfw.hookimpl
def tokfw_files() -> dict[str, int]:
    return {"*.gguf": 40, "*/*.gguf": 95}  # a model in several parts often has a folder for each quantization


@tokfw.hookimpl
def tokfw_pick(names: list[str], folder: Folder) -> str | None:
    if not all(name.endswith(".gguf") for name in names):
        return None
    from tokfw_plugins.spm_gguf._gguf.finding import pick

    return pick(names, folder)


@tokfw.hookimpl
def tokfw_header(name: str, file: IO[bytes]) -> bytes | None:
    if not name.lower().endswith(".gguf"):
        return None
    from tokfw_plugins.spm_gguf._gguf.container import header_bytes

    return header_bytes(file)


@tokfw.hookimpl
def tokfw_read(path: Path, head: bytes, options: dict[str, Any], folder: Folder) -> dict[str, Any] | None:
    if not head.startswith(b"GGUF"):
        return None
    from tokfw_plugins.spm_gguf._gguf.reading import read_gguf

    return read_gguf(path, folder, options.pop("algorithm", "auto"))


@tokfw.hookimpl
def tokfw_standardize(spec: dict[str, Any], format: str) -> dict[str, Any] | None:
    if format in ("gguf", "sentencepiece") or spec["model"]["type"] != "MergeByScore":
        return None
    from tokfw_plugins.spm_gguf._merges import with_merge_list

    return with_merge_list(spec)


@tokfw.hookimpl
def tokfw_formats() -> dict[str, str]:
    return {"gguf": ".gguf"}


@tokfw.hookimpl
def tokfw_has_weights(head: bytes) -> bool | None:
    # The magic number and the version are followed by the number of tensors.
    return True if head.startswith(b"GGUF") and any(head[8:16]) else None


@tokfw.hookimpl
def tokfw_write(spec: dict[str, Any], format: str) -> bytes | None:
    if format != "gguf":
        return None
    from tokfw_plugins.spm_gguf._gguf.writing import write_gguf

    return write_gguf(spec)
