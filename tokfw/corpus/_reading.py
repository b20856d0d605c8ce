"""Gives a corpus's documents back."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, SupportsIndex

from tokfw._documents._stores import reading
from tokfw._errors import InputError
from tokfw._inputs import as_id
from tokfw.corpus import _megatron, _merging
from tokfw.corpus._folder import Folder
from tokfw.corpus._manifest import Shard, read_manifest

# In an object store, a larger buffer would download much of a shard for each document.
_BUFFER_FOR_A_DOCUMENT, _BUFFER_FOR_A_SHARD = 1 << 13, 1 << 22


class Corpus:
    """The documents in a finished folder or at its URL, in input order: `corpus[i]` is a list of ids.

    It keeps no file open, so it can be pickled, and shared between threads.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = Folder(folder)
        exists = self._folder.store.exists
        with reading(self._folder.path):
            if not exists(self._folder.manifest) and exists(self._folder.begun):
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
        (ids,) = self._read(*self._locate(position), ".bin")
        return ids

    def loss_mask(self, position: SupportsIndex) -> list[int]:
        """A conversation's mask: 1 for each id in `corpus[position]` that the assistant writes, else 0."""
        if self._manifest.options.chat_template is None:
            raise InputError(
                f"{self._folder.path} holds texts, and only conversations (--chat) have a loss mask"
            )
        (mask,) = self._read(*self._locate(position), ".mask")
        return mask

    def __iter__(self) -> Iterator[list[int]]:
        for shard in self._manifest.shards:
            yield from self._read(shard, range(shard.documents), ".bin")

    def _locate(self, position: SupportsIndex) -> tuple[Shard, range]:
        """A document's shard, and its place in that."""
        given = as_id(position, "a document's position")
        if not -len(self) <= given < len(self):
            raise IndexError(f"the corpus has {len(self)} documents, and none at {given}")
        number = bisect_right(self._firsts, given % len(self)) - 1
        inside = given % len(self) - self._firsts[number]
        return self._manifest.shards[number], range(inside, inside + 1)

    def _read(self, shard: Shard, wanted: range, suffix: str) -> Iterator[list[int]]:
        prefix, store, dtype = self._folder.file(shard.name), self._folder.store, self._manifest.dtype
        buffer = _BUFFER_FOR_A_SHARD if len(wanted) > 1 else _BUFFER_FOR_A_DOCUMENT
        letter = _megatron.ID_TYPES[dtype].letter if suffix == ".bin" else "B"
        with reading(prefix + suffix):
            with store.open(prefix + ".idx", buffer) as index:
                spans = _megatron.read_spans(index, dtype, shard.documents, wanted)
            with store.open(prefix + suffix, buffer) as file:
                yield from (_megatron.read_items(file, letter, *span) for span in spans)

    def verify(self) -> None:
        """Reads every shard, and raises an InputError if one is missing or fails its checksum."""
        with reading(self._folder.path):
            damaged = [shard.name for shard in self._manifest.shards if not self._folder.is_intact(shard)]
        if damaged:
            more = f" and {len(damaged) - 5} more" if damaged[5:] else ""
            raise InputError(
                f"{self._folder.path} has missing or damaged shards: {', '.join(damaged[:5])}{more}. "
                "The command that made it mends them."
            )

    def merge(self, prefix: str | os.PathLike[str]) -> None:
        """Writes all the shards as one data set for Megatron: `prefix`.bin and `prefix`.idx.

        Conversations also get `prefix`.mask. Each shard is checked as it is copied, and stays as it is.
        """
        _merging.merge(self._folder, self._manifest, prefix)

    def __repr__(self) -> str:
        return f"<Corpus: {len(self)} documents, {self._manifest.tokens} tokens in {self._folder.path}>"
