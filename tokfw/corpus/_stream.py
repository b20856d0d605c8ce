"""A run on an iterable of texts, which can be read only once and has no checksum beforehand.

So each shard records the checksum of its own texts. A later run is given the texts again, and checks them
against the finished shards as they pass, without encoding them.
"""

import os
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, count, islice

import attrs

from tokfw._documents._batches import Batch
from tokfw._errors import InputError
from tokfw._inputs import as_text, thread_count
from tokfw._tokenizer import Tokenizer
from tokfw.corpus import _settings
from tokfw.corpus._encoders import TextEncoder
from tokfw.corpus._folder import Earlier, Folder
from tokfw.corpus._manifest import Manifest, Shard
from tokfw.corpus._plan import shard_name
from tokfw.corpus._progress import progress_bar
from tokfw.corpus._receipts import Receipt, receipts_of, write_receipt
from tokfw.corpus._shards import ShardDraft
from tokfw.corpus._summary import Summary, summarize

# Enough to keep several threads busy. Many short texts cost more memory than their bytes, so they count too.
_BYTES_IN_A_BATCH, _TEXTS_IN_A_BATCH = 4 << 20, 50_000


def tokenize_texts(
    tok: Tokenizer,
    texts: Iterable[str],
    output: str | os.PathLike[str],
    *,
    add_eos: bool = False,
    add_special_tokens: bool = True,
    split_special_tokens: bool | None = None,
    shard_size: int | str = 64_000_000,
    workers: int | None = None,
    progress: bool = False,
) -> Summary:
    """Writes the ids of any iterable of texts, such as a streaming data set, as shards in `output`.

    It holds only a few texts at a time. Given the same texts again, with or without more after them, it keeps
    the shards that are finished. The options are those of `tokenize`.
    """
    started, folder = time.monotonic(), Folder(output)
    if isinstance(texts, str | bytes | os.PathLike | Mapping) or not _is_iterable(texts):
        raise InputError(f"the texts must be an iterable of str, not {texts!r:.60}. For files, use tokenize.")
    _settings.check_engine("threads", None, workers)
    options = _settings.text_options(tok, add_eos, add_special_tokens, split_special_tokens, shard_size)
    try:
        with folder.opened() as earlier, progress_bar("Encoding", None, progress) as advance:
            run = _settings.described(tok, options, folder, earlier)
            if earlier and earlier.manifest.inputs:
                folder.refuse(["it was made from files"])
            source = _Source(texts, advance)
            stream = _Stream(source, TextEncoder(tok, options), run, folder, thread_count(workers))
            manifest = stream.run(earlier)
    except _SourceFailed as failure:
        raise failure.args[0] from None
    return summarize(manifest, stream.reused, stream.read, started)


def _is_iterable(value: object) -> bool:
    """A `datasets.Dataset` column, like other sequences, may have only `__getitem__`."""
    return hasattr(value, "__iter__") or hasattr(value, "__getitem__")


class _SourceFailed(Exception):
    """Carries the iterable's own OSError, which would otherwise be reported as a failure to write."""


class _Source:
    """Hands out the texts one shard's share at a time. `size` and `checksum` are those of the last share."""

    def __init__(self, texts: Iterable[str], advance: Callable[[int], None]) -> None:
        self._texts, self._advance = self._checked(texts), advance
        self._ahead: list[tuple[int, str, bytes]] = []
        self.size = self._crc = 0

    @staticmethod
    def _checked(texts: Iterable[str]) -> Iterator[tuple[int, str, bytes]]:
        try:
            for position, text in enumerate(texts):
                if isinstance(text, Mapping):
                    raise InputError(
                        f'text {position} is a record. Give its text: (row["text"] for row in rows).'
                    )
                yield position, text, as_text(text, f"text {position}").encode()
        except OSError as error:
            raise _SourceFailed(error) from None

    @property
    def checksum(self) -> str:
        return f"{self._crc:08x}"

    def has_more(self) -> bool:
        self._ahead = self._ahead or list(islice(self._texts, 1))
        return bool(self._ahead)

    def share(self, most_texts: int | None = None, most_bytes: int | None = None) -> Iterator[Batch]:
        """The next texts in batches, until one of the limits is reached."""
        self.size = self._crc = 0
        batch, start = Batch([], [], []), 0
        ahead, self._ahead = self._ahead, []
        for position, text, data in islice(chain(ahead, self._texts), most_texts):
            # No UTF-8 has the byte 0xFF, so it marks where each text ends.
            self._crc = zlib.crc32(b"\xff", zlib.crc32(data, self._crc))
            self.size += len(data) + 1
            batch.texts.append(text)
            batch.lines.append(position)
            if most_bytes is not None and self.size >= most_bytes:
                break
            if self.size - start >= _BYTES_IN_A_BATCH or len(batch.texts) == _TEXTS_IN_A_BATCH:
                yield batch
                self._advance(self.size - start)
                batch, start = Batch([], [], []), self.size
        yield batch
        self._advance(self.size - start)


class _Stream:
    """Makes the shards. It counts those that it `reused`, and the bytes that it `read` to encode them."""

    def __init__(
        self, source: _Source, encoder: TextEncoder, run: Manifest, folder: Folder, threads: int
    ) -> None:
        self._source, self._encoder, self._run, self._folder, self._threads = (
            source,
            encoder,
            run,
            folder,
            threads,
        )
        self.reused = self.read = 0

    def run(self, earlier: Earlier | None) -> Manifest:
        shards = self._finished_shards(earlier.manifest) if earlier else []
        for shard in shards:
            assert earlier is not None
            self._check(shard, is_redefined=earlier.manifest.tokenizer != self._run.tokenizer)
        if earlier and earlier.is_finished and not self._source.has_more():
            return earlier.manifest
        self._folder.begin(self._run.with_shards(shards))
        while self._source.has_more():
            with ShardDraft(self._folder, shard_name(len(shards), 0), self._run) as draft:
                shards.append(self._fill(draft, self._source.share(most_bytes=self._run.options.shard_size)))
                write_receipt(self._folder, Receipt(shards[-1]))
                draft.publish()
        manifest = self._run.with_shards(shards)
        self._folder.finish(manifest)
        return manifest

    def _finished_shards(self, old: Manifest) -> list[Shard]:
        shards = list(old.shards)
        for number in count(len(shards)):
            if (receipt := next(receipts_of(self._folder, number), None)) is None:
                break
            shards.append(receipt.shard)
        return shards

    def _check(self, shard: Shard, is_redefined: bool) -> None:
        """Passes over a finished shard's texts, and encodes them only to mend it or prove the tokenizer."""
        is_intact, share = self._folder.is_intact(shard), self._source.share(most_texts=shard.documents)
        self.reused += is_intact
        if is_intact and not is_redefined:
            self._refuse_other_texts(shard, sum(len(batch.texts) for batch in share))
            return
        with ShardDraft(self._folder, shard.name, self._run) as draft:
            made = self._fill(draft, share)
            self._refuse_other_texts(shard, made.documents)
            if made != shard:
                self._folder.refuse([f"the tokenizer has changed, and gives other ids for {shard.name}"])
            if not is_intact:
                draft.publish()

    def _refuse_other_texts(self, shard: Shard, given: int) -> None:
        if given < shard.documents:
            self._folder.refuse([f"it had more texts, and these end before those of {shard.name} do"])
        if self._source.checksum != shard.texts_crc32:
            self._folder.refuse([f"{shard.name} was made from other texts, or from these in another order"])

    def _fill(self, draft: ShardDraft, share: Iterator[Batch]) -> Shard:
        for batch in share:
            encoded = self._encoder.encode(batch, self._threads)
            if encoded.bad:
                raise InputError(f"text {encoded.bad[0].line}: {encoded.bad[0].reason}")
            draft.add(encoded)
        self.read += self._source.size
        return attrs.evolve(draft.finish(), texts_crc32=self._source.checksum)
