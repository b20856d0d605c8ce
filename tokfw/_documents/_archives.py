"""Decompresses and decodes files. All that comes before a cut or a damaged place is kept."""

import codecs
import importlib
import io
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from tokfw._documents._text import SPOIL
from tokfw._errors import missing_extra

SUFFIXES = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd", ".xz": "xz", ".bz2": "bzip2"}
_MAGIC = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd starts with a skippable frame
    "xz": rb"\xfd7zXZ\x00",
    "bzip2": rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
}
_LONGEST_MAGIC = 10
_CHUNK = 1 << 16


class Damaged(Exception):
    """A file ends too early, or holds something that its format forbids. Nothing after it can be read."""


def compression_of(head: bytes, suffix: str) -> str | None:
    """The compression of a file that starts with `head`.

    The content decides, since downloads are often unpacked under their old names. The suffix counts only
    for a file that is too short to hold a magic number.
    """
    found = next((name for name, magic in _MAGIC.items() if re.match(magic, head)), None)
    return found or (SUFFIXES.get(suffix) if len(head) < _LONGEST_MAGIC else None)


def unpacked(file: io.BufferedReader, compression: str | None) -> Iterator[bytes]:
    """A file's content, in chunks. It raises `Damaged` where the archive stops making sense."""
    if compression is None:
        yield from iter(lambda: file.read(_CHUNK), b"")
        return
    unpack, failure = _unpacker(compression)
    try:
        if not file.peek(1):
            raise EOFError
        yield from unpack(file)
    except EOFError:
        raise Damaged(f"the {compression} archive is cut off") from None
    except (OSError, failure) as error:
        if getattr(error, "errno", None):  # the disk or the network failed, not the archive
            raise
        raise Damaged(f"the {compression} archive is damaged ({error})") from error


def decoded(chunks: Iterator[bytes], encoding: str) -> Iterator[str]:
    """The text of a file's content, in chunks, with a lone surrogate in the place of bad bytes."""
    try:
        yield from codecs.iterdecode(chunks, encoding, SPOIL)
    except UnicodeError as error:  # some codecs refuse a stream as a whole
        raise Damaged(f"the file is not {encoding.upper()} ({error})") from error


def _unpacker(compression: str) -> tuple[Callable[[io.BufferedReader], Iterator[bytes]], type[Exception]]:
    """The function that unpacks a format, and its library's error. A Python may lack any of the modules."""
    if compression == "gzip":
        return _gzip_members, importlib.import_module("zlib").error
    if compression == "bzip2":
        return partial(_streams, importlib.import_module("bz2").BZ2Decompressor), OSError
    if compression == "xz":
        lzma = importlib.import_module("lzma")
        return partial(_streams, partial(lzma.LZMADecompressor, lzma.FORMAT_XZ)), lzma.LZMAError
    try:
        zstd = importlib.import_module(
            "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
        )
    except ImportError as error:
        raise missing_extra("backports.zstd", "zstd") from error
    long_window = {zstd.DecompressionParameter.window_log_max: 31}  # as made by `zstd --long=31`
    return partial(_streams, partial(zstd.ZstdDecompressor, options=long_window)), zstd.ZstdError


def _gzip_members(file: io.BufferedReader) -> Iterator[bytes]:
    import gzip

    with gzip.open(file) as content:
        yield from iter(lambda: content.read1(_CHUNK), b"")


def _streams(new_decompressor: Callable[[], Any], file: io.BufferedReader) -> Iterator[bytes]:
    """The content of each stream in an archive. NULs may pad the gaps between streams.

    `lzma.open` and `bz2.open` will not do. When a later stream starts with padding or damage, they take it
    for the end of the file, and drop the rest without an error.
    """
    data = b""
    while data := data or file.read(_CHUNK):
        if not (data := data.lstrip(b"\0")):
            continue
        stream = new_decompressor()
        yield stream.decompress(data, _CHUNK)
        while not stream.eof:
            data = file.read(_CHUNK) if stream.needs_input else b""
            if stream.needs_input and not data:
                raise EOFError
            yield stream.decompress(data, _CHUNK)
        data = stream.unused_data


class Content(io.RawIOBase):
    """Presents chunks as a file. Damage ends the file, and `damage` then says what was wrong.

    Raising the error would lose the bytes that a buffered reader has collected but not yet handed over.
    """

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
