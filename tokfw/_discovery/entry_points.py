"""Lists the entry points of one group, as `importlib.metadata` does in about ten times the time."""

import os
import re
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from typing import NamedTuple


class EntryPoint(NamedTuple):
    name: str
    value: str
    distribution: str

    def load(self) -> object:
        module, _, attributes = self.value.partition("[")[0].partition(":")
        __import__(module.strip())
        found: object = sys.modules[module.strip()]
        for attribute in filter(None, attributes.strip().split(".")):
            found = getattr(found, attribute)
        return found


def entry_points(group: str) -> list[EntryPoint]:
    if not _all_in_folders():
        from importlib import metadata

        entries = metadata.entry_points(group=group)
        return [EntryPoint(e.name, e.value, str(getattr(e.dist, "name", "unknown"))) for e in entries]
    return [entry for folder in _distributions() for entry in _declared(folder, group)]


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


def _declared(folder: str, group: str) -> Iterator[EntryPoint]:
    text = _text(folder, "entry_points.txt")
    if f"[{group}]" not in text:
        return
    named = re.search(r"(?m)^Name: *(\S+)", _text(folder, "METADATA") or _text(folder, "PKG-INFO"))
    section = None
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            section = line.strip("[]")
        elif section == group and line and not line.startswith("#"):
            name, _, value = line.partition("=")
            yield EntryPoint(name.strip(), value.strip(), named[1] if named else "unknown")


def _text(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""
