"""The output folder, on a disk or in an object store: its names, its lock, and the run that it holds."""

import contextlib
import errno
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tokfw._documents._stores import as_location, is_url, store_of
from tokfw._errors import InputError, warn
from tokfw.corpus._draft import DRAFT_SUFFIX, Draft
from tokfw.corpus._manifest import Manifest, Shard, read_manifest
from tokfw.corpus._plan import SHARD_FILE

# Lustre and NFS can be mounted without locks.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


class Earlier(NamedTuple):
    """The run whose output a folder holds."""

    manifest: Manifest
    is_finished: bool


class Folder:
    """The subfolder `progress` holds what an unfinished run needs to go on, starting with the file `begun`.

    The file `manifest` appears when the run has finished. From then on, `progress` means nothing.
    """

    def __init__(self, location: str | os.PathLike[str]) -> None:
        path = as_location(location, "the folder")
        self.is_remote, self.store = is_url(path), store_of(path)
        self.path = path.rstrip("/") if self.is_remote else os.path.realpath(path)
        self.manifest, self.skipped = self.file("manifest.json"), self.file("skipped.jsonl")
        self.progress, self.begun = self.file(".progress"), self.file(".progress/run.json")

    def file(self, name: str) -> str:
        return f"{self.path}/{name}" if self.is_remote else os.path.join(self.path, name)

    def owns(self, path: str) -> bool:
        """Whether a run writes this file, which makes it no input."""
        name = os.path.basename(path)
        return _is_output(name) and store_of(path).absolute(path) == self.file(name)

    def shard_files(self) -> list[str]:
        """The names of the files of all shards that are there."""
        return sorted(filter(SHARD_FILE.fullmatch, self.store.names_in(self.path)))

    def earlier(self) -> Earlier | None:
        """The run whose output is here. One that left no shard does not count."""
        names = self.store.names_in(self.path)
        if "manifest.json" in names:
            return Earlier(read_manifest(self.manifest), True)
        # A run could overwrite these, or a trainer would take them for its shards.
        outputs = sorted(name for name in names if name.endswith((".bin", ".idx")) or _is_output(name))
        if not outputs:
            return None
        if not self.store.exists(self.begun):
            raise InputError(
                f"{self.file(outputs[0])} is from no run that tokfw knows of. Choose another folder."
            )
        return Earlier(read_manifest(self.begun), False)

    def refuse(
        self, changes: Iterable[str], cure: str = "Choose another folder, or delete this one."
    ) -> None:
        """Raises if there is any difference between this run and the one in the folder."""
        if listed := "; ".join(changes):
            raise InputError(f"{self.path} holds another run: {listed}. {cure}")

    def is_intact(self, shard: Shard) -> bool:
        try:
            return all(self._sha256(shard.name + suffix) == digest for suffix, digest in shard.files.items())
        except FileNotFoundError:
            return False

    def _sha256(self, name: str) -> str:
        with self.store.open(self.file(name)) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def draft(self) -> Draft:
        return Draft(self.progress)

    def begin(self, manifest: Manifest) -> None:
        """Records the run that begins. A corpus that was finished is now unfinished."""
        self._sync(self.progress)
        self._write(self.begun, manifest.serialized())
        self._sync(self.progress)
        self.store.remove([self.manifest])
        self.store.remove([self.skipped])
        self._sync(self.path)

    def finish(self, manifest: Manifest) -> None:
        """Writes the manifest, once the folder has its shards and no others."""
        wanted = {shard.name + suffix for shard in manifest.shards for suffix in shard.files}
        self.store.remove([self.file(name) for name in self.shard_files() if name not in wanted])
        self._sync(self.path)
        self._write(self.manifest, manifest.serialized())
        self._sync(self.path)

    def _write(self, path: str, content: bytes) -> None:
        with self.draft() as draft:
            draft.write(content)
            draft.sync()
            draft.publish(path)

    def _sync(self, folder: str) -> None:
        """Makes the names in a folder last through a power cut, where the file system can."""
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def progress_files(self) -> list[str]:
        return self.store.names_in(self.progress)

    def remove_progress_files(self, names: Iterable[str]) -> None:
        self.store.remove([self.file(f".progress/{name}") for name in names])

    def _clear_progress(self) -> None:
        if self.is_remote:
            self.remove_progress_files(self.progress_files())
        else:
            shutil.rmtree(self.progress, ignore_errors=True)

    @contextlib.contextmanager
    def opened(self) -> Iterator[Earlier | None]:
        """Makes the folder ready for a run, and gives the earlier run that this one must go on with."""
        try:
            with contextlib.nullcontext() if self.is_remote else self._locked():
                earlier = self.earlier()
                if earlier is None or earlier.is_finished:
                    self._clear_progress()
                if not self.is_remote:
                    os.makedirs(self.progress, exist_ok=True)
                    self.remove_progress_files(n for n in self.progress_files() if n.endswith(DRAFT_SUFFIX))
                try:
                    yield earlier
                finally:
                    with contextlib.suppress(OSError):  # the next run clears what is left
                        if self.store.exists(self.manifest) or not self.store.exists(self.begun):
                            self._clear_progress()
        except OSError as error:
            raise InputError(
                f"cannot write to {self.path}: {error.strerror or error}. "
                "When that is mended, the same command goes on where it stopped."
            ) from error

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """Makes the folder, and keeps other runs out. The system takes the lock back from a killed run."""
        import filelock

        is_new, path = not os.path.isdir(self.path), self.file(".lock")
        os.makedirs(self.path, exist_ok=True)
        # filelock would fall back to a marker file, which a killed run would leave in the next one's way.
        lock = filelock.FileLock(path, blocking=False, fallback_to_soft=False)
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
                os.unlink(path)
            lock.release()
            if is_new and not os.listdir(self.path):  # the run was refused before it began
                os.rmdir(self.path)


def _is_output(name: str) -> bool:
    return name in ("manifest.json", "skipped.jsonl") or SHARD_FILE.fullmatch(name) is not None
