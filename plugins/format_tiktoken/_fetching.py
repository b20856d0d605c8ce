"""Gets the rank file of one of tiktoken's names, through the cache folder that tiktoken itself uses."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

from tokfw import LoadError
from tokfw.specs import warn

_ADDRESS = "https://openaipublic.blob.core.windows.net/encodings/{}.tiktoken"
_TIMEOUT_SECONDS = 30
_MAX_BYTES = 16 << 20  # the largest of the files has 3.6 MB


def rank_file(file: str, sha256: str, cache_dir: Path | None, local_files_only: bool) -> bytes:
    """The content of a file such as "cl100k_base", which is checked against its hash."""
    url = _ADDRESS.format(file)
    folders = [folder for folder in (cache_dir, _tiktokens_folder()) if folder]
    paths = [folder / hashlib.sha1(url.encode(), usedforsecurity=False).hexdigest() for folder in folders]
    state = "is not in tiktoken's cache"
    for path in paths:
        with contextlib.suppress(OSError), open(path, "rb") as cached:
            content = cached.read(_MAX_BYTES)
            if hashlib.sha256(content).hexdigest() == sha256:
                return content
            state = f"in tiktoken's cache, {path}, has the wrong hash"
    cure = f"Get {url}, and load that file" + (f" or save it as {paths[0]}." if paths else ".")
    if local_files_only:
        raise LoadError(f"its rank file {state}, and local_files_only is set. {cure}")
    content = _download(url, state, cure)
    if hashlib.sha256(content).hexdigest() != sha256:
        raise LoadError(f"its rank file {state}, and what was downloaded has the wrong hash. {cure}")
    if paths:
        _store(paths[0], content)
    return content


def _tiktokens_folder() -> Path | None:
    """An empty variable turns the cache off."""
    default = os.path.join(tempfile.gettempdir(), "data-gym-cache")
    folder = os.environ.get("TIKTOKEN_CACHE_DIR", os.environ.get("DATA_GYM_CACHE_DIR", default))
    return Path(folder) if folder else None


def _download(url: str, state: str, cure: str) -> bytes:
    import http.client
    import urllib.request

    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            return bytes(response.read(_MAX_BYTES))
    except (OSError, http.client.HTTPException) as error:
        raise LoadError(f"its rank file {state}, and the download failed ({error}). {cure}") from error


def _store(path: Path, content: bytes) -> None:
    """Other processes may be reading the cache, so the file appears there in one step."""
    partial = path.with_name(f"{path.name}.{os.urandom(8).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        warn(
            f"{path} cannot be written ({error.strerror}), so each load downloads it. Set TIKTOKEN_CACHE_DIR."
        )
