"""Pieces of a spec, and questions about one, that the readers and the writers share."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from operator import itemgetter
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

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
LLM_JP_START = r"(?<!\n)^"
r"""How LLM-jp's files spell `\A`."""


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


def sequence(steps: list[Json], slot: str) -> Json | None:
    """What a slot holds to run these components."""
    return {"type": "Sequence", MEMBERS[slot]: steps} if len(steps) > 1 else next(iter(steps), None)


def byte_level(add_prefix_space: bool = False, use_regex: bool = True) -> Json:
    flags = {"add_prefix_space": add_prefix_space, "trim_offsets": True, "use_regex": use_regex}
    return {"type": "ByteLevel"} | flags


def split(pattern: Json, behavior: str = "Isolated") -> Json:
    return {"type": "Split", "pattern": pattern, "behavior": behavior, "invert": False}


def special_token(content: str) -> Json:
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    return {"content": content} | flags


def template(
    single: Iterable[tuple[str | int, int]], pair: Iterable[tuple[str | int, int]], ids: Json
) -> Json:
    """A TemplateProcessing. Each piece is a token or the number of a sequence, with its type id."""
    used: Json = {}

    def piece(part: str | int, type_id: int) -> Json:
        if isinstance(part, int):
            return {"Sequence": {"id": "AB"[part], "type_id": type_id}}
        used[part] = {"id": part, "ids": [ids[part]], "tokens": [part]}
        return {"SpecialToken": {"id": part, "type_id": type_id}}

    layouts = {"single": [piece(*part) for part in single], "pair": [piece(*part) for part in pair]}
    return {"type": "TemplateProcessing", **layouts, "special_tokens": used}


def model_ids(model: Json) -> dict[str, int]:
    """Each token's id in a model, whose fields the core has yet to check."""
    vocab: Any = model.get("vocab")
    try:
        if isinstance(vocab, Mapping):
            return dict(vocab)
        pieces = vocab if vocab and isinstance(vocab[0], str) else map(itemgetter(0), vocab)
        return dict(zip(pieces, range(len(vocab)), strict=True))
    except (TypeError, LookupError):
        return {}


def token_ids(spec: Json) -> dict[str, int]:
    """Each token's id, in the model or among the added tokens."""
    ids, vocab = model_ids(spec["model"]), spec["model"].get("vocab")
    free = len(vocab) if isinstance(vocab, list | tuple) else len(ids)
    for token in spec.get("added_tokens") or ():
        content = token["content"]
        if content and isinstance(content, str) and content not in ids:
            ids[content], free = free, free + 1
    return ids


def by_id(ids: Mapping[str, int]) -> dict[int, str]:
    return {id_: token for token, id_ in ids.items() if isinstance(id_, int)}


def unk_of(model: Json) -> str | None:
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
    starts = ({"Regex": LLM_JP_START}, {"Regex": r"\A"})
    return any(
        step["type"] == "Prepend" or (step["type"] == "Replace" and step["pattern"] in starts)
        for step in members(spec.get("normalizer"), "normalizer")
    )
