"""Goes from files, folders, globs and URLs to files, in an order that no file system changes."""

import glob
import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tokfw._display import escaped
from tokfw._documents._stores import as_location, is_url, parts_of, reading, store_of
from tokfw._documents._strays import strays_among
from tokfw._errors import InputError, warn
from tokfw._inputs import as_list

Inputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

STANDARD_INPUT = "-"
_MOST_LISTED = 8


class Found(NamedTuple):
    """A file, and whether it is a stray: one that lies among documents and holds none, such as a README."""

    path: str
    is_stray: bool = False


def find(inputs: Inputs, ignore: Callable[[str], bool] = lambda path: False) -> list[Found]:
    """The files of each input in turn. Folders and globs leave out hidden names, and those to `ignore`."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) else as_list(inputs, "the inputs")
    if not given:
        raise InputError("there are no inputs. Name a file, a folder or a glob.")
    found = []
    for name in (as_location(name, "an input") for name in given):
        with reading(name):
            found += _expand(name, ignore)
    _warn_of_repeats([file.path for file in found])
    return found


def _expand(name: str, ignore: Callable[[str], bool]) -> list[Found]:
    if name == STANDARD_INPUT:
        if not os.path.lexists(name):
            return [Found(name)]
        name = os.path.join(os.curdir, name)
    if os.path.lexists(name) and not os.path.isdir(name):
        return [Found(name)]
    is_glob = glob.escape(name) != name and not os.path.isdir(name)
    matches = set(store_of(name).files_of(name))  # `data/**` matches a folder and its files too
    if matches == {name}:
        return [Found(name)]
    if not (paths := sorted((path for path in matches if not ignore(path)), key=parts_of)):
        what = " matches no files" if is_glob else " holds no files" if os.path.isdir(name) else None
        raise InputError(escaped(name) + (what or ": no such file or folder"))
    strays = strays_among(paths, name)
    if len(strays) == len(paths):
        if not is_glob:
            raise InputError(f"{escaped(name)} holds no documents, only {_listed(paths)}")
        strays = set()  # a glob such as **/README.md asks for them
    return [Found(path, path in strays) for path in paths]


def without_strays(found: list[Found]) -> list[str]:
    """The files that hold documents. One warning lists the others."""
    paths = [file.path for file in found if not file.is_stray]
    if strays := sorted({file.path for file in found} - set(paths)):
        warn(
            f"left out, as holding no documents: {_listed(strays)}. To read such a file, name it on its own."
        )
    return paths


def _listed(paths: list[str]) -> str:
    more = f" and {len(paths) - _MOST_LISTED} more" if len(paths) > _MOST_LISTED else ""
    return escaped(", ".join(paths[:_MOST_LISTED])) + more


def _warn_of_repeats(paths: list[str]) -> None:
    if paths.count(STANDARD_INPUT) > 1:
        raise InputError("standard input can be read only once, so give - only once")
    seen = set()
    for path in (path if is_url(path) else os.path.abspath(path) for path in paths):
        if path in seen:
            warn(f"{escaped(path)} is among the inputs more than once, and is read each time")
            return
        seen.add(path)
