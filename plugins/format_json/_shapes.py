"""Checks on the shape of JSON values, and questions about a spec, that the readers and the writers share."""

from collections.abc import Mapping
from typing import Any

from tokfw import LoadError, specs
from tokfw.specs import Spec

ROLES = ("bos_token", "eos_token", "pad_token", "unk_token")
"""The roles that are keys of a spec. All others are in its "extra_roles"."""

MEMBERS = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}
"""The slots that can hold a Sequence, each with the field that lists its members."""

LLM_JP_START = r"(?<!\n)^"
r"""How LLM-jp's files spell `\A`."""


def as_object(value: Any, where: str) -> Spec:
    if not isinstance(value, dict):
        raise LoadError(f"{where} must be an object, not {value!r:.60}")
    return value


def as_list(value: Any, where: str) -> list[Any]:
    if not isinstance(value, list):
        raise LoadError(f"{where} must be a list, not {value!r:.60}")
    return value


def require(value: Any, fields: str, where: str) -> Spec:
    """An object that has all these fields, which are written with spaces between."""
    for field in fields.split():
        if field not in as_object(value, where):
            raise LoadError(f'{where} lacks the field "{field}"')
    return as_object(value, where)


def by_id(ids: Mapping[str, int]) -> dict[int, str]:
    return {id_: token for token, id_ in ids.items() if isinstance(id_, int)}


def roles_of(spec: Spec) -> dict[str, str]:
    """The token of each role that has one."""
    usual = {role: spec[role] for role in ROLES if spec.get(role) is not None}
    return {**usual, **spec.get("extra_roles", {})}


def unk_of(model: Spec) -> str | None:
    """The unknown token that a model names, if its vocabulary has it."""
    vocab, unk, unk_id = model.get("vocab"), model.get("unk_token"), model.get("unk_id")
    if model["type"] == "Unigram":
        try:
            unk = vocab[unk_id][0]  # type: ignore[index]
        except (TypeError, LookupError):
            return None
        return unk if isinstance(unk, str) else None
    return unk if isinstance(unk, str) and isinstance(vocab, Mapping) and unk in vocab else None


def marks_each_segment(spec: Spec) -> bool:
    """Whether this is LLM-jp's shape: Unigram, no pre-tokenizer, and a mark before every segment."""
    if spec["model"]["type"] != "Unigram" or specs.steps(spec, "pre_tokenizer"):
        return False
    starts = (specs.regex(LLM_JP_START), specs.regex(r"\A"))
    return any(
        step["type"] == "Prepend" or (step["type"] == "Replace" and step["pattern"] in starts)
        for step in specs.steps(spec, "normalizer")
    )
