"""Shares a batch among threads. They last for one call, so a fork finds none."""

import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import TypeVar

_T = TypeVar("_T")

# In characters: about a millisecond of work, which is long beside taking the GIL, and short for Ctrl-C.
_CHUNK = 1 << 18


def chunks_of(texts: list[str], threads: int = 1) -> Iterator[list[str]]:
    ends = list(accumulate(map(len, texts), initial=0))
    size = max(min(_CHUNK, ends[-1] // (2 * threads)), _CHUNK // 8)
    start = 0
    while start < len(texts):
        end = bisect_left(ends, ends[start] + size, start + 1)
        yield texts[start:end]
        start = end


def in_order(
    work: Callable[[list[str]], _T], take: Callable[[_T], object], texts: list[str], threads: int
) -> None:
    """Calls `take(work(chunk))` for each chunk of the texts. Only `work` runs in parallel."""
    chunks = list(chunks_of(texts, threads))
    pending = iter(enumerate(chunks))
    finished: dict[int, _T] = {}
    errors: dict[int, BaseException] = {}
    lock, taken = threading.Lock(), 0

    def serve() -> None:
        nonlocal taken
        for number, chunk in pending:
            if errors:
                return
            try:
                finished[number] = work(chunk)
                with lock:
                    while taken in finished:
                        take(finished.pop(taken))
                        taken += 1
            except BaseException as error:
                errors[number] = error

    helpers = [threading.Thread(target=serve, name="tokfw") for _ in range(min(threads, len(chunks)) - 1)]
    try:
        for helper in helpers:
            helper.start()
        serve()
    except BaseException as error:  # Ctrl-C, or no more threads
        errors[-1] = error
    for helper in helpers:
        if helper.ident is not None:
            helper.join()
    if errors:
        raise errors[min(errors)]
