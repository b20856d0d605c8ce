"""Tells what a file holds, and hands it to the right reader."""

import json
import math
from operator import itemgetter
from pathlib import Path
from typing import Any

from tokfw import LoadError, files
from tokfw.specs import Spec
from tokfw_plugins.format_json import _parsing, _read_v1
from tokfw_plugins.format_json._requests import Wanted, wanted
from tokfw_plugins.format_json._shapes import ROLES, marks_each_segment, unk_of

_TOK_001 = "TOK-001: a tokenizer.json is UTF-8 JSON that holds an object"
# Each file that is taken for a tokenizer by mistake, with keys that give it away.
_MISTAKES = {
    "a tokenizer_config.json": (
        "tokenizer_class",
        "model_max_length",
        "added_tokens_decoder",
        "do_lower_case",
    ),
    "a model's config.json": ("architectures", "model_type", "transformers_version"),
    "an index of model weights": ("weight_map",),
    "a side file of a tokenizer": (*ROLES, "chat_template", "additional_special_tokens"),
}
_LOAD_THE_FOLDER = "Load the folder that holds it, or the tokenizer.json there."


def read_file(path: Path, head: bytes, folder: files.Folder, options: dict[str, Any]) -> Spec | None:
    if wanted(options) is Wanted.NOTHING:
        return {}
    if not head.lstrip().startswith(b"{"):
        from tokfw_plugins.format_json import _vocab_files

        if kind := _vocab_files.kind_of_text_file(path, head):
            return _vocab_files.read(path, kind, folder, options)
        if not _may_be_json(path, head):
            return None
    try:
        document = _parsing.parse(files.read_text(path), path.name)
    except LoadError as error:
        raise LoadError(f"{error} ({_TOK_001})") from error
    if not _is_vocabulary(document):
        return _read_document(document)
    if path.name == "added_tokens.json":
        raise LoadError(f"this lists added tokens, and is no tokenizer. {_LOAD_THE_FOLDER}")
    from tokfw_plugins.format_json import _vocab_files

    return _vocab_files.read(path, "vocab.json", folder, options)


def read_text(text: str) -> Spec:
    try:
        document = _parsing.parse(text.removeprefix("\ufeff"), "the text")
    except LoadError as error:
        raise LoadError(f"{error} ({_TOK_001})") from error
    return _read_document(document)


def _may_be_json(path: Path, head: bytes) -> bool:
    if head.lstrip().startswith((b"<", b"version ")) or b"\0" in head:
        return False  # the core tells what a failed download, an archive or a file of weights is
    return ".json" in path.name.lower() or head.lstrip().startswith(b"[")


def _is_vocabulary(document: Any) -> bool:
    if not isinstance(document, dict) or list(document) == ["model_max_length"]:  # GPT-2's whole config
        return False
    return set(map(type, document.values())) == {int}


def _read_document(document: Any) -> Spec:
    if not isinstance(document, dict):
        raise LoadError(f"the JSON holds {json.dumps(document)[:40]} ({_TOK_001})")
    if not isinstance(document.get("model"), dict):
        for kind, keys in _MISTAKES.items():
            if any(key in document for key in keys):
                raise LoadError(f"this is {kind}, and no tokenizer. {_LOAD_THE_FOLDER}")
    version = document.get("version", "1.0")
    if version not in ("1.0", "2.0"):
        raise LoadError(
            f'version must be "1.0" or "2.0", not {version!r:.40} (TOK-002: no other is guessed at)'
        )
    if "model" not in document:
        rule = " (TOK-002: version 2.0 requires it)" * (version == "2.0")
        raise LoadError(f'this JSON is no tokenizer.json: it lacks the key "model"{rule}')
    _check_values(document)
    spec = _read_v1.read(document) if version == "1.0" else _read_v2(document)
    return {"unk_token": unk_of(spec["model"]), "strip_segment_space": marks_each_segment(spec)} | spec


def _read_v2(document: Spec) -> Spec:
    from tokfw_plugins.format_json import _read_v2

    return _read_v2.read(document)


def _check_values(document: Spec) -> None:
    """Refuses what Python's parser lets through though it is no JSON text: NaN, and lone surrogates."""
    model = document["model"] if isinstance(document["model"], dict) else {}
    vocab = model.get("vocab")
    # The long tables are checked in bulk. Merges need no check, as they must be made of known tokens.
    rest = document | {"model": {key: model[key] for key in model.keys() - {"vocab", "merges"}}}
    try:
        json.dumps(rest, ensure_ascii=False, allow_nan=False).encode()
        if isinstance(vocab, dict):
            "".join(vocab).encode()
        elif isinstance(vocab, list):
            "".join(map(itemgetter(0), vocab)).encode()
            if model.get("type", "Unigram") == "Unigram" and not all(
                map(math.isfinite, map(itemgetter(1), vocab))
            ):
                raise ValueError
    except UnicodeEncodeError as error:
        raise LoadError(
            f"a string holds the lone surrogate {error.object[error.start]!r} ({_TOK_001})"
        ) from None
    except (ValueError, OverflowError):
        raise LoadError(f"a number is NaN or out of range ({_TOK_001})") from None
    except (TypeError, LookupError):
        pass  # the core names the entry that has the wrong shape
