"""What an engine must do, and the one that runs on threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Protocol, Self, TypeVar

import attrs

from tokfw._errors import TokfwError
from tokfw.corpus._job import Advance, Job


class Work(Protocol):
    """An item that an engine hands to a worker, such as a task."""

    @property
    def stored(self) -> int:
        """The bytes of input files that it stands for."""


W = TypeVar("W", bound=Work)
R = TypeVar("R")


class Engine(Protocol):
    """Runs a job's methods on workers, which exist from `__enter__` to `__exit__`."""

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...

    def map(self, method: Callable[[Job, W, Advance], R], work: Sequence[W], advance: Advance) -> list[R]:
        """The job's result for each item. Of several errors, it raises that of the first item."""


class _Turns:
    """Lets only `count` threads compute at once.

    There are more threads than that, so that a core stays busy while a finished shard goes to the disk.
    """

    def __init__(self, count: int) -> None:
        self._free, self._own = threading.Semaphore(count), threading.local()

    def take(self) -> None:
        if not getattr(self._own, "turn", False):
            self._own.turn = self._free.acquire()

    def give_up(self) -> None:
        if getattr(self._own, "turn", False):
            self._own.turn = False
            self._free.release()


class Threads:
    """Runs tasks on threads, which pays because parsing, encoding, hashing and the disk release the GIL."""

    def __init__(self, job: Job, workers: int) -> None:
        self._job, self._workers = job, workers

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def map(self, method: Callable[[Job, W, Advance], R], work: Sequence[W], advance: Advance) -> list[R]:
        turns, unfinished = _Turns(self._workers), len(work)

        def threads() -> int:
            """With fewer items than workers, as at the end or with one large archive, the spare ones help."""
            return max(1, self._workers // unfinished)

        job = attrs.evolve(self._job, threads=threads, on_wait=turns.give_up)
        lock, stopped = threading.Lock(), threading.Event()

        def run(item: W) -> R:
            nonlocal unfinished
            left = item.stored

            def step(size: int) -> None:
                nonlocal left
                turns.take()
                if stopped.is_set():
                    raise CancelledError
                with lock:
                    advance(min(size, left))
                left -= min(size, left)

            try:
                step(0)
                result = method(job, item, step)
            finally:
                turns.give_up()
            with lock:
                advance(left)
                unfinished -= 1
            return result

        with ThreadPoolExecutor(self._workers + self._workers // 2, "tokfw-corpus") as pool:
            try:
                return list(_submitted(pool, run, work))
            finally:
                stopped.set()


def _submitted(pool: ThreadPoolExecutor, run: Callable[[W], R], work: Sequence[W]) -> Iterator[R]:
    try:
        return pool.map(run, work)
    except RuntimeError as error:  # a limit on memory leaves no room for a thread's stack
        raise TokfwError(f"cannot start the workers ({error}). Ask for fewer with --workers.") from error
