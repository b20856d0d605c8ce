"""Tells which files in a folder of documents hold none."""

import json
import re
from collections.abc import Iterator

from tokfw._display import escaped
from tokfw._documents._stores import parts_of, read_bytes
from tokfw._errors import InputError, warn

_STRAY_FILE = re.compile(
    r"""
    # about the data
      (?i: (readme|licen[cs]e|copying|notice) (\.(md|markdown|txt|rst|html|pdf))? )
    | (README|LICEN[CS]E|COPYING) [-_.] [\w.-]{1,20}? \.(md|txt|rst)
    | LICEN[CS]E - [A-Z]+ [\d.-]* | CITATION(\.cff)?
    | (?i: (md5|sha\d+)sums?(\.txt)? | .+\.(md5|sha\d+|crc) )
    # written by the library `datasets`
    | dataset_(info|infos|dict)\.json | cache-[0-9a-f]{16}(_\d+_of_\d+)?\.arrow
    # written by Spark, Hadoop and Dask
    | _SUCCESS | _metadata | _common_metadata | _(started|committed)_\w+ | .*_\$folder\$
    # backups, editors' locks and unfinished downloads
    | .+~ | \#.+\# | ~\$.+ | (?i: .+\.(bak\d*|backup|orig|old|save|swp|tmp)(\.(gz|zst|xz|bz2))? )
    | (?i: .+\.(part|partial|crdownload|incomplete) )
    # written by Windows
    | Thumbs\.db | desktop\.ini | .+:Zone\.Identifier
    """,
    re.VERBOSE | re.DOTALL,
)
# What file managers and people add to the name of a copy, as in "a - Copy.csv" and "a.bak.csv".
_MARK_OF_A_COPY = re.compile(r"(?i)( - copy( \(\d+\))?| copy( \d+)?| \(copy\)|[._-](bak|backup))(?=\.|$)")
_STRAY_FOLDERS = {"_temporary", "_spark_metadata", "__MACOSX", "__pycache__"}


def strays_among(paths: list[str], given: str) -> set[str]:
    """Those of the files that hold no documents. `given` is the folder or glob in which they were found."""
    strays, named, present = set(), set(parts_of(given)), set(paths)
    for path in paths:
        *folders, name = parts_of(path)
        if "_delta_log" in folders and "_delta_log" not in named:
            raise InputError(
                f"{escaped(given)} holds a Delta table, whose files include deleted rows. "
                "Export the table as Parquet."
            )
        if _STRAY_FILE.fullmatch(name) or _STRAY_FOLDERS.intersection(folders) - named:
            strays.add(path)
        if (original := _MARK_OF_A_COPY.sub("", name)) != name and path.removesuffix(
            name
        ) + original in present:
            strays.add(path)
        if name == "state.json" and path.removesuffix(name) + "dataset_info.json" in present:
            strays.update(_unsaved(path, present))
        if name == "dataset_dict.json":
            _warn_of_splits(path)
    return strays


def _unsaved(state: str, present: set[str]) -> Iterator[str]:
    """A `save_to_disk` folder's state.json, and the Arrow files that an earlier save has left beside it."""
    yield state
    folder = state.removesuffix("state.json")
    try:
        saved = {folder + entry["filename"] for entry in json.loads(read_bytes(state))["_data_files"]}
    except (ValueError, LookupError, TypeError):
        return
    if missing := sorted(saved - present):
        raise InputError(f"{escaped(missing[0])} is missing, though state.json lists it. Get the file again.")
    yield from (path for path in present - saved if path.startswith(folder) and path.endswith(".arrow"))


def _warn_of_splits(path: str) -> None:
    """Nobody wants the test split among the training data by accident."""
    try:
        splits = list(map(str, json.loads(read_bytes(path))["splits"]))
    except (ValueError, LookupError, TypeError):
        return
    if len(splits) > 1:
        warn(
            escaped(
                f"{path} lists the splits {', '.join(splits)}, and all are read. Name one's folder instead."
            )
        )
