"""Writes one shard."""

import contextlib
from array import array

from tokfw.corpus import _megatron
from tokfw.corpus._encoders import Encoded
from tokfw.corpus._folder import Folder
from tokfw.corpus._manifest import Manifest, Shard


class ShardDraft(contextlib.ExitStack):
    """A shard in the making: `add` documents, `finish` it, and `publish` it."""

    def __init__(self, folder: Folder, name: str, run: Manifest) -> None:
        super().__init__()
        self._folder, self._name, self._dtype = folder, name, run.dtype
        # The index comes last, so a trainer that finds it finds the rest.
        suffixes = (".bin", ".idx") if run.options.chat_template is None else (".bin", ".mask", ".idx")
        self._files = {suffix: self.enter_context(folder.draft()) for suffix in suffixes}
        self._lengths: list[array[int]] = []  # a batch at a time, so that the index needs no large copy
        self._documents = 0

    def add(self, encoded: Encoded) -> None:
        self._lengths.append(encoded.lengths)
        self._documents += len(encoded.lengths)
        self._files[".bin"].write(_megatron.packed(encoded.ids, self._dtype))
        if encoded.mask:
            self._files[".mask"].write(encoded.mask)

    def finish(self) -> Shard:
        """Writes the index, and waits for the disk."""
        for part in _megatron.index(lambda: self._lengths, self._documents, self._dtype):
            self._files[".idx"].write(part)
        for file in self._files.values():
            file.sync()
        digests = {f"{suffix[1:]}_sha256": file.digest.hexdigest() for suffix, file in self._files.items()}
        return Shard(self._name, self._documents, sum(map(sum, self._lengths)), **digests)

    def publish(self) -> None:
        if self._documents:  # Megatron cannot map an empty file
            for suffix, file in self._files.items():
                file.publish(self._folder.file(self._name + suffix))
