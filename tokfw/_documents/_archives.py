"""Undoes compression, and keeps all that comes before a cut or a damaged place."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any

from tokfw._errors import missing_extra

SUFFIXES = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd", ".xz": "xz", ".bz2": "bzip2"}
_MAGIC = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd starts with a frame to skip
    "xz": rb"\xfd7zXZ\x00",
    "bzip2": rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
}
_LONGEST_MAGIC = 10
_CHUNK = 1 << 16


class Damaged(Exception):
    """An archive ends too early, or holds something that its format forbids."""


def compression_of(head: bytes, suffix: str) -> str | None:
    """The content decides, since downloads are often unpacked under their old names."""
    found = next((name for name, magic in _MAGIC.items() if re.match(magic, head)), None)
    return found or (SUFFIXES.get(suffix) if len(head) < _LONGEST_MAGIC else None)


def unpacked(file: IO[bytes], compression: str | None) -> Iterator[bytes]:
    """A file's content, in chunks."""
    if compression is None:
        yield from iter(lambda: file.read(_CHUNK), b"")
        return
    try:
        if not file.read(1):
            raise EOFError
        file.seek(0)
        yield from _unzstd(file) if compression == "zstd" else _unpack(file, compression)
    except EOFError:
        raise Damaged(f"the {compression} archive is cut off") from None


def _unpack(file: IO[bytes], compression: str) -> Iterator[bytes]:
    import importlib
    import zlib

    module = importlib.import_module({"gzip": "gzip", "xz": "lzma", "bzip2": "bz2"}[compression])
    try:
        with module.open(file) as content:
            yield from iter(lambda: content.read1(_CHUNK), b"")
    except (OSError, getattr(module, "LZMAError", zlib.error)) as error:
        if getattr(error, "errno", None):  # the disk failed, not the archive
            raise
        raise Damaged(f"the {compression} archive is damaged ({error})") from error


def _unzstd(file: IO[bytes]) -> Iterator[bytes]:
    try:
        import zstandard
    except ImportError as error:
        raise missing_extra("zstandard", "zstd") from error

    # Its stream_reader takes a cut for the end, so the frames are read one by one.
    decompressor = zstandard.ZstdDecompressor(max_window_size=1 << 31)  # as made by `zstd --long=31`
    frame, data = None, b""
    while data := data or file.read(1 << 12):  # each byte can become 32 KB
        frame = frame or decompressor.decompressobj()
        try:
            yield frame.decompress(data)
        except zstandard.ZstdError as error:
            raise Damaged(f"the zstd archive is damaged ({error})") from error
        frame, data = (None, frame.unused_data) if frame.eof else (frame, b"")
    if frame:
        raise EOFError


class Content(io.RawIOBase):
    """Chunks as a file. Damage ends it, and `damage` then says what was wrong."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")
        self.damage: str | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            rest = self._rest or memoryview(next(self._chunks, b""))
        except Damaged as error:
            self.damage = str(error)
            return 0
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
