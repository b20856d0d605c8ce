"""Makes `fork` wait while another thread is importing a module of tokfw or of a plugin.

tokfw imports most modules when they are first needed, and Python locks a module during its import. A child
that is forked at that moment inherits the lock but not the thread that would release it, and so hangs
when it needs the same module. Data loaders fork all the time, while other threads work.
"""

import importlib
import os
import threading
import time

packages = {"tokfw"}
"""The top-level packages to wait for. The registry adds those of the plugins."""

# In seconds. The other thread's import may itself be waiting for the thread that forks.
_LONGEST_WAIT = 5.0


def _another_thread_is_importing() -> bool:
    # Python has no public list of the imports under way. This table has a weak reference to each one's lock.
    locks = getattr(getattr(importlib, "_bootstrap", None), "_module_locks", {}).copy()
    ours = [reference() for name, reference in locks.items() if name.partition(".")[0] in packages]
    return any(getattr(lock, "owner", None) not in (None, threading.get_ident()) for lock in ours)


def _wait_for_imports() -> None:
    deadline = time.monotonic() + _LONGEST_WAIT
    while _another_thread_is_importing() and time.monotonic() < deadline:
        time.sleep(0.001)


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(before=_wait_for_imports)
