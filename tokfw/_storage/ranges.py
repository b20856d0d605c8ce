"""Reads the start of a large file over HTTP, without downloading the rest."""

import io
import urllib.request
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

# Each request asks for as much again as was read so far, so a header of 16 MB takes four.
_FIRST_RANGE = 2 << 20
_CHUNK = 1 << 16


class Remote(NamedTuple):
    """A file's address and size, and the headers that its server wants."""

    url: str
    size: int
    headers: dict[str, str]


class RangeReader(io.RawIOBase):
    """A file that is downloaded as far as it is read. `locate` is called by the first read."""

    def __init__(self, locate: Callable[[], Remote], timeout: float) -> None:
        self._chunks = _chunks(locate, timeout)
        self._rest = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._rest or next(self._chunks, b"")
        data, self._rest = data[: len(buffer)], data[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._chunks.close()
        super().close()


def _chunks(locate: Callable[[], Remote], timeout: float) -> Generator[bytes, None, None]:
    remote, done = locate(), 0
    while done < remote.size:
        end = min(max(2 * done, _FIRST_RANGE), remote.size)
        request = urllib.request.Request(remote.url, headers={"Range": f"bytes={done}-{end - 1}"})
        for name, value in remote.headers.items():
            request.add_unredirected_header(name, value)  # a token must not follow a redirect to another host
        with urllib.request.urlopen(request, timeout=timeout) as response:
            # A server that knows no ranges sends the whole file, which serves as well if it is not read out.
            if response.status != 206 and done:
                raise ConnectionError("the server no longer answers requests for a range")
            while chunk := response.read(_CHUNK):
                done += len(chunk)
                yield chunk
        if done < end:
            raise ConnectionError(f"the connection was closed after {done} bytes")
