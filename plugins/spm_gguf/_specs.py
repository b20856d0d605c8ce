"""Parts of a spec that both the reader and the writer of GGUF spell."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from tokfw import TokfwWarning

Json = dict[str, Any]

_MEMBERS = {"normalizer": "normalizers", "pre_tokenizer": "pretokenizers", "decoder": "decoders"}


def warn(message: str) -> None:
    warnings.warn(message, TokfwWarning, stacklevel=2)


def sequence(slot: str, stages: Sequence[Json]) -> Json | None:
    return {"type": "Sequence", _MEMBERS[slot]: list(stages)} if len(stages) > 1 else next(iter(stages), None)


def stages_of(spec: Json, slot: str) -> Iterator[Json]:
    """The components in a slot, with sequences taken apart."""
    stage = spec.get(slot)
    if stage and stage["type"] == "Sequence":
        for member in stage[_MEMBERS[slot]]:
            yield from stages_of({slot: member}, slot)
    elif stage:
        yield stage


def replace(kind: str, pattern: str, content: str) -> Json:
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


def split(pattern: str) -> Json:
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}


def added_token(id_: int, content: str, **flags: bool) -> Json:
    off = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
    return {"id": id_, "content": content, **off, **flags}


PREFIX = {"type": "Prepend", "prepend": "▁"}
MARK_SPACES = replace("String", " ", "▁")
# llama.cpp's `t5` puts a space before every word if it removes extra ones, and none in a text of spaces.
T5_ONE_SPACE_A_WORD = [
    {"type": "Prepend", "prepend": " "},
    replace("Regex", " {2,}", " "),
    replace("Regex", r" \z", ""),
]
T5_PREFIX = replace("Regex", r"\A(?= *[^ ])", " ")
