"""The output folder: its names, its lock, and files that appear whole or not at all."""

import contextlib
import errno
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from tokfw._errors import InputError, warn
from tokfw.corpus._manifest import Shard
from tokfw.corpus._plan import SHARD_FILE

_SENT_AT_ONCE = 1 << 21
# Lustre and NFS can be mounted without locks.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


class Draft:
    """A file that is being written. It gets a name of its own, since a retried task may have a twin."""

    def __init__(self, place: Path) -> None:
        self._path = place / f"{os.urandom(8).hex()}.partial"
        self._file = self._path.open("xb")
        self.digest = hashlib.sha256()
        self._sent = 0

    def write(self, data: bytes | memoryview) -> None:
        self.digest.update(data)
        self._file.write(data)
        if (end := self._file.tell()) >= self._sent + _SENT_AT_ONCE and hasattr(os, "posix_fadvise"):
            # The disk starts on these bytes now, so `sync` has little to wait for. Earlier ones leave memory.
            with contextlib.suppress(OSError):
                os.posix_fadvise(self._file.fileno(), 0, end, os.POSIX_FADV_DONTNEED)
            self._sent = end

    def sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())

    def publish(self, path: Path) -> None:
        self._file.close()
        os.replace(self._path, path)

    def __enter__(self) -> "Draft":
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):  # closing writes, which a full disk refuses again
            self._file.close()
        self._path.unlink(missing_ok=True)


class Folder:
    """`progress` holds what an unfinished run needs to go on. `manifest` appears when it has finished."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest, self.skipped = path / "manifest.json", path / "skipped.jsonl"
        self.progress, self._lock = path / ".progress", path / ".lock"
        self.begun = self.progress / "run.json"

    def owns(self, path: Path) -> bool:
        """Whether a run writes this file, which makes it no input."""
        named = path.name in (self.manifest.name, self.skipped.name) or SHARD_FILE.fullmatch(path.name)
        return bool(named) and path.parent.resolve() == self.path.resolve()

    def outputs(self) -> list[Path]:
        """All that a run could overwrite, or that a trainer would take for a shard."""
        paths = self.path.iterdir()
        return sorted(path for path in paths if path.suffix in (".bin", ".idx") or self.owns(path))

    def files_of(self, shard: str) -> tuple[Path, Path]:
        return self.path / f"{shard}.bin", self.path / f"{shard}.idx"

    def is_intact(self, shard: Shard) -> bool:
        try:
            return tuple(map(_sha256, self.files_of(shard.name))) == (shard.bin_sha256, shard.idx_sha256)
        except FileNotFoundError:
            return False

    def draft(self) -> Draft:
        return Draft(self.progress)

    def write(self, path: Path, content: bytes) -> None:
        with self.draft() as draft:
            draft.write(content)
            draft.sync()
            draft.publish(path)

    def sync(self) -> None:
        """Makes the names in the folder last through a power cut, where the file system can."""
        with contextlib.suppress(OSError):
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def clear_drafts(self) -> None:
        for path in self.progress.glob("*.partial"):
            path.unlink(missing_ok=True)

    def clear_progress(self) -> None:
        shutil.rmtree(self.progress, ignore_errors=True)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other runs out. The system takes the lock back from a run that is killed."""
        import filelock

        # The fallback is a marker file, which a killed run would leave in the way of the next one.
        lock = filelock.FileLock(self._lock, blocking=False, fallback_to_soft=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(f"another run is writing to {self.path}. Wait for it, or stop it.") from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            warn(f"cannot lock {self.path} ({error.strerror}). Take care that no other run writes there.")
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                self._lock.unlink()
            lock.release()


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
