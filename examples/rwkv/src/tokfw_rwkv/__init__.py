"""RWKV's "world" tokenizer: longest match over bytes, and a reader for its vocabulary file."""

from pathlib import Path
from typing import Any

import tokfw
from tokfw.files import read_text
from tokfw_rwkv._model import RWKV
from tokfw_rwkv._vocabulary import is_vocabulary, read_vocabulary

__all__ = ["RWKV"]


@tokfw.hookimpl
def tokfw_components() -> list[type[tokfw.Model]]:
    return [RWKV]


@tokfw.hookimpl
def tokfw_files() -> dict[str, int]:
    return {"rwkv_vocab*.txt": 10}


@tokfw.hookimpl
def tokfw_read(path: Path, head: bytes) -> dict[str, Any] | None:
    if not is_vocabulary(head):
        return None
    return {
        "format": "RWKV vocabulary",
        # The text is not cut into words. This only spells its bytes in the byte alphabet.
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
        "model": {"type": "RWKV", "vocab": read_vocabulary(read_text(path))},
        "decoder": {"type": "ByteLevel"},
    }
