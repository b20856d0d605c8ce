"""Tells what a JSON file holds, and hands it to the reader of its version."""

import json
import math
import re
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

from tokfw import LoadError, files
from tokfw_plugins.format_json import _read_v1
from tokfw_plugins.format_json._scores import read_decimal
from tokfw_plugins.format_json._specs import Json, marks_each_segment, unk_of

_TOK_001 = "TOK-001: a tokenizer.json is UTF-8 JSON that holds an object"


def read_file(path: Path, head: bytes) -> Json | None:
    if not head.lstrip().startswith(b"{") and ".json" not in path.name.lower():
        return None
    try:
        document = files.read_json(path, read_decimal)
    except LoadError as error:
        raise LoadError(f"{error} ({_TOK_001})") from error
    return _read_document(document)


def read_text(text: str) -> Json:
    try:
        document = json.loads(text.removeprefix("\ufeff"), parse_float=read_decimal)
    except (ValueError, RecursionError) as error:
        raise LoadError(f"the text is not valid JSON: {error} ({_TOK_001})") from error
    return _read_document(document)


def _read_document(document: Any) -> Json:
    version = document.get("version", "1.0")
    spec = _read_v1.read(document)
    spec["unk_token"] = unk_of(spec["model"])
    spec["strip_segment_space"] = marks_each_segment(spec)
    return spec | {"format": f"tokenizer.json {version}"}
