"""From files, folders and globs to files, in an order that no file system changes."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tokfw._errors import InputError, warn
from tokfw._inputs import as_list

Inputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def find(inputs: Inputs, ignore: Callable[[Path], bool] = lambda path: False) -> list[Path]:
    """The files of each input in turn. Folders and globs leave out hidden names, and those to `ignore`."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) else as_list(inputs, "the inputs")
    if not given:
        raise InputError("there are no inputs. Name a file, a folder or a glob.")
    paths = []
    for name in given:
        if not isinstance(name, str | os.PathLike) or not os.fspath(name):
            raise InputError(f"an input must be a path, not {name!r:.60}")
        try:
            paths += _expand(os.fspath(name), ignore)
        except OSError as error:
            raise InputError(f"cannot read {error.filename or name}: {error.strerror}") from error
    _warn_of_repeats(paths)
    return paths


def _expand(name: str, ignore: Callable[[Path], bool]) -> list[Path]:
    if os.path.lexists(name):
        if not os.path.isdir(name):
            return [Path(name)]
        matches = [Path(name)]
    elif "://" in name:
        raise InputError(f"{name} is a URL. Download it, or mount its storage as a folder.")
    elif glob.escape(name) == name:
        raise InputError(f"{name}: no such file or folder")
    else:
        matches = [Path(match) for match in glob.glob(name, recursive=True)]
    # `data/**` matches a folder and its files too.
    found = {path for match in matches for path in _walk(match, ()) if not ignore(path)}
    if not found:
        raise InputError(f"{name} {'holds' if os.path.isdir(name) else 'matches'} no files")
    return sorted(found, key=lambda path: path.parts)


def _walk(path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif (real := path.resolve()) not in above:  # a link may lead back up
        for child in path.iterdir():
            if not child.name.startswith("."):
                yield from _walk(child, (*above, real))


def _warn_of_repeats(paths: list[Path]) -> None:
    seen = set()
    for path in map(os.path.abspath, paths):
        if path in seen:
            warn(f"{path} is among the inputs more than once, and is read each time")
            return
        seen.add(path)
