"""Gives a corpus's documents back."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any, SupportsIndex

from tokfw._errors import InputError
from tokfw._inputs import as_id
from tokfw.corpus._folder import Folder
from tokfw.corpus._manifest import Shard, read_manifest
from tokfw.corpus._megatron import read_documents


class Corpus:
    """The documents in a finished folder, in input order: `corpus[i]` is a list of ids.

    It keeps no file open, so it can be pickled, and shared between threads.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = Folder(Path(folder).absolute())
        if self._folder.begun.exists() and not self._folder.manifest.exists():
            raise InputError(f"the run in {folder} has not finished. The same command goes on with it.")
        self._manifest = read_manifest(self._folder.manifest)
        self._firsts = list(accumulate((shard.documents for shard in self._manifest.shards), initial=0))

    @property
    def manifest(self) -> dict[str, Any]:
        """What manifest.json holds."""
        return self._manifest.plain()

    def __len__(self) -> int:
        return self._firsts[-1]

    def __getitem__(self, position: SupportsIndex) -> list[int]:
        given = as_id(position, "a document's position")
        if not -len(self) <= given < len(self):
            raise IndexError(f"the corpus has {len(self)} documents, and none at {given}")
        number = bisect_right(self._firsts, given % len(self)) - 1
        inside = given % len(self) - self._firsts[number]
        (ids,) = self._read(self._manifest.shards[number], range(inside, inside + 1))
        return ids

    def __iter__(self) -> Iterator[list[int]]:
        for shard in self._manifest.shards:
            yield from self._read(shard, range(shard.documents))

    def _read(self, shard: Shard, wanted: range) -> Iterator[list[int]]:
        ids_path, index_path = self._folder.files_of(shard.name)
        try:
            with index_path.open("rb") as index, ids_path.open("rb") as ids:
                yield from read_documents(index, ids, self._manifest.dtype, shard.documents, wanted)
        except OSError as error:
            raise InputError(f"cannot read {error.filename or ids_path}: {error.strerror}") from error

    def verify(self) -> None:
        """Reads every shard, and raises an InputError if one is missing or fails its checksum."""
        if damaged := [shard.name for shard in self._manifest.shards if not self._folder.is_intact(shard)]:
            more = f" and {len(damaged) - 5} more" if damaged[5:] else ""
            raise InputError(
                f"{self._folder.path} has missing or damaged shards: {', '.join(damaged[:5])}{more}. "
                "The command that made it mends them."
            )

    def __repr__(self) -> str:
        return f"<Corpus: {len(self)} documents, {self._manifest.tokens} tokens in {self._folder.path}>"
