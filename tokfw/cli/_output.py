"""Where a command that works for a long time saves its result."""

import os

from tokfw._errors import InputError
from tokfw._storage.loading import as_path
from tokfw._storage.saving import formats, means_folder
from tokfw._tokenizer import Tokenizer


def check_writable(output: str, allows_folder: bool = True) -> None:
    """Finds the usual mistakes before the work, not after it."""
    path = as_path(output, "the output").absolute()
    if means_folder(output) and not allows_folder:
        raise InputError(f"cannot write {output!r}: it is a folder, and a file's name is needed")
    folder = next(filter(os.path.exists, [path, *path.parents])) if means_folder(output) else path.parent
    if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {output!r}: {folder} is not a folder that can be written to")


def save(tok: Tokenizer, output: str) -> None:
    """Saves in the format that the file's suffix names. If that fails, the work is kept as JSON."""
    suffix = "" if means_folder(output) else os.path.splitext(output)[1].lower()
    named = [name for name, its_suffix in formats().items() if suffix == its_suffix != ".json"]
    try:
        tok.save(output, named[0] if named else "json")
    except InputError as error:
        rescue = f"{output}.json"
        if not named or os.path.lexists(rescue):
            raise
        tok.save(rescue)
        raise InputError(f"{error} The result is saved in {rescue}.") from None
