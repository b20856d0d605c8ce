"""What an engine must do, and the one that runs on threads."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Protocol, Self, TypeVar

import attrs

from tokfw.corpus._job import Advance, Job


class Work(Protocol):
    @property
    def stored(self) -> int:
        """The bytes of input files that it stands for."""


W = TypeVar("W", bound=Work)
R = TypeVar("R")


class Engine(Protocol):
    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...

    def map(self, method: Callable[[Job, W, Advance], R], work: Sequence[W], advance: Advance) -> list[R]:
        """The job's result for each item. Of several errors, it raises that of the first item."""


class Threads:
    """Encoding, hashing and the disk release the GIL. Parsing JSON does not."""

    def __init__(self, job: Job, workers: int) -> None:
        self._job, self._workers = job, workers

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def map(self, method: Callable[[Job, W, Advance], R], work: Sequence[W], advance: Advance) -> list[R]:
        # With fewer items than workers, as with one large archive, the spare ones help to encode.
        job = attrs.evolve(self._job, threads=max(1, self._workers // max(1, len(work))))
        lock, stopped = threading.Lock(), threading.Event()

        def run(item: W) -> R:
            left = item.stored

            def step(size: int) -> None:
                nonlocal left
                if stopped.is_set():
                    raise CancelledError
                with lock:
                    advance(min(size, left))
                left -= min(size, left)

            result = method(job, item, step)
            step(left)
            return result

        with ThreadPoolExecutor(self._workers, "tokfw-corpus") as pool:
            try:
                return list(pool.map(run, work))
            finally:
                stopped.set()
