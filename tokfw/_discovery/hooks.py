"""Everything that a plugin can offer. Hooks run when a tokenizer is loaded or saved, never per text.

An implementation takes only the arguments that it needs.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from tokfw._components import Component, Scanner
    from tokfw.families import Family
    from tokfw.files import Folder

hookimpl = pluggy.HookimplMarker("tokfw")
hookspec = pluggy.HookspecMarker("tokfw")


@hookspec
def tokfw_components() -> "Iterable[type[Component]] | None":
    """The classes of the plugin's components."""


@hookspec(firstresult=True)
def tokfw_scanner(pattern: str) -> "Scanner | None":
    """A scanner with the matches of this Oniguruma pattern, if the plugin knows this very spelling."""


@hookspec
def tokfw_files() -> Mapping[str, int] | None:
    """Names or globs of the files that it reads in a model's folder, each with a rank. The lowest wins."""


@hookspec(firstresult=True)
def tokfw_pick(names: list[str], folder: "Folder") -> str | None:
    """The file to read, when one of the plugin's globs matches several. With no answer, loading fails."""


@hookspec(firstresult=True)
def tokfw_header(name: str, file: IO[bytes]) -> bytes | None:
    """The first bytes of a file on the hub, if the plugin's format keeps the tokenizer in front of weights.

    Only what is read of `file` is downloaded. `tokfw_read` then gets a file that holds just these bytes.
    """


@hookspec(firstresult=True)
def tokfw_read_name(
    name: str, options: dict[str, Any], cache_dir: Path | None, local_files_only: bool
) -> dict[str, Any] | None:
    """The spec of a tokenizer that the plugin knows by name. It is asked after the disk, before the hub."""


@hookspec(firstresult=True)
def tokfw_read(path: Path, head: bytes, options: dict[str, Any], folder: "Folder") -> dict[str, Any] | None:
    """The spec in a file, if `head`, its first bytes, shows the plugin's format.

    The plugin pops the options that it uses, and tokfw refuses any that are left.
    """


@hookspec(firstresult=True)
def tokfw_read_folder(folder: "Folder", path: Path | None, options: dict[str, Any]) -> dict[str, Any] | None:
    """The spec of a whole folder, in the place of what `tokfw_read` gives for `path`, its best file."""


@hookspec
def tokfw_families() -> "Iterable[type[Family]] | None":
    """The plugin's model families: the rules for folders that name one of its tokenizer classes."""


@hookspec(firstresult=True)
def tokfw_parse(text: str) -> dict[str, Any] | None:
    """The spec in a string that `Tokenizer.from_str` was given, if it has the plugin's format."""


@hookspec
def tokfw_amend(spec: dict[str, Any], folder: "Folder") -> None:
    """Adds to a spec what the other files of a model's folder say, when a whole folder is loaded."""


@hookspec
def tokfw_formats() -> Mapping[str, str] | None:
    """The formats that it writes, each with its files' suffix. Of two with one suffix, the first is usual."""


@hookspec(firstresult=True)
def tokfw_has_weights(head: bytes) -> bool | None:
    """True if a file that starts so holds weights beside its tokenizer. Saving never replaces such a file."""


@hookspec
def tokfw_standardize(spec: dict[str, Any], format: str) -> dict[str, Any] | None:
    """A copy of a spec about to be written, with standard components in the place of the plugin's own."""


@hookspec(firstresult=True)
def tokfw_write(spec: dict[str, Any], format: str) -> bytes | None:
    """The content of a file that holds the spec, if the plugin writes this format."""


@hookspec
def tokfw_write_folder(spec: dict[str, Any], format: str) -> Mapping[str, bytes] | None:
    """Each file's name and content, when a tokenizer is saved to a folder in the plugin's format."""
