"""One limit on the processor time that backtracking patterns take in a call.

A call may scan thousands of pieces, such as the text between added tokens, so a limit for each piece
would be no limit. Instead, each character that is scanned earns some time, and each thread keeps count of
the time that it has used beyond its earnings. That overdraft may not pass `BASE_SECONDS`.
"""

import threading

# Real patterns take less than a microsecond for each character.
BASE_SECONDS = 2.0
SECONDS_PER_CHARACTER = 20e-6


class _Account(threading.local):
    overdraft = 0.0


_account = _Account()


def restart_time_limit() -> None:
    """Gives a new call the whole limit, whatever this thread's earlier calls have used."""
    _account.overdraft = 0.0


def seconds_left(characters: int) -> float:
    """The processor time that this thread may spend on scanning so many characters."""
    return BASE_SECONDS - _account.overdraft + SECONDS_PER_CHARACTER * characters


def charge(seconds: float, characters: int) -> None:
    """Records a scan. Time that it earned and did not use pays off the overdraft, but is not saved up."""
    _account.overdraft = max(_account.overdraft + seconds - SECONDS_PER_CHARACTER * characters, 0.0)
