"""The compiled copy of `Encoder`. It shares a batch among threads, and leaves the work to the kernel.

The kernel declines input that is in error, without saying why. The definition then runs on that input,
and raises the error that names the cause.
"""

from array import array
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from tokfw._encoding.encoder import ARRAY_FIELDS, Encoder, Flat, Item, import_numpy
from tokfw._encoding.encoder_kernel import Declined, EncoderKernel, Rows, size_of
from tokfw._encoding.encoding import Encoding
from tokfw._encoding.layout import Layout
from tokfw._encoding.sources import Reader
from tokfw._engine.batches import chunks_of, in_order
from tokfw._engine.pipeline import CompiledPipeline

# Filling matrices with fewer cells than this is done sooner than a thread is started for it.
_WORTH_THREADS = 1 << 17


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
        chunks: list[Rows] = []
        if self.reader.reads_once or not self._read_all(items, threads, seed, chunks.append):
            return super().encodings(items, threads, seed, in_batch)
        padded_to = self.layout.padded_length(max((rows.longest for rows in chunks), default=0))
        return [encoding for rows in chunks for encoding in rows.encodings(padded_to)]

    def flat(self, items: list[Item], threads: int, seed: int | None) -> Flat:
        ids, bounds = array("I"), array("q", [0])
        if self.layout.padding:  # a chunk's ids are appended before the longest item is known
            return super().flat(items, threads, seed)
        if not self._read_all(items, threads, seed, lambda rows: rows.add_to(ids, bounds)):
            return super().flat(items, threads, seed)
        return ids, bounds

    def arrays(self, items: list[Item], threads: int, seed: int | None) -> dict[str, Any]:
        numpy = import_numpy()
        chunks: list[Rows] = []
        if not items or not self._read_all(items, threads, seed, chunks.append):
            return super().arrays(items, threads, seed)
        shortest, longest = min([rows.shortest for rows in chunks]), max([rows.longest for rows in chunks])
        width = max(shortest, self.layout.padded_length(longest))
        if longest > width:
            return super().arrays(items, threads, seed)
        ids, mask, type_ids = (numpy.empty((len(items), width), numpy.int64) for _ in ARRAY_FIELDS)
        first_rows = dict(zip(chunks, accumulate(map(len, chunks), initial=0), strict=False))

        def fill(rows: Rows) -> None:
            rows.fill(ids, mask, type_ids, first_rows[rows], width)

        in_order(fill, lambda _: None, chunks, threads if len(items) * width >= _WORTH_THREADS else 1)
        return dict(zip(ARRAY_FIELDS, (ids, mask, type_ids), strict=True))

    def _read_all(
        self, items: list[Item], threads: int, seed: int | None, take: Callable[[Rows], object]
    ) -> bool:
        """Hands `take` the truncated ids of each chunk, in order. Returns False if the kernel declines."""
        threads = threads if self._runs_in_parallel else 1
        chunks = list(chunks_of(items, size_of, threads))
        try:
            in_order(lambda chunk: self._kernel.read(chunk, seed), take, chunks, threads)
        except Declined:
            return False
        return True
