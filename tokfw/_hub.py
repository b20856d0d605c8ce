"""A model on the Hugging Face hub, seen as a folder."""

from pathlib import Path, PurePosixPath

import huggingface_hub
from huggingface_hub import errors

from tokfw._errors import LoadError
from tokfw.files import Folder

# A glob such as *.gguf matches weights, which nobody wants to download for their vocabulary.
_MAX_GLOBBED_BYTES = 64 << 20


class HubFolder(Folder):
    """Downloads each file as it is asked for. Where the hub is out of reach, the cache stands in."""

    def __init__(self, repo: str, revision: str | None) -> None:
        self._repo, self._revision = repo, revision
        self._snapshot: Path | None = None
        self._offline: Exception | None = None
        self._too_large: list[str] = []

    def find(self, name: str) -> Path | None:
        try:
            path = Path(
                huggingface_hub.hf_hub_download(
                    self._repo, name, revision=self._revision, local_files_only=self._offline is not None
                )
            )
        except errors.LocalEntryNotFoundError as error:
            self._offline = self._offline or error
            return None
        except errors.EntryNotFoundError:
            return None
        except Exception as error:
            raise self._explained(error) from error
        if self._snapshot is None:  # all the files come from one commit, which also spares requests
            self._snapshot = path.parents[name.count("/")]
            self._revision = self._snapshot.name
        return path

    def glob(self, pattern: str) -> list[Path]:
        found = []
        for name, size in sorted(self._listing(str(PurePosixPath(pattern).parent)).items()):
            if not PurePosixPath(name).match(pattern):
                continue
            if size > _MAX_GLOBBED_BYTES:
                self._too_large.append(name)
            elif path := self.find(name):
                found.append(path)
        return found or (Folder(self._snapshot).glob(pattern) if self._snapshot else [])

    def _listing(self, folder: str) -> dict[str, int]:
        if self._offline:
            return {}
        try:
            entries = huggingface_hub.list_repo_tree(
                self._repo, folder.strip(".") or None, revision=self._revision
            )
            return {entry.path: entry.size for entry in entries if hasattr(entry, "size")}
        except Exception:  # no such folder, or a mirror that serves files but no listings
            return {}

    def _explained(self, error: Exception) -> LoadError:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if isinstance(error, errors.GatedRepoError):
            return LoadError(
                "the model is gated. Accept its terms on its page, and log in with `hf auth login`."
            )
        if isinstance(error, errors.RevisionNotFoundError):
            return LoadError(f"the model has no revision {self._revision!r}")
        if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError) or status in (
            401,
            403,
            404,
        ):
            return LoadError(
                "there is no such file or folder, and the hub has no such model or does not let you see it. "
                "Check the spelling; for a private or gated model, log in with `hf auth login`."
            )
        return LoadError(f"the download from the hub failed ({type(error).__name__}: {error}). Try again.")

    def why_empty(self) -> LoadError | None:
        """Why no tokenizer was found, if the cause is not simply that the model has none."""
        if self._offline:
            cause = self._offline.__cause__
            if isinstance(cause, Exception) and getattr(cause, "response", None) is not None:
                return self._explained(cause)
            return LoadError(
                "there is no such file or folder, the hub is out of reach, and its cache has no such model. "
                "Check the network and HF_HUB_OFFLINE, or give the path of a copy."
            )
        if self._too_large:
            return LoadError(
                f"its tokenizer is inside weights. Download {self._too_large[0]} and load that file."
            )
        return None
