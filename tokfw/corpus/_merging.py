"""Joins a corpus's shards into one of Megatron's data sets."""

import contextlib
import hashlib
import io
import os
from array import array
from collections.abc import Iterator

from tokfw._documents._stores import as_location, is_url, reading, store_of
from tokfw._errors import InputError
from tokfw.corpus import _megatron
from tokfw.corpus._draft import Draft
from tokfw.corpus._folder import Folder
from tokfw.corpus._manifest import Manifest, Shard

_CHUNK = 1 << 22


def merge(folder: Folder, manifest: Manifest, location: str | os.PathLike[str]) -> None:
    prefix = as_location(location, "the prefix").removesuffix(".bin").removesuffix(".idx")
    _check(folder, manifest, prefix)
    store, place = store_of(prefix), os.path.dirname(prefix) or os.curdir
    suffixes = list(manifest.shards[0].files)

    def lengths() -> Iterator["array[int]"]:
        for shard in manifest.shards:
            index = io.BytesIO(b"".join(_checked_chunks(folder, shard, ".idx")))
            yield _megatron.read_lengths(index, shard.documents)

    try:
        if not is_url(prefix):
            os.makedirs(place, exist_ok=True)
        with contextlib.ExitStack() as stack:
            drafts = {suffix: stack.enter_context(Draft(place)) for suffix in suffixes}
            for suffix, draft in drafts.items():
                if suffix == ".idx":
                    chunks = _megatron.index(lengths, manifest.documents, manifest.dtype)
                else:
                    chunks = (c for shard in manifest.shards for c in _checked_chunks(folder, shard, suffix))
                for chunk in chunks:
                    draft.write(chunk)
                draft.sync()
            # An old index goes first and the new one comes last, so none ever lies beside the wrong ids.
            store.remove([prefix + ".idx", prefix + ".mask"])
            for suffix, draft in drafts.items():
                draft.publish(prefix + suffix)
    except OSError as error:
        raise InputError(f"cannot write {prefix}.bin: {error.strerror or error}") from error


def _check(folder: Folder, manifest: Manifest, prefix: str) -> None:
    if prefix.endswith(("/", os.sep)) or (os.path.isdir(prefix) and not os.path.exists(prefix + ".bin")):
        raise InputError(f"{prefix} is a folder. Give the files' name without a suffix, as in merged/train.")
    if folder.owns(prefix + ".bin"):
        raise InputError(f"{prefix} is the name of a shard. Choose another.")
    if not manifest.tokens:
        raise InputError(f"{folder.path} holds no tokens, and Megatron cannot map an empty file")
    if manifest.documents > _megatron.MOST_DOCUMENTS:
        raise InputError(
            f"{folder.path} has {manifest.documents:,} documents, and Megatron counts at most "
            f"{_megatron.MOST_DOCUMENTS:,} in one data set. Make several corpora, and merge each."
        )


def _checked_chunks(folder: Folder, shard: Shard, suffix: str) -> Iterator[bytes]:
    """The content of one of a shard's files. It raises at the end if that fails its checksum."""
    path, digest = folder.file(shard.name + suffix), hashlib.sha256()
    with reading(path), folder.store.open(path) as file:
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
            yield chunk
    if digest.hexdigest() != shard.files[suffix]:
        raise InputError(f"{path} is damaged. The command that made it mends it.")
