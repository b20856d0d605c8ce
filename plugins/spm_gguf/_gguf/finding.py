"""Finds the file that holds the tokenizer, among the GGUF files that lie together."""

import re
from pathlib import Path
from typing import Any

from tokfw import LoadError
from tokfw.files import Folder
from tokfw_plugins.spm_gguf._gguf.container import read_header
from tokfw_plugins.spm_gguf._gguf.keys import holds_tokenizer

# llama.cpp names the parts of a model NAME-00001-of-00003.gguf and so on. Only the first has the keys.
_PART = re.compile(r"-(\d{5})(-of-\d{5}\.gguf)\Z")
_QUANTIZATION = re.compile(
    r"(?i)(?<![a-z0-9])([it]?q\d(_[a-z0-9]{1,3})*|(b|mx|nv)?fp?(4|8|16|32)(_moe)?|ud|i1)(?![a-z0-9])"
)
# A model, its projectors, a draft model and an importance matrix make a few. More are a collection.
_MAX_MODELS = 8


def first_part(path: Path, folder: Folder) -> Path | None:
    """The first part of the model of which this file is a later part, if it is one."""
    name = _PART.sub(r"-00001\2", path.name)
    if name == path.name:
        return None
    for pattern in (name, f"*/{name}"):
        if found := folder.glob(pattern.replace("[", "[[]")):
            return found[0]
    raise LoadError(f"this is a later part of a model, and the tokenizer is in the first. Get {name}.")


def pick(names: list[str], folder: Folder) -> str | None:
    """A file with the tokenizer of all these, or None if they hold different ones.

    Files whose names differ only in their quantization are one model, of which one file is read.
    """
    models: dict[str, list[str]] = {}
    for name in names:
        if (part := _PART.search(name)) is None or int(part[1]) == 1:
            stem = _QUANTIZATION.sub("", _PART.sub(".gguf", name))
            models.setdefault(re.sub("[-_./]+", "-", stem).strip("-").lower(), []).append(name)
    if len(models) > _MAX_MODELS:
        return None
    picked, picked_keys = names[0], None
    for files in models.values():
        name, keys = _first_readable(files, folder)
        if holds_tokenizer(keys) and picked_keys is None:
            picked, picked_keys = name, keys
        elif holds_tokenizer(keys) and keys != picked_keys:
            return None
    return picked  # If none holds a tokenizer, reading the first one will say why.


def _first_readable(names: list[str], folder: Folder) -> tuple[str, dict[str, Any]]:
    """A name, and its file's keys about the tokenizer. In a clone, most files are Git LFS pointers."""
    for name in names:
        path = folder.find(name)
        try:
            metadata = read_header(path).metadata if path else {}
        except LoadError:
            continue
        return name, {key: value for key, value in metadata.items() if key.startswith("tokenizer.")}
    return names[0], {}
