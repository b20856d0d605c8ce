"""Shares a batch among threads. The threads end with the call, so a later fork finds none running."""

import threading
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import TypeVar

_Item = TypeVar("_Item")
_Chunk = TypeVar("_Chunk")
_T = TypeVar("_T")

# In characters. This is about a millisecond of work: long beside taking the GIL, and short for Ctrl-C.
_LARGEST_CHUNK = 1 << 18
# Less work than this is done sooner than a thread is started for it.
SMALLEST_CHUNK = 1 << 15


def chunks_of(items: list[_Item], size_of: Callable[[_Item], int], threads: int = 1) -> Iterator[list[_Item]]:
    """Cuts a batch into runs of items, so that each thread gets at least two if the batch is large enough."""
    ends = list(accumulate(map(size_of, items), initial=0))
    size = max(min(_LARGEST_CHUNK, ends[-1] // (2 * threads)), SMALLEST_CHUNK)
    start = 0
    while start < len(items):
        end = bisect_left(ends, ends[start] + size, start + 1)
        yield items[start:end]
        start = end


def in_order(
    work: Callable[[_Chunk], _T], take: Callable[[_T], object], chunks: list[_Chunk], threads: int
) -> None:
    """Calls `take(work(chunk))` for each chunk. `work` runs in parallel, and `take` in the chunks' order.

    If several chunks fail, the error of the first is raised.
    """
    if threads == 1 or len(chunks) <= 1:
        for chunk in chunks:
            take(work(chunk))
        return
    pending = deque(enumerate(chunks))
    finished: dict[int, _T] = {}
    errors: dict[int, BaseException] = {}
    lock, taken = threading.Lock(), 0

    def serve() -> None:
        nonlocal taken
        while not errors:
            try:
                number, chunk = pending.popleft()
            except IndexError:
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
