"""From a file, a folder, a name or a hub id to a tokenizer.

Plugins turn the source into a spec. Each `from_*` function hands that spec to `build`, which makes the
tokenizer, and puts the source's name in front of any `LoadError`.
"""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, TypeVar

from tokfw._discovery.registry import registry
from tokfw._errors import InputError, LoadError
from tokfw._inputs import as_flag, as_text
from tokfw._storage import finding
from tokfw._storage.assets import assets_in, stays_inside
from tokfw.files import Folder, read_head
from tokfw.kernel import accelerated

Spec = dict[str, Any]
_P = ParamSpec("_P")
_T = TypeVar("_T")

DEMO = Path(__file__).parent.parent / "_demo"
_HUB_ID = r"\w[\w.-]*(/\w[\w.-]*)?"


class Lookup(NamedTuple):
    """The options of `load` that say where to look. All the others belong to plugins."""

    subfolder: str = ""
    filename: str = ""
    token: str | bool | None = None
    cache_dir: Path | None = None
    local_files_only: bool = False


def _releases_memory(load: Callable[_P, _T]) -> Callable[_P, _T]:
    """Gives the memory that parsing used back to the system, once the spec is gone."""

    @functools.wraps(load)
    def run(*arguments: _P.args, **keywords: _P.kwargs) -> _T:
        tokenizer = load(*arguments, **keywords)
        if accelerated():
            from tokfw._storage.allocator import trim

            trim()
        return tokenizer

    return run


def from_source(build: Callable[[Spec], _T], source: object, revision: object, options: Spec) -> _T:
    """Loads whatever the source is. A path that exists wins over a name or a hub id."""
    if _is_name(source):
        return from_name(build, source, revision, options)
    if revision is not None:
        raise InputError(f"revision= is for a hub id, and {source} is not one")
    return from_path(build, DEMO if source == "demo" else source, options)


@_releases_memory
def from_path(build: Callable[[Spec], _T], source: object, options: Spec) -> _T:
    """Loads a file, or a folder with its side files."""
    path, (lookup, options) = as_path(source), _split_options(options)
    if os.path.isdir(path):
        with _naming(source):
            if not os.path.isdir(path / lookup.subfolder):
                raise LoadError(f"it has no subfolder {lookup.subfolder}. Check the spelling.")
        return _from_folder(build, Folder(path / lookup.subfolder), source, lookup, options)
    folder = Folder(path.parent)
    with _naming(source, folder), assets_in(folder):
        if not os.path.lexists(path):
            raise _absent(path)
        if lookup.subfolder or lookup.filename:
            raise InputError(f"subfolder= and filename= are for a folder or a hub id, and {path} is a file")
        spec = read_file(path, options, folder)
        _refuse_unused(options, path)
        return build(spec)


@_releases_memory
def from_name(build: Callable[[Spec], _T], source: object, revision: object, options: Spec) -> _T:
    """Loads a tokenizer that a plugin knows by name, or else a model on the hub."""
    if isinstance(source, os.PathLike) or os.path.exists(
        as_path(as_text(source, "the hub id"), "the hub id")
    ):
        return from_path(build, source, options)
    if revision is not None and not (isinstance(revision, str) and stays_inside(revision)):
        raise InputError(f"revision must name a branch, a tag or a commit, not {revision!r:.60}")
    name, (lookup, options) = str(source), _split_options(options)
    if not (revision or lookup.subfolder or lookup.filename):
        with _naming(name):
            spec = registry().hook.tokfw_read_name(
                name=name,
                options=options,
                cache_dir=lookup.cache_dir,
                local_files_only=lookup.local_files_only,
            )
            if spec is not None:
                _refuse_unused(options, name)
                return build(spec)
    from tokfw._storage.hub import Repository

    def read(folder: Folder) -> _T:
        return _from_folder(build, folder, name, lookup, dict(options))  # a second try needs them all again

    with _naming(name):
        model = Repository(name, revision, lookup.token, lookup.cache_dir)
        return model.read(read, lookup.subfolder, lookup.local_files_only)


@_releases_memory
def from_text(build: Callable[[Spec], _T], text: str) -> _T:
    """Loads the content of a file."""
    with _naming(None):
        spec = registry().hook.tokfw_parse(text=text)
        if spec is None:
            fault = f"no installed plugin reads a text that starts with {text[:24]!r}."
            raise LoadError(" ".join([fault, *registry().failures()]))
        return build(spec)


def _from_folder(
    build: Callable[[Spec], _T], folder: Folder, source: Any, lookup: Lookup, options: Spec
) -> _T:
    where = os.path.join(source, lookup.subfolder) if lookup.subfolder else source
    with _naming(where):
        name = lookup.filename or finding.tokenizer_in(folder)
        path = folder.find(name) if name else None
        if name and not path:
            raise LoadError(f"it has no file {name}. Check the spelling.")
    with _naming(os.path.join(where, name) if name else where, folder, bool(name)), assets_in(folder):
        spec: Spec | None = registry().hook.tokfw_read_folder(folder=folder, path=path, options=options)
        if spec is None:
            if path is None:
                raise finding.no_tokenizer_in(folder)
            spec = read_file(path, options, folder)
        _refuse_unused(options, path or where)
        registry().hook.tokfw_amend(spec=spec, folder=folder)
        return build(spec)


def read_file(path: Path, options: Spec, folder: Folder) -> Spec:
    """The spec in one file. The plugin that reads it takes its own options out of `options`."""
    head = read_head(path)
    spec: Spec | None = registry().hook.tokfw_read(path=path, head=head, options=options, folder=folder)
    if spec is None:
        raise finding.unreadable(path, head)
    return spec


# Sources and options


def as_path(source: object, what: str = "the source") -> Path:
    name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else ""
    if not name or re.search("[\0\ud800-\udc7f\udd00-\udfff]", name):  # other surrogates stand for bytes
        raise InputError(f"{what} must be a path, not {source!r:.60}")
    return Path(os.path.expanduser(name))


def _is_name(source: object) -> bool:
    """Whether this can only be a name or a hub id: no such path exists, and it does not end as files do."""
    if not isinstance(source, str) or source == "demo" or os.path.lexists(source):
        return False
    if not re.fullmatch(_HUB_ID, source, re.ASCII):
        return False
    return not source.endswith((*finding.suffixes(), *finding.WEIGHT_SUFFIXES, ".bin", ".gz"))


def _split_options(options: Spec) -> tuple[Lookup, Spec]:
    """Those that say where to look, checked, and those for plugins. None counts as left out."""
    rest = {name: value for name, value in options.items() if value is not None}
    own = {name: rest.pop(name) for name in Lookup._fields if name in rest}
    for name in own.keys() & {"subfolder", "filename"}:
        own[name] = _as_inner_path(own[name], name)
    if "cache_dir" in own:
        own["cache_dir"] = as_path(own["cache_dir"], "cache_dir")
    if not isinstance(own.get("token", ""), str | bool):
        raise InputError(f"token must be a str, True or False, not {type(own['token']).__name__}")
    as_flag(own.get("local_files_only", False), "local_files_only")
    return Lookup(**own), rest


def _as_inner_path(value: object, what: str) -> str:
    name = as_path(value or ".", what).as_posix()
    if name != "." and not stays_inside(name):
        raise InputError(f"{what} must be a path inside the model's folder, not {value!r:.60}")
    return "" if name == "." else name


# Errors


def _absent(path: Path) -> LoadError:
    if path.parts[0] in ("http:", "https:"):
        return LoadError('addresses are not read. Give a hub id, such as "openai-community/gpt2", or a path.')
    return LoadError("there is no such file or folder. Check the spelling.")


def _refuse_unused(options: Spec, source: object) -> None:
    if options:
        raise InputError(f"{source}: the option {next(iter(options))}= does not apply to this format")


@contextlib.contextmanager
def _naming(source: Any, folder: Folder | None = None, is_file: bool = True) -> Iterator[None]:
    """Puts the source in front of a `LoadError`. `folder` is the source, or holds it if it `is_file`."""
    try:
        try:
            yield
        except (RecursionError, MemoryError) as error:
            fault = "is nested too deeply" if isinstance(error, RecursionError) else "does not fit in memory"
            raise LoadError(f"the tokenizer {fault}") from None
    except LoadError as error:
        if source is not None and not hasattr(error, "_is_located"):
            error.args = (_located(str(error), os.fsdecode(source), folder, is_file),)
            vars(error)["_is_located"] = True
        raise


def _located(message: str, source: str, folder: Folder | None, is_file: bool) -> str:
    # Readers put a file's name first: the tokenizer's own, or that of one beside it.
    parent, own = os.path.split(source) if is_file else (source, "")
    first = re.match(r"[\w.-]+(?= )", message)
    if folder and (message.startswith(f"{own} ") or (first and "." in first[0] and folder.names(first[0]))):
        return os.path.join(parent, message)
    return f"{source}: {message}"
