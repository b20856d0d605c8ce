"""Reads documents from users' files, for every command that takes a corpus.

| Step | Module | Gives |
|---|---|---|
| `find` | `_finding`, over `_stores` and `_strays` | the files behind paths, folders, globs and URLs |
| `examine` | `_files` | each file's format, compression and encoding |
| `divide` | `_reading` | pieces of a file, which workers can read apart |
| `blocks` | `_reading`, and a module for each format | a piece's documents, and its bad input |

`documents` does all of that for a caller who wants only the texts.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokfw._documents._finding import Inputs


def documents(
    inputs: "Inputs", *, field: str = "text", encoding: str | None = None, lines: bool = False
) -> Iterator[str]:
    """The texts in files, folders, globs and URLs. Bad input is an InputError.

    A plain text file is one document, or with `lines` one for each line that is not blank.
    """
    # Every command imports this package for `_text`, and most need no reader.
    from tokfw._documents._batches import Field
    from tokfw._documents._reading import batches, examined

    with examined(inputs, Field(field), encoding, lines) as files:
        for file in files:
            for batch in batches(file, Field(field)):
                yield from batch.texts
