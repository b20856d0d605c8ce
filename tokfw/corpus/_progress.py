"""Shows progress on standard error: a bar on a terminal, and in a log a line now and then."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator

_SECONDS_BETWEEN_LINES = 30


@contextlib.contextmanager
def progress_bar(title: str, total: int | None, shown: bool) -> Iterator[Callable[[int], None]]:
    """Gives the function that moves it on by some bytes. `total` is None where it is not known."""
    if not shown:
        yield lambda size: None
    elif sys.stderr.isatty() or os.environ.get("FORCE_COLOR"):
        yield from _bar(title, total)
    else:
        yield _lines(title, total)


def _bar(title: str, total: int | None) -> Iterator[Callable[[int], None]]:
    from rich import console, progress  # importing it takes as long as encoding 20 MB, so a log does without

    columns = [progress.BarColumn(), progress.TaskProgressColumn(), progress.DownloadColumn()]
    timing = [progress.TransferSpeedColumn(), progress.TimeRemainingColumn()]
    output = console.Console(stderr=True)
    with progress.Progress(
        title, *columns, *timing, console=output, transient=True, refresh_per_second=4
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda size: bar.advance(task, size)


def _lines(title: str, total: int | None) -> Callable[[int], None]:
    done, printed = 0, time.monotonic()

    def advance(size: int) -> None:
        nonlocal done, printed
        done += size
        if time.monotonic() - printed > _SECONDS_BETWEEN_LINES:
            printed = time.monotonic()
            share = f"{done / total:.0%} of " if total else ""
            print(f"{title}: {share}{(total or done) / 1e6:,.0f} MB", file=sys.stderr, flush=True)

    return advance
