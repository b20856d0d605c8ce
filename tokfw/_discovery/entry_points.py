"""Lists entry points as `importlib.metadata` does, which takes 30 ms to import."""

import os
import re
import sys
from collections.abc import Collection, Iterator
from importlib.machinery import PathFinder
from typing import NamedTuple


class EntryPoint(NamedTuple):
    """A line `name = value` in a distribution's metadata. The value is `module` or `module:attribute`."""

    group: str
    name: str
    value: str
    distribution: str

    @property
    def module(self) -> str:
        return self.value.partition("[")[0].partition(":")[0].strip()

    def load(self) -> object:
        __import__(self.module)
        found: object = sys.modules[self.module]
        attributes = self.value.partition("[")[0].partition(":")[2]
        for attribute in filter(None, attributes.strip().split(".")):
            found = getattr(found, attribute)
        return found


def entry_points(*groups: str) -> list[EntryPoint]:
    """The entry points of these groups. Within a group, they are in the order of `sys.path`."""
    if not _all_in_folders():
        from importlib import metadata

        installed = metadata.entry_points()
        entries = [entry for group in groups for entry in installed.select(group=group)]
        return [
            EntryPoint(e.group, e.name, e.value, str(getattr(e.dist, "name", "unknown"))) for e in entries
        ]
    return [entry for folder in _distributions() for entry in _declared(folder, groups)]


def _all_in_folders() -> bool:
    """Whether no zip file, egg or special finder may hold a distribution."""
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_distributions")]
    return finders == [PathFinder] and not any(
        os.path.isfile(place) or str(place).endswith(".egg") for place in sys.path
    )


def _distributions() -> Iterator[str]:
    """The folder of each distribution's metadata. Of two with one name, the first on the path counts."""
    seen = set()
    for place in sys.path:
        try:
            children = os.listdir(place or ".")
        except OSError:
            continue
        for child in children:
            if child.lower().endswith((".dist-info", ".egg-info")):
                name = re.sub("[_.]+", "_", child.rpartition(".")[0].partition("-")[0]).lower()
                if name not in seen:
                    seen.add(name)
                    yield os.path.join(place, child)


def _declared(folder: str, groups: Collection[str]) -> Iterator[EntryPoint]:
    text = _text(folder, "entry_points.txt")
    if not any(f"[{group}]" in text for group in groups):
        return
    named = re.search(r"(?m)^Name: *(\S+)", _text(folder, "METADATA") or _text(folder, "PKG-INFO"))
    section = ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            section = line.strip("[]")
        elif section in groups and line and not line.startswith("#"):
            name, _, value = line.partition("=")
            yield EntryPoint(section, name.strip(), value.strip(), named[1] if named else "unknown")


def _text(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""
