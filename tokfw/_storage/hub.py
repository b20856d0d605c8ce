"""A model on the Hugging Face hub, seen as a folder.

One request tells the model's commit and the names of its files. A commit never changes, so a file that the
cache has, or that the listing lacks, needs no request at all.

Files go into the cache of huggingface_hub, where its own tools and transformers find them. Beside those,
in `models--OWNER--NAME/tokfw/COMMIT`, tokfw keeps the listing and the headers that it took from weights.
"""

import contextlib
import io
import json
import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import huggingface_hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from tokfw._discovery.registry import registry
from tokfw._errors import InputError, LoadError, TokfwError, warn
from tokfw._storage.assets import MAX_ASSET_BYTES, stays_inside
from tokfw._storage.ranges import RangeReader, Remote
from tokfw._storage.saving import write_whole
from tokfw.files import MAX_BYTES, Folder

_T = TypeVar("_T")
_Listing = set[str] | None
"""The path of each file in a model, or None if they are not known."""

_COMMIT = "[0-9a-f]{40}"
_NO_FILE = "there is no such file or folder"
_LOG_IN = "log in with `hf auth login`, set HF_TOKEN or pass token="
_NO_MODEL = (
    f"{_NO_FILE}, and the hub has no such model or does not let you see it. "
    f"Check the spelling; for a private or gated model, {_LOG_IN}."
)


class _HubFailure(Exception):
    """A request failed, and `__cause__` says how. It is no `LoadError`, so that plugins let it pass."""


@contextlib.contextmanager
def _requests() -> Iterator[None]:
    try:
        yield
    except (TokfwError, _HubFailure):
        raise
    except Exception as error:  # the kinds differ between releases of huggingface_hub
        raise _HubFailure from error


class Repository:
    """A revision of a model: on the hub, and in the cache."""

    def __init__(self, repo: str, revision: str | None, token: str | bool | None, cache: Path | None) -> None:
        try:
            huggingface_hub.hf_hub_url(repo, "")
        except errors.HFValidationError:
            raise LoadError(f'{_NO_FILE}, and a hub id looks like "openai-community/gpt2"') from None
        self.repo, self.revision, self.token = repo, revision or "main", token
        self.cache = cache or Path(constants.HF_HUB_CACHE)
        self.storage = self.cache / f"models--{repo.replace('/', '--')}"

    def read(self, read: Callable[[Folder], _T], subfolder: str, local_files_only: bool) -> _T:
        """What `read` makes of the model's folder. If a request fails, it starts again on the cache."""
        cached = self._cached_commit()
        if local_files_only:
            if cached is None:
                raise LoadError(f"{_NO_FILE}, and the hub's cache has no such model. Drop local_files_only.")
            return read(_CachedFolder(self, cached, self._cached_listing(cached), subfolder))
        folder = None
        try:
            folder = _OnlineFolder(self, *self._ask_hub(), subfolder)
            result = read(folder)
        except LoadError:
            if folder and not folder.exists:  # a mirror has answered 404 to every name
                raise LoadError(_NO_MODEL) from None
            raise
        except _HubFailure as failure:
            cause = failure.__cause__
            error = self._explained(cause, has_answered=folder is not None and folder.exists)
            if cached is None:
                raise error from cause
            try:
                result = read(_CachedFolder(self, cached, self._cached_listing(cached), subfolder))
            except LoadError as fault:
                raise LoadError(f"{error} The cache cannot stand in: {fault}") from cause
            if folder and folder.exists:  # so the hub has a file that the cache lacks
                warn(f"{self.repo}: {error} What the cache has of the commit {cached[:8]} stands in.")
            return result
        folder.remember()
        return result

    def _ask_hub(self) -> tuple[str, _Listing]:
        """The commit that the revision names now, and its files."""
        with _requests():
            try:
                info = huggingface_hub.model_info(
                    self.repo, revision=self.revision, token=self.token, timeout=constants.HF_HUB_ETAG_TIMEOUT
                )
            except errors.HfHubHTTPError as error:
                if _is_bare(error, 403, 404, 405):  # a mirror that serves only files: each name must be tried
                    return self.revision, None
                raise
            commit, files = _checked(info.sha), [file.rfilename for file in info.siblings or ()]
            if not files:  # that answer need not list them
                tree = huggingface_hub.list_repo_tree(
                    self.repo, recursive=True, revision=commit, token=self.token
                )
                files = [entry.path for entry in tree if hasattr(entry, "size")]
            return commit, set(filter(stays_inside, files))

    def _cached_listing(self, commit: str) -> _Listing:
        with contextlib.suppress(OSError, ValueError, TypeError):
            names = json.loads((self.storage / "tokfw" / commit / "files.json").read_bytes())
            return set(filter(stays_inside, map(str, names)))
        return None

    def _cached_commit(self) -> str | None:
        commit = self.revision
        with contextlib.suppress(OSError, ValueError):
            commit = (self.storage / "refs" / self.revision).read_text(encoding="ascii").strip()
        is_cached = re.fullmatch(_COMMIT, commit) and os.path.isdir(self.storage / "snapshots" / commit)
        return commit if is_cached else None

    def _explained(self, error: BaseException | None, has_answered: bool) -> LoadError:
        if isinstance(error, errors.GatedRepoError):
            return LoadError(f"the model is gated. Accept its terms on its page on the hub, and {_LOG_IN}.")
        if isinstance(error, errors.RevisionNotFoundError):
            return LoadError(f"the model has no revision {self.revision!r}. Check the spelling.")
        cause = f"{type(error).__name__}: {' '.join(str(error).split()):.200}"
        if _status(error) in (401, 403) or (_status(error) == 404 and not has_answered):
            return LoadError(_NO_MODEL)
        if has_answered:
            return LoadError(f"a download from the hub failed ({cause}). Check the network, and try again.")
        return LoadError(
            f"{_NO_FILE}, and the hub is out of reach ({cause}). "
            "Check the network and HF_HUB_OFFLINE, or give the path of a copy."
        )


class _CachedFolder(Folder):
    """What the cache has of one commit, or of a subfolder in it."""

    def __init__(self, model: Repository, commit: str, listing: _Listing, subfolder: str) -> None:
        self.model, self.commit, self._listing = model, commit, listing
        self._prefix = f"{subfolder}/" if subfolder else ""

    @property
    def _snapshot(self) -> Path:
        return self.model.storage / "snapshots" / self.commit

    @property
    def _notes(self) -> Path:
        return self.model.storage / "tokfw" / self.commit

    def find(self, name: str) -> Path | None:
        file = self._prefix + name
        if not stays_inside(file) or (self._listing is not None and file not in self._listing):
            return None
        for path in (self._snapshot / file, self._notes / "headers" / file):
            if os.path.isfile(path):
                return path
        return self._fetch(file, MAX_BYTES)

    def _fetch(self, file: str, limit: int) -> Path | None:
        """Gets a file that the cache lacks."""
        if self._listing is not None:  # going on without a side file could change the ids
            raise LoadError(f"the hub's cache lacks {file}. Load it once with the hub in reach.")
        return None

    def _all_names(self) -> list[str]:
        files = self._listing
        if files is None:
            paths = (path for path in self._snapshot.rglob("*") if path.is_file())
            files = {path.relative_to(self._snapshot).as_posix() for path in paths}
        return sorted(file.removeprefix(self._prefix) for file in files if file.startswith(self._prefix))

    def names(self, pattern: str) -> list[str]:
        def matches(name: str) -> bool:  # part by part, as "*" must not match a slash
            parts, globs = name.split("/"), pattern.split("/")
            return len(parts) == len(globs) and all(map(fnmatchcase, parts, globs))

        return [name for name in self._all_names() if matches(name) and "/." not in f"/{name}"]

    def may_hide(self, name: str) -> bool:
        known_absent = self.model.storage / ".no_exist" / self.commit / self._prefix / name
        return self._listing is None and not os.path.exists(known_absent) and not self.find(name)

    def _complete(self, name: str) -> Path:
        inside = [other for other in self._all_names() if other.startswith(f"{name}/")]
        for file in (self._prefix + other for other in inside or [name]):
            if not os.path.isfile(self._snapshot / file) and (self._listing is None or file in self._listing):
                self._fetch(file, MAX_ASSET_BYTES)
        return self._snapshot / self._prefix / name


class _OnlineFolder(_CachedFolder):
    """The commit that the revision names now. Each file is downloaded as it is asked for."""

    @property
    def exists(self) -> bool:
        """Whether the hub has named the commit. A mirror that has no listings does so with its first file."""
        return bool(re.fullmatch(_COMMIT, self.commit))

    def _fetch(self, file: str, limit: int) -> Path | None:
        with _requests():
            try:
                return self._fetch_header(file) or self._download(file, limit)
            except errors.HfHubHTTPError as error:
                if self._listing is None and _is_bare(error, 404):
                    return None
                raise

    def _locate(self, file: str) -> Remote:
        """Asking first tells the size, and fails at once where a download would retry for half a minute."""
        url = huggingface_hub.hf_hub_url(self.model.repo, file, revision=self.commit)
        found = huggingface_hub.get_hf_file_metadata(
            url, token=self.model.token, timeout=constants.HF_HUB_ETAG_TIMEOUT
        )
        if not self.exists:
            self.commit = _checked(found.commit_hash)
        is_on_hub = urlsplit(found.location)[:2] == urlsplit(url)[:2]
        if urlsplit(found.location).scheme not in ("http", "https"):
            raise ValueError(f"the hub sends {file} to an address that is not HTTP")
        return Remote(found.location, found.size or 0, build_hf_headers(token=is_on_hub and self.model.token))

    def _download(self, file: str, limit: int) -> Path:
        if self._locate(file).size > limit:
            raise LoadError(f"{file} holds more than {limit >> 20} MB, the limit for a tokenizer's file")
        model = self.model
        huggingface_hub.hf_hub_download(
            model.repo, file, revision=self.commit, token=model.token, cache_dir=model.cache
        )
        return self._snapshot / file

    def _fetch_header(self, file: str) -> Path | None:
        """Keeps the start of a file of weights, if a plugin says that the tokenizer lies there."""
        with io.BufferedReader(
            RangeReader(lambda: self._locate(file), constants.HF_HUB_DOWNLOAD_TIMEOUT)
        ) as start:
            header = registry().hook.tokfw_header(name=file, file=start)
        if header is None:
            return None
        self._snapshot.mkdir(parents=True, exist_ok=True)  # without it, `hf cache` calls the folder corrupt
        return _store(self._notes / "headers" / file, header)

    def names(self, pattern: str) -> list[str]:
        return super().names(pattern) if self.exists else []

    def may_hide(self, name: str) -> bool:
        return False

    def remember(self) -> None:
        """Makes this commit the one that stands in later. Its files are all in the cache by now."""
        with contextlib.suppress(OSError, InputError):  # a cache may be read-only
            if self._listing is not None:
                _store(self._notes / "files.json", json.dumps(sorted(self._listing)).encode())
            if self.commit != self.model.revision:
                _store(self.model.storage / "refs" / self.model.revision, self.commit.encode())


def _checked(commit: str | None) -> str:
    if not (commit and re.fullmatch(_COMMIT, commit)):
        raise ValueError("the answer names no commit, so it does not come from a hub")
    return commit


def _store(path: Path, content: bytes) -> Path:
    if not (os.path.isfile(path) and path.read_bytes() == content):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content)
    return path


def _status(error: BaseException | None) -> int:
    return int(getattr(getattr(error, "response", None), "status_code", 0))


def _is_bare(error: Exception, *statuses: int) -> bool:
    """Whether it has such a status, and neither the model nor the revision is said to be the cause."""
    others = (errors.RepositoryNotFoundError, errors.RevisionNotFoundError)
    return _status(error) in statuses and not isinstance(error, others)
