"""The compiled copy of `Encoder`. It shares a batch among threads, and leaves the work to the kernel.

The kernel declines input that is in error, without saying why. The definition then runs on that input,
and raises the error that names the cause.
"""

from array import array
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tokfw._encoding.encoder import Encoder, Flat, Item, import_numpy
from tokfw._encoding.encoder_kernel import Declined, EncoderKernel, Matrices, Rows, fit_in, size_of
from tokfw._encoding.encoding import Encoding
from tokfw._encoding.layout import Layout
from tokfw._encoding.sources import Reader
from tokfw._engine.batches import SMALLEST_CHUNK, chunks_of, in_order
from tokfw._engine.pipeline import CompiledPipeline

# Filling matrices with fewer cells than this is done sooner than a thread is started for it.
_WORTH_THREADS = 1 << 17
_UNLESS_DECLINED = suppress(Declined)


class CompiledEncoder(Encoder):
    """Which calls go to the kernel is settled here, once, by the options and the pipeline."""

    def __init__(self, reader: Reader, layout: Layout, pipeline: CompiledPipeline) -> None:
        super().__init__(reader, layout)
        self._kernel = EncoderKernel(pipeline.runner, reader, layout, super().encode)
        self._runs_in_parallel = pipeline.is_compiled  # a stage in Python needs the GIL
        if not reader.reads_once:
            # A method that passed the call on would take as long as encoding a word does.
            self.encode = self._kernel.encode  # type: ignore[method-assign]

    def encodings(
        self, items: list[Item], threads: int, seed: int | None, in_batch: bool = True
    ) -> list[Encoding]:
        if self.reader.reads_once:
            return super().encodings(items, threads, seed, in_batch)
        chunks: list[Rows] = []
        with _UNLESS_DECLINED:
            self._read_all(items, threads, seed, chunks.append)
            padded_to = self.layout.padded_length(max((rows.longest for rows in chunks), default=0))
            return [encoding for rows in chunks for encoding in rows.encodings(padded_to)]
        return super().encodings(items, threads, seed, in_batch)

    def flat(self, items: list[Item], threads: int, seed: int | None) -> Flat:
        if self.layout.padding:  # a chunk's ids are appended before the longest item is known
            return super().flat(items, threads, seed)
        ids, bounds = array("I"), array("q", [0])
        with _UNLESS_DECLINED:
            self._read_all(items, threads, seed, lambda rows: rows.add_to(ids, bounds))
            return ids, bounds
        return super().flat(items, threads, seed)

    def arrays(self, items: list[Item], threads: int, seed: int | None) -> dict[str, Any]:
        numpy = import_numpy()
        chunks: list[Rows] = []
        with _UNLESS_DECLINED:
            self._read_all(items, threads, seed, chunks.append)
            matrices = Matrices(chunks, self.layout, numpy)
            in_order(matrices.fill, lambda _: None, chunks, threads if matrices.size >= _WORTH_THREADS else 1)
            return matrices.by_name
        return super().arrays(items, threads, seed)

    def _read_all(
        self, items: list[Item], threads: int, seed: int | None, take: Callable[[Rows], object]
    ) -> None:
        """Hands `take` the truncated ids of each chunk, in order."""
        # Most batches are one chunk, and planning chunks for those would show in the time of the call.
        if fit_in(items, SMALLEST_CHUNK):
            take(self._kernel.read(items.copy(), seed))
            return
        threads = threads if self._runs_in_parallel else 1
        chunks = list(chunks_of(items, size_of, threads))
        in_order(lambda chunk: self._kernel.read(chunk, seed), take, chunks, threads)
