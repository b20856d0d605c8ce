"""A progress bar on standard error."""

import contextlib
import time
from collections.abc import Callable, Iterator

_SECONDS_BETWEEN_LINES = 30


@contextlib.contextmanager
def progress_bar(title: str, total: int | None, shown: bool) -> Iterator[Callable[[int], None]]:
    """Gives the function that moves it on by some bytes. A log gets a line now and then instead."""
    if not shown:
        yield lambda size: None
        return
    from rich import console, progress

    columns = [progress.BarColumn(), progress.TaskProgressColumn(), progress.DownloadColumn()]
    timing = [progress.TransferSpeedColumn(), progress.TimeRemainingColumn()]
    output = console.Console(stderr=True)
    bar = progress.Progress(title, *columns, *timing, console=output, transient=True, refresh_per_second=4)
    task = bar.add_task(title, total=total)
    printed = time.monotonic()

    def advance(size: int) -> None:
        nonlocal printed
        bar.advance(task, size)
        if not output.is_interactive and time.monotonic() - printed > _SECONDS_BETWEEN_LINES:
            printed = time.monotonic()
            share = f"{bar.tasks[0].percentage:.0f}% of " if total else ""
            output.print(f"{title}: {share}{(total or bar.tasks[0].completed) / 1e6:,.0f} MB")

    with bar if output.is_interactive else contextlib.nullcontext():
        yield advance
