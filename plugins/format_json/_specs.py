"""Questions about a spec that the readers and the writers share."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from tokfw import LoadError, TokfwWarning

Json = dict[str, Any]

ROLES = ("bos_token", "eos_token", "pad_token", "unk_token")
MEMBERS = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}
"""The slots that can hold a Sequence, each with the field that lists its members."""

# Both match at the start of a text and nowhere else. LLM-jp's files have the first.
START_OF_TEXT = (r"(?<!\n)^", r"\A")


def warn(message: str) -> None:
    warnings.warn(message, TokfwWarning, stacklevel=2)


def as_object(value: Any, where: str) -> Json:
    if not isinstance(value, dict):
        raise LoadError(f"{where} must be an object, not {value!r:.60}")
    return value


def as_list(value: Any, where: str) -> list[Any]:
    if not isinstance(value, list):
        raise LoadError(f"{where} must be a list, not {value!r:.60}")
    return value


def require(value: Any, fields: str, where: str) -> Json:
    """An object that has all these fields, which are written with spaces between."""
    for field in fields.split():
        if field not in as_object(value, where):
            raise LoadError(f'{where} lacks the field "{field}"')
    return as_object(value, where)


def members(component: Json | None, slot: str) -> Iterator[Json]:
    """The components in a slot, in order, with sequences taken apart."""
    if component is not None and component["type"] == "Sequence":
        for member in component[MEMBERS[slot]]:
            yield from members(member, slot)
    elif component is not None:
        yield component


def unk_of(model: Mapping[str, Any]) -> str | None:
    """The unknown token that a model names, if its vocabulary has it."""
    vocab, unk, unk_id = model.get("vocab"), model.get("unk_token"), model.get("unk_id")
    if model["type"] == "Unigram":
        try:
            unk = vocab[unk_id][0]  # type: ignore[index]
        except (TypeError, LookupError):
            return None
        return unk if isinstance(unk, str) else None
    return unk if isinstance(unk, str) and isinstance(vocab, Mapping) and unk in vocab else None


def marks_each_segment(spec: Json) -> bool:
    """Whether this is LLM-jp's shape: Unigram, no pre-tokenizer, and a mark before every segment."""
    if spec["model"]["type"] != "Unigram" or any(members(spec.get("pre_tokenizer"), "pre_tokenizer")):
        return False
    starts = [{"Regex": pattern} for pattern in START_OF_TEXT]
    return any(
        step["type"] == "Prepend" or (step["type"] == "Replace" and step["pattern"] in starts)
        for step in members(spec.get("normalizer"), "normalizer")
    )
