"""One limit on the processor time that backtracking patterns take in a call.

A call may scan thousands of pieces, such as the texts of a batch or the text between added tokens, so a
limit for each piece would be no limit. Instead, each character that is scanned earns some time, and each
thread keeps count of the time that it has used beyond its earnings. That overdraft may not pass
`BASE_SECONDS`. A pipeline with such a pattern runs on the caller's thread alone.

Each encode call clears the overdraft, and so does a refusal. Other calls go on from what the thread owes.
"""

from threading import get_ident

# Real patterns take less than a microsecond for each character.
BASE_SECONDS = 2.0
SECONDS_PER_CHARACTER = 20e-6

overdrafts: dict[int, float] = {}
"""In seconds, by thread. It is nearly always empty, which is the quickest thing for a caller to check."""


def restart_time_limit() -> None:
    """Gives a new call the whole limit, whatever this thread's earlier calls have used."""
    overdrafts.pop(get_ident(), None)


def seconds_left(characters: int) -> float:
    """The processor time that this thread may spend on scanning so many characters."""
    return BASE_SECONDS - overdrafts.get(get_ident(), 0.0) + SECONDS_PER_CHARACTER * characters


def charge(seconds: float, characters: int) -> None:
    """Records a scan. Time that it earned and did not use pays off the overdraft, but is not saved up."""
    overdraft = overdrafts.pop(get_ident(), 0.0) + seconds - SECONDS_PER_CHARACTER * characters
    if overdraft > 0:
        overdrafts[get_ident()] = overdraft
