"""Files that appear whole or not at all."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

from tokfw._documents._stores import is_url, store_of

DRAFT_SUFFIX = ".partial"
_SENT_AT_ONCE = 1 << 21


def draft_name(folder: str) -> str:
    """A local name for a file bound for `folder`. It is random, since a retried task may have a twin."""
    place = tempfile.gettempdir() if is_url(folder) else folder
    return os.path.join(place, f"tokfw-{os.urandom(8).hex()}{DRAFT_SUFFIX}")


class Draft:
    """A file that is being written. `publish` renames it, or uploads it if the folder is a URL."""

    def __init__(self, folder: str) -> None:
        self._path, self._is_upload = Path(draft_name(folder)), is_url(folder)
        self._file = self._path.open("xb")
        self.digest = hashlib.sha256()
        self._sent = 0

    def write(self, data: bytes | memoryview) -> None:
        self.digest.update(data)
        self._file.write(data)
        end = self._file.tell()
        if end >= self._sent + _SENT_AT_ONCE and not self._is_upload and hasattr(os, "posix_fadvise"):
            # The disk starts on these bytes now, so `sync` has little to wait for. Earlier ones leave memory.
            with contextlib.suppress(OSError):
                os.posix_fadvise(self._file.fileno(), 0, end, os.POSIX_FADV_DONTNEED)
            self._sent = end

    def sync(self) -> None:
        """Makes the content last through a power cut."""
        self._file.flush()
        if not self._is_upload:
            os.fsync(self._file.fileno())

    def publish(self, path: str) -> None:
        self._file.close()
        store_of(path).put(os.fspath(self._path), path)

    def __enter__(self) -> "Draft":
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):  # closing writes, which a full disk refuses again
            self._file.close()
        self._path.unlink(missing_ok=True)
