"""From a file, a folder or a hub id to a spec."""

import contextlib
import gc
import os
import re
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from tokfw._discovery.registry import registry
from tokfw._errors import InputError, LoadError
from tokfw.files import Folder, read_head
from tokfw.kernel import accelerated

Spec = dict[str, Any]

DEMO = Path(__file__).parent.parent / "_demo"
_HUB_ID = r"\w[\w.-]*(/\w[\w.-]*)?"
_FILE_SUFFIXES = (".json", ".gguf", ".model", ".txt", ".tiktoken", ".gz", ".safetensors", ".bin")
_ARCHIVES = {b"PK\3\4": "zip", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"BZh91AY": "bzip2"}

# The name of the file that the running load has picked in its folder.
_picked: ContextVar[str] = ContextVar("picked")


@contextlib.contextmanager
def loading(source: object) -> Iterator[None]:
    """Says in errors which file is meant, and pauses the collector, which would double the time."""
    earlier = _picked.set("")
    if collecting := gc.isenabled():  # one that another thread has paused is that thread's to resume
        gc.disable()
    try:
        yield
    except LoadError as error:
        error.args = (_located(str(error), source),)
        raise
    except (RecursionError, MemoryError) as error:
        fault = "is nested too deeply" if isinstance(error, RecursionError) else "does not fit in memory"
        raise LoadError(_located(f"the tokenizer {fault}", source)) from None
    finally:
        _picked.reset(earlier)
        if collecting:
            gc.enable()
    if accelerated():
        from tokfw._storage.allocator import trim

        trim()


def _located(message: str, source: object) -> str:
    if source is None:
        return message
    name = os.fsdecode(source) if isinstance(source, os.PathLike) else str(source)
    path = os.path.join(name, _picked.get()) if _picked.get() else name
    folder, own = os.path.split(path)
    # Readers of files put a file's name first: the tokenizer's own, or that of one beside it.
    if message.startswith(f"{own} ") or re.match(r"[\w.-]+\.(json|txt|jinja) ", message):
        return os.path.join(folder, message)
    return f"{path}: {message}"


def as_path(source: object, what: str = "the source") -> Path:
    name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else ""
    if not name or re.search("[\0\ud800-\udc7f\udd00-\udfff]", name):  # other surrogates stand for bytes
        raise InputError(f"{what} must be a path, not {source!r:.60}")
    return Path(os.path.expanduser(name))


def is_hub_id(source: object) -> bool:
    """Whether this can only mean a hub model: nothing of that name lies here, and it is no file's name."""
    if not isinstance(source, str) or source == "demo" or os.path.lexists(source):
        return False
    return bool(re.fullmatch(_HUB_ID, source, re.ASCII)) and not source.endswith(_FILE_SUFFIXES)


def read_local(path: Path, options: dict[str, Any]) -> Spec:
    if os.path.isdir(path):
        folder = Folder(path)
        return _read_folder(folder, options, tokenizer_in(folder))
    if os.path.lexists(path):
        spec = read_file(path, options, Folder(path.parent))
        _refuse_unused(options, path)
        return spec
    if path.parts[0] in ("http:", "https:"):
        raise LoadError('addresses are not read. Give a hub id, such as "openai-community/gpt2", or a path.')
    raise LoadError("there is no such file or folder. Check the spelling.")


def read_hub(repo: str, revision: str | None, options: dict[str, Any]) -> Spec:
    if os.path.exists(as_path(repo, "the hub id")):
        return read_local(as_path(repo), options)
    if revision is not None and not (isinstance(revision, str) and revision.isprintable() and revision):
        raise InputError(f"revision must name a branch, a tag or a commit, not {revision!r:.60}")
    from tokfw._storage.hub import HubFolder

    folder = HubFolder(repo, revision)
    path = tokenizer_in(folder)
    if path is None:
        folder.explain_absence()
    return _read_folder(folder, options, path)


def _file_names() -> list[str]:
    ranks = {name: rank for offered in registry().hook.tokfw_files() for name, rank in offered.items()}
    return sorted(ranks, key=lambda name: (ranks[name], name))


def tokenizer_in(folder: Folder) -> Path | None:
    """The file that loading this folder reads."""
    for name in _file_names():
        found = folder.glob(name) if "*" in name else [path] if (path := folder.find(name)) else []
        if len(found) > 1:
            raise LoadError(f"it holds both {found[0].name} and {found[1].name}. Name the file to load.")
        if found:
            return found[0]
    return None


def _read_folder(folder: Folder, options: dict[str, Any], path: Path | None) -> Spec:
    _picked.set(path.name if path else "")
    spec: Spec | None = registry().hook.tokfw_read_folder(folder=folder, path=path, options=options)
    if spec is None and path is not None:
        spec = read_file(path, options, folder)
    if spec is None:
        absent = f"it holds no tokenizer: none of {', '.join(_file_names())}. Name the right folder or file."
        raise LoadError(" ".join([absent, *registry().failures()]))
    _refuse_unused(options, path or "the folder")
    registry().hook.tokfw_amend(spec=spec, folder=folder)
    return spec


def _refuse_unused(options: dict[str, Any], source: Path | str) -> None:
    if options:
        raise InputError(f"{source}: the option {next(iter(options))}= does not apply to this format")


def read_file(path: Path, options: dict[str, Any], folder: Folder) -> Spec:
    """The spec in one file. The plugin that reads it takes its own options out of `options`."""
    head = read_head(path)
    if _is_weights(path, head):
        raise LoadError(
            f"{path.name} holds a model's weights, not its tokenizer. "
            "Load the model's folder, or its tokenizer.json."
        )
    spec: Spec | None = registry().hook.tokfw_read(path=path, head=head, options=options, folder=folder)
    if spec is None:
        raise LoadError(" ".join([f"{path.name} {_why_unread(head)}", *registry().failures()]))
    return spec


def _is_weights(path: Path, head: bytes) -> bool:
    safetensors = head[4:10] == b'\0\0\0\0{"'
    pickled = head[:2] in (b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5") or (
        head[:2] == b"PK" and b".pkl" in head
    )
    unmarked = path.suffix in (".onnx", ".msgpack", ".safetensors")
    return safetensors or pickled or unmarked or head.startswith((b"\x89HDF", b"\x93NUMPY"))


def _why_unread(head: bytes) -> str:
    for mark, archive in _ARCHIVES.items():
        if head.startswith(mark):
            return f"is packed with {archive}. Unpack it first; only gzip is read as it is."
    return (
        f"is in no tokenizer format that an installed plugin reads. It starts with {head[:24]!r}. "
        "Load the model's folder, or its tokenizer.json."
    )
