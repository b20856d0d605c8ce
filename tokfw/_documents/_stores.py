"""Where files lie: on a disk, or behind a URL that fsspec knows, such as s3://bucket/key.

A path is a plain string, and `store_of(path)` gives the object that can open, list and move it.
Both kinds of store report every failure as an OSError with an errno.
"""

import contextlib
import errno
import glob
import io
import os
import re
import stat
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from tokfw._errors import InputError, TokfwError, missing_extra

# A scheme has two letters or more, which tells it from a Windows drive.
_SCHEME = r"[A-Za-z][A-Za-z0-9+._-]+"
_DRIVERS = {
    "s3": ("s3fs", "s3"),
    "s3a": ("s3fs", "s3"),
    "gs": ("gcsfs", "gcs"),
    "gcs": ("gcsfs", "gcs"),
    "az": ("adlfs", "azure"),
    "abfs": ("adlfs", "azure"),
    "abfss": ("adlfs", "azure"),
}
# What fsspec's drivers call the facts that change when a file is written again.
_VERSION_KEYS = ("ETag", "etag", "generation", "blob_id", "mtime", "LastModified", "last_modified")
_DISK_BUFFER, _BYTES_IN_A_REQUEST = 1 << 18, 4 << 20
_SMALLEST_S3_PART, _MOST_S3_PARTS = 5 << 20, 10_000


class Status(NamedTuple):
    """A file's size, and a value that changes when the file does."""

    size: int
    version: object


def is_url(path: str) -> bool:
    return re.match(rf"{_SCHEME}(://|::{_SCHEME}://)", path) is not None


def as_location(given: object, what: str) -> str:
    """A caller's path or URL as a string. `what` names it in errors."""
    if not isinstance(given, str | os.PathLike) or not isinstance(path := os.fspath(given), str) or not path:
        raise InputError(f"{what} must be a path or a URL, not {given!r:.60}")
    if path.startswith("file://"):
        return _file_system(path)[1]
    # pathlib turns s3://bucket into s3:/bucket, which would become a local folder named "s3:".
    if (match := re.match(rf"({_SCHEME}:)/(?!/)", path)) and not os.path.isdir(match[1]):
        raise InputError(f"{path} is a URL that has lost a slash. Write {match[1]}//, in a str and no Path.")
    return path if os.path.lexists(path) else os.path.expanduser(path)  # not every shell has done that


def parts_of(path: str) -> tuple[str, ...]:
    """The names in a path, from the outermost folder to the file."""
    return (
        tuple(path.partition("?")[0].split("/"))
        if path.startswith("http") and is_url(path)
        else Path(path).parts
    )


def store_of(path: str) -> "Disk | ObjectStore":
    return ObjectStore() if is_url(path) else Disk()


class Disk:
    """The machine's own file systems."""

    def absolute(self, path: str) -> str:
        """A name that holds in any working folder. A link keeps its own name, since that tells its format."""
        folder, name = os.path.split(path)
        return os.path.join(os.path.realpath(folder), name)

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def status(self, path: str) -> Status:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is a pipe or a device. Send it to standard input, and name that as -.")
        return Status(status.st_size, status.st_mtime_ns)

    def open(self, path: str, buffer_size: int = _DISK_BUFFER) -> io.BufferedReader:
        return io.BufferedReader(io.FileIO(path), buffer_size)

    def names_in(self, folder: str) -> list[str]:
        return os.listdir(folder) if os.path.isdir(folder) else []

    def files_of(self, name: str) -> list[str]:
        """The file of this name, or those below a folder, or below the matches of a glob. None is hidden."""
        matches = [name] if os.path.lexists(name) else glob.glob(name, recursive=True)
        return [os.fspath(path) for match in matches for path in self._walk(Path(match), ())]

    def _walk(self, path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        if not path.is_dir():
            yield path
        elif (real := path.resolve()) not in above:  # a link may lead back up
            for child in path.iterdir():
                if not child.name.startswith("."):
                    yield from self._walk(child, (*above, real))

    def put(self, draft: str, path: str) -> None:
        """Gives a local file's content the name `path`, all at once."""
        os.replace(draft, path)

    def move(self, path: str, target: str) -> None:
        os.replace(path, target)

    def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            Path(path).unlink(missing_ok=True)


class ObjectStore:
    """The same calls as `Disk`, for URLs. fsspec's driver finds the credentials, and retries requests."""

    def absolute(self, path: str) -> str:
        return path

    def exists(self, path: str) -> bool:
        try:
            self.status(path)
        except FileNotFoundError:  # fsspec's own `exists` may also say no when the network is down
            return False
        return True

    def status(self, path: str) -> Status:
        with _reaching(path) as (fs, key):
            info = fs.info(key)
        if info["size"] is None:
            raise OSError(errno.ESPIPE, "the server does not tell its size. Download it first", path)
        return Status(info["size"], [str(info[name]) for name in _VERSION_KEYS if name in info])

    def open(self, path: str, buffer_size: int = _BYTES_IN_A_REQUEST) -> io.BufferedReader:
        return io.BufferedReader(_RemoteFile(path), buffer_size)

    def names_in(self, folder: str) -> list[str]:
        with contextlib.suppress(FileNotFoundError), _listing(folder) as (fs, key):
            return [name.rpartition("/")[2] for name in fs.ls(key, detail=False) if not name.endswith("/")]
        return []

    def files_of(self, name: str) -> list[str]:
        with contextlib.suppress(FileNotFoundError), _listing(name) as (fs, key):
            if fs.info(key)["type"] == "file":
                return [name]
        parts = name.rstrip("/").split("/")
        folder = "/".join(takewhile(lambda part: glob.escape(part) == part, parts))
        with _listing(name) as (fs, key):
            matches = fs.glob(key, detail=True) if glob.escape(key) != key else {key: {"type": "directory"}}
            keys = [
                found
                for match, info in matches.items()
                for found in ([match] if info["type"] == "file" else fs.find(match))
            ]
        # A key lacks the scheme and may lack the host, so each URL is built on the one that was given.
        start = len(_file_system(folder)[1].rstrip("/"))
        below = [key[start:].lstrip("/") for key in keys if not key.endswith("/")]  # those stand for folders
        return [f"{folder}/{path}" for path in below if not re.search(r"(^|/)\.", path)]

    def put(self, draft: str, path: str) -> None:
        with _reaching(path) as (fs, key):
            options = {}
            if "s3" in fs.protocol:  # by itself, s3fs holds ten parts of 50 MB in memory
                part = max(_SMALLEST_S3_PART, os.path.getsize(draft) // _MOST_S3_PARTS + 1)
                options = {"chunksize": part, "max_concurrency": 1}
            fs.put_file(draft, key, **options)

    def move(self, path: str, target: str) -> None:
        with _reaching(path) as (fs, key):
            fs.cp_file(key, _file_system(target)[1])
            fs.rm_file(key)

    def remove(self, paths: Iterable[str]) -> None:
        from concurrent.futures import ThreadPoolExecutor

        def remove_one(path: str) -> None:
            with contextlib.suppress(FileNotFoundError), _reaching(path) as (fs, key):
                fs.rm_file(key)

        with ThreadPoolExecutor() as pool:
            list(pool.map(remove_one, paths))


def _file_system(url: str) -> tuple[Any, str]:
    """fsspec's driver for a URL, and the file's key in it."""
    import fsspec  # type: ignore[import-untyped]

    scheme = url.partition("://")[0]
    if "::" in scheme or re.search(rf"::{_SCHEME}://", url):
        raise InputError(f"{url} is a chain of URLs. Give a plain one: tokfw undoes compression itself.")
    try:
        fsspec.get_filesystem_class(scheme)
    except ValueError:
        raise InputError(
            f"{url}: fsspec knows no storage named {scheme}. It has s3, gs, az, hf and more."
        ) from None
    except ImportError as error:
        if scheme in _DRIVERS:
            raise missing_extra(*_DRIVERS[scheme]) from error
        raise TokfwError(f"{url}: fsspec's driver for {scheme} is not installed. {error}") from error
    with _as_os_error(url):
        fs, key = fsspec.core.url_to_fs(url)
    return fs, key


@contextlib.contextmanager
def _as_os_error(url: str) -> Iterator[None]:
    """Each driver has its own errors. Readers must tell them from damage, which --skip-bad skips."""
    try:
        yield
    except MemoryError:
        raise
    except FileNotFoundError as error:
        raise FileNotFoundError(errno.ENOENT, "no such file, folder or bucket", url) from error
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise OSError(errno.EIO, " ".join(reason.split()).removesuffix("."), url) from error


@contextlib.contextmanager
def _reaching(url: str) -> Iterator[tuple[Any, str]]:
    fs, key = _file_system(url)
    with _as_os_error(url):
        yield fs, key


@contextlib.contextmanager
def _listing(url: str) -> Iterator[tuple[Any, str]]:
    """fsspec answers later questions from the listings that it has seen, which other processes outdate."""
    with _reaching(url) as (fs, key):
        fs.invalidate_cache()
        try:
            yield fs, key
        finally:
            fs.invalidate_cache()


class _RemoteFile(io.RawIOBase):
    """Makes one request for each read."""

    def __init__(self, url: str) -> None:
        self.name = url
        with _reaching(url) as (fs, key):
            self._file = fs.open(key, "rb", cache_type="none")
            self._size, self._position = self._file.size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position: int = offset + (0, self._position, self._size)[whence]
        self._position = position
        return position

    def readall(self) -> bytes:
        return self._fetch(self._size)

    def readinto(self, buffer: Any) -> int:
        data = self._fetch(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _fetch(self, most: int) -> bytes:
        if (size := min(most, self._size - self._position)) <= 0:
            return b""
        with _as_os_error(self.name):
            self._file.seek(self._position)
            data: bytes = self._file.read(size)
        if len(data) != size:
            raise OSError(errno.EIO, f"the store sent {len(data)} bytes in place of {size}", self.name)
        self._position += size
        return data


def read_bytes(path: str) -> bytes:
    with store_of(path).open(path) as file:
        return file.read()


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns a failure to read a file into an error that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {error.filename or name}: {error.strerror or error}") from error
