"""Finds the tokenizer's file in a folder, and says what a file is when no plugin takes it."""

from pathlib import Path, PurePosixPath

from tokfw._discovery.registry import registry
from tokfw._errors import LoadError
from tokfw.files import Folder, refuse_failed_download

WEIGHT_SUFFIXES = (".safetensors", ".onnx", ".msgpack")
_ARCHIVES = {b"PK\3\4": "zip", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"BZh91AY": "bzip2"}


def _patterns() -> list[str]:
    """The names and globs of the files that plugins read, the best first."""
    ranks = {name: rank for offered in registry().hook.tokfw_files() for name, rank in offered.items()}
    return sorted(ranks, key=lambda name: (ranks[name], name))


def suffixes() -> set[str]:
    """The suffixes of the files that plugins read."""
    return {PurePosixPath(pattern).suffix for pattern in _patterns()} - {"", ".gz"}


def tokenizer_in(folder: Folder) -> str | None:
    """The name of the file that loading this folder reads."""
    for pattern in _patterns():
        if "*" not in pattern:
            if folder.find(pattern):
                return pattern
        elif names := folder.names(pattern):
            return names[0] if len(names) == 1 else _pick(names, folder)
    return None


def _pick(names: list[str], folder: Folder) -> str:
    name: str | None = registry().hook.tokfw_pick(names=names, folder=folder)
    if name is None:
        raise LoadError(f"it holds both {names[0]} and {names[1]}. Name the file to load, as with filename=.")
    return name


def no_tokenizer_in(folder: Folder) -> LoadError:
    """The error for a folder in which `tokenizer_in` finds nothing."""
    patterns = _patterns()
    deeper = sorted({name.partition("/")[0] for pattern in patterns for name in folder.names(f"*/{pattern}")})
    cure = "Name the right folder or file."
    if deeper:
        cure = f"Pass subfolder= with one of {', '.join(deeper[:8])}."
    message = f"it holds no tokenizer: none of {', '.join(patterns)}. {cure}"
    return LoadError(" ".join([message, *registry().failures()]))


def unreadable(path: Path, head: bytes) -> LoadError:
    """The error for a file that no plugin has taken. `head` is its start."""
    refuse_failed_download(head.decode("latin-1"), path)
    cure = "Load the model's folder" + "".join(f", or its {name}" for name in _patterns()[:1])
    if _is_weights(path, head):
        return LoadError(f"{path.name} holds a model's weights, not its tokenizer. {cure}.")
    for mark, archive in _ARCHIVES.items():
        if head.startswith(mark):
            return LoadError(
                f"{path.name} is packed with {archive}. Unpack it first; only gzip is read as it is."
            )
    fault = f"is in no tokenizer format that an installed plugin reads. It starts with {head[:24]!r}"
    return LoadError(" ".join([f"{path.name} {fault}. {cure}.", *registry().failures()]))


def _is_weights(path: Path, head: bytes) -> bool:
    is_safetensors = head[4:10] == b'\0\0\0\0{"'
    is_pickle = head[:2] in (b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5")
    is_zipped_pickle = head[:2] == b"PK" and b".pkl" in head
    is_array = head.startswith((b"\x89HDF", b"\x93NUMPY"))
    return is_safetensors or is_pickle or is_zipped_pickle or is_array or path.suffix in WEIGHT_SUFFIXES
