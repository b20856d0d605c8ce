"""Everything that a plugin can offer. Hooks run when a tokenizer is loaded or saved, never per text.

An implementation takes only the arguments that it needs.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
def tokfw_standardize(spec: dict[str, Any], format: str) -> dict[str, Any] | None:
    """A copy of a spec about to be written, with standard components in the place of the plugin's own."""


@hookspec(firstresult=True)
def tokfw_write(spec: dict[str, Any], format: str) -> bytes | None:
    """The content of a file that holds the spec, if the plugin writes this format."""


@hookspec
def tokfw_write_folder(spec: dict[str, Any], format: str) -> Mapping[str, bytes] | None:
    """Each file's name and content, when a tokenizer is saved to a folder in the plugin's format."""
