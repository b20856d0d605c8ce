"""GPT-2's vocab.json with merges.txt, and BERT's vocab.txt.

These files hold a model and nothing else. The other stages come from the family of their folder.
"""

import re
from pathlib import Path
from typing import Any

from tokfw import LoadError, files, specs
from tokfw.specs import Spec
from tokfw.text import WHITE_SPACE
from tokfw_plugins.format_json import _config, _folders
from tokfw_plugins.format_json._read_v1 import without_version_lines
from tokfw_plugins.format_json._requests import Wanted, wanted
from tokfw_plugins.format_json._shapes import as_object

# Each vocabulary's name, and the name of its merges.
_PAIRS = (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe"))
_MAX_SPARE_IDS = 1024  # models round the size of their embeddings up


def kind_of_text_file(path: Path, head: bytes) -> str | None:
    """The usual name of a file with this content, if it is a list of merges or of tokens."""
    if head.startswith(b"#version") or "merges.txt" in path.name:
        return "merges.txt"
    if "vocab.txt" in path.name or re.search(rb"(?m)^\[(PAD|UNK)\]\r?$", head):
        return "vocab.txt"
    return None


def read(path: Path, kind: str, folder: files.Folder, options: dict[str, Any]) -> Spec | None:
    """For a family, the model in the file. For a user who names the file, the whole tokenizer."""
    if wanted(options) is Wanted.TOKENIZER:
        return _folders.read(folder, path, options, kind)
    if kind == "vocab.txt":
        return _read_wordpiece(path, folder)
    if kind == "merges.txt":
        return _read_bpe(_partner(path, folder, [pair[::-1] for pair in _PAIRS]), path, folder)
    return _read_bpe(path, _partner(path, folder, list(_PAIRS)), folder)


def _partner(path: Path, folder: files.Folder, pairs: list[tuple[str, ...]]) -> Path:
    """The other file of a BPE vocabulary: "gpt2-merges.txt" for "gpt2-vocab.json"."""
    names = [path.name.replace(own, other) for own, other in pairs if own in path.name] or [pairs[0][1]]
    partner = folder.find(names[0])
    if partner is None:
        raise LoadError(f"this is half of a BPE vocabulary. Put its {names[0]} in the same folder.")
    return partner


def _read_bpe(vocab_path: Path, merges_path: Path, folder: files.Folder) -> Spec:
    vocab = as_object(files.read_json(vocab_path), vocab_path.name)
    for token, id_ in vocab.items():
        if type(id_) is not int:
            raise LoadError(
                f"{vocab_path.name} must give each token an id, but {token!r:.60} has {id_!r:.60}"
            )
    merges = without_version_lines([line.rstrip(" ") for line in files.read_lines(merges_path)])
    _check_complete(vocab.keys() - _listed(folder), vocab, merges, merges_path.name)
    return {"model": {"type": "BPE", "vocab": vocab, "merges": merges}, "format": "vocab.json and merges.txt"}


def _listed(folder: files.Folder) -> set[str]:
    return {token["content"] for token in _config.listed_tokens(_config.read_config(folder), folder)}


def _check_complete(ordinary: set[str], vocab: Spec, merges: list[str], name: str) -> None:
    """Nothing marks the end of a merges.txt, but each lost line leaves a token that no merge makes."""
    unmade = ordinary - {merge.replace(" ", "") for merge in merges}
    lost = [t for t in unmade if any(t[:i] in vocab and t[i:] in vocab for i in range(1, min(len(t), 256)))]
    if not lost:
        return
    message = f"{name} may be cut off: no merge makes {min(lost)!r:.60} and {len(lost) - 1} more tokens."
    if len(lost) > max(16, len(vocab) // 100):
        raise LoadError(f"{message} Get the file again.")
    specs.warn(message)


def _read_wordpiece(path: Path, folder: files.Folder) -> Spec:
    vocab = {line.rstrip(WHITE_SPACE): id_ for id_, line in enumerate(files.read_lines(path))}
    size = _config.read_model_config(folder).get("vocab_size")
    if type(size) is int and size > len(vocab) + len(_listed(folder)) + _MAX_SPARE_IDS:
        specs.warn(
            f"{path.name} may be cut off: it has {len(vocab)} tokens, and config.json's vocab_size is {size}."
        )
    options = {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    return {"model": {"type": "WordPiece", "vocab": vocab, **options}, "format": "vocab.txt"}
