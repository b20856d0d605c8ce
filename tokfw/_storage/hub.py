"""A model on the Hugging Face hub, seen as a folder."""

import contextlib
from pathlib import Path, PurePosixPath

import huggingface_hub
from huggingface_hub import constants, errors

from tokfw._errors import LoadError, warn
from tokfw.files import MAX_BYTES, Folder

# A glob such as *.gguf matches weights, which nobody wants to download for their vocabulary.
_MAX_GLOBBED_BYTES = 64 << 20
_NO_FILE = "there is no such file or folder"
_LOG_IN = "log in with `hf auth login` or set HF_TOKEN"
_NO_MODEL = (
    f"{_NO_FILE}, and the hub has no such model or does not let you see it. "
    f"Check the spelling; for a private or gated model, {_LOG_IN}."
)


class HubFolder(Folder):
    """Downloads each file as it is asked for. If the hub fails from the start, its cache stands in."""

    def __init__(self, repo: str, revision: str | None) -> None:
        try:
            huggingface_hub.hf_hub_url(repo, "")
        except errors.HFValidationError:
            raise LoadError(f'{_NO_FILE}, and a hub id looks like "openai-community/gpt2"') from None
        self._repo, self._revision = repo, revision
        self._snapshot: Path | None = None
        self._failure: Exception | None = None
        self._model_exists = False
        self._weights: list[str] = []

    def find(self, name: str) -> Path | None:
        # The cache gives a path, or a mark for a file that the hub has said it lacks, or None.
        cached = huggingface_hub.try_to_load_from_cache(self._repo, name, revision=self._revision)
        if not self._failure and not (self._snapshot and cached):
            try:
                return self._download(name)
            except LoadError:
                raise
            except Exception as error:  # the kinds differ between releases of the library
                if self._snapshot:  # going on without a side file could change the ids
                    raise self._explained(error) from error
                self._failure = error
        if cached is None and self._snapshot and name == "tokenizer_config.json":
            warn(
                f"the hub is out of reach, and its cache has no {name} for {self._repo}. "
                "Role tokens, added tokens and the chat template may be missing."
            )
        return self._pinned(cached, name) if isinstance(cached, str) else None

    def _download(self, name: str) -> Path | None:
        # Asking first tells the size, and fails at once where a download would retry for half a minute.
        url = huggingface_hub.hf_hub_url(self._repo, name, revision=self._revision)
        try:
            size = huggingface_hub.get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT).size
        except errors.HfHubHTTPError as error:
            if not _is_missing_file(error):
                raise
            if isinstance(error, errors.EntryNotFoundError):
                self._model_exists = True
                with contextlib.suppress(errors.EntryNotFoundError):  # this notes the absence in the cache
                    huggingface_hub.hf_hub_download(self._repo, name, revision=self._revision)
            return None
        if (size or 0) > MAX_BYTES:
            raise LoadError(f"{name} holds more than {MAX_BYTES >> 20} MB, the limit for a tokenizer's file")
        return self._pinned(huggingface_hub.hf_hub_download(self._repo, name, revision=self._revision), name)

    def _pinned(self, path: str, name: str) -> Path:
        """Has all later files come from the commit of this one, which also spares requests."""
        self._snapshot = Path(path).parents[name.count("/")]
        self._revision = self._snapshot.name
        return Path(path)

    def glob(self, pattern: str) -> list[Path]:
        if self._failure:
            return Folder(self._snapshot).glob(pattern) if self._snapshot else self._glob_cache(pattern)
        sizes = self._listing(str(PurePosixPath(pattern).parent))
        names = sorted(name for name in sizes if PurePosixPath(name).match(pattern))
        self._weights += [name for name in names if sizes[name] > _MAX_GLOBBED_BYTES]
        return [path for name in names if name not in self._weights and (path := self.find(name))]

    def _glob_cache(self, pattern: str) -> list[Path]:
        snapshots = Path(constants.HF_HUB_CACHE, f"models--{self._repo.replace('/', '--')}", "snapshots")
        names = {path.name for path in Folder(snapshots).glob(f"*/{pattern}")}
        return [path for name in sorted(names) if (path := self.find(name))]

    def _listing(self, folder: str) -> dict[str, int]:
        try:
            entries = list(
                huggingface_hub.list_repo_tree(self._repo, folder.strip(".") or None, revision=self._revision)
            )
        except Exception as error:
            if 400 <= _status(error) < 429:  # no such folder, or a mirror that serves no listings
                return {}
            raise self._explained(error) from error
        self._model_exists = True
        return {entry.path: entry.size for entry in entries if hasattr(entry, "size")}

    def _explained(self, error: Exception) -> LoadError:
        if isinstance(error, errors.GatedRepoError):
            return LoadError(f"the model is gated. Accept its terms on its page on the hub, and {_LOG_IN}.")
        if isinstance(error, errors.RevisionNotFoundError):
            return LoadError(f"the model has no revision {self._revision!r}. Check the spelling.")
        if _status(error) in (401, 403, 404):
            return LoadError(_NO_MODEL)
        cause = f"{type(error).__name__}: {' '.join(str(error).split()):.200}"
        if self._snapshot:
            return LoadError(f"a download from the hub failed ({cause}). Check the network, and try again.")
        return LoadError(
            f"{_NO_FILE}, the hub is out of reach ({cause}), and its cache has no such model. "
            "Check the network and HF_HUB_OFFLINE, or give the path of a copy."
        )

    def explain_absence(self) -> None:
        """Raises why no tokenizer was found, unless the cause is simply that the model has none."""
        if self._failure:
            raise self._explained(self._failure) from self._failure
        if self._weights:
            raise LoadError(
                f"its tokenizer is inside weights. Download {self._weights[0]} and load that file."
            )
        if not self._model_exists:
            raise LoadError(_NO_MODEL)


def _status(error: Exception) -> int:
    return int(getattr(getattr(error, "response", None), "status_code", 0))


def _is_missing_file(error: Exception) -> bool:
    """The hub says which part of an address is wrong. A mirror may send a bare 404."""
    others = (errors.RepositoryNotFoundError, errors.RevisionNotFoundError)
    return _status(error) == 404 and not isinstance(error, others)
