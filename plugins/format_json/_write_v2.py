"""A spec as tokenizer.json 2.0, in the dialect that tokenizers 1.0.0 reads."""

import re
from typing import Any

from tokfw import InputError, specs
from tokfw.specs import Spec
from tokfw_plugins.format_json._read_v2 import NO_LIMIT
from tokfw_plugins.format_json._shapes import LLM_JP_START, by_id, roles_of

_MAX_TYPE_ID = 255
# The byte alphabet spells six continuation bytes with characters that are numbers.
_NUMERIC_BYTES = "²³¹¼½¾"


def _cannot(what: str) -> InputError:
    return InputError(f'tokenizer.json 2.0 cannot hold {what}. Version 1.0 can: use the format "json".')


def document(spec: Spec, losses: list[str]) -> Spec:
    """The content of the file. What it leaves out is added to `losses`."""
    steps = [_step(step) for step in specs.steps(spec, "pre_tokenizer")]
    is_byte_level = any(step["type"] == "ByteLevel" for step in steps)
    mark, steps = _take_mark(steps)
    decoders = [_decoder(step) for step in specs.steps(spec, "decoder")]
    if is_byte_level and decoders != [{"type": "ByteLevel"}]:
        losses.append(
            "the way of decoding (tokenizers 1.0.0 decodes every byte-level model as ByteLevel does)"
        )
    normalizers = [_step(step) for step in specs.steps(spec, "normalizer")]
    return {
        "version": "2.0",
        "truncation": spec.get("truncation"),
        "padding": spec.get("padding"),
        "added_tokens": [token | {"control": False} for token in spec["added_tokens"]],
        "role_to_token": roles_of(spec) or None,
        "normalizer": specs.sequence("normalizer", normalizers),
        "piece_normalizer": mark,
        "pre_tokenizer": specs.sequence("pre_tokenizer", _without_byte_level(steps, spec["model"])),
        "post_processor": _post_processor(spec, losses),
        "decoder": specs.sequence("decoder", decoders),
        "model": _model(spec["model"], is_byte_level),
    }


def _step(step: Spec) -> Spec:
    if step["type"] not in ("Replace", "Split") or "Regex" not in step["pattern"]:
        return step
    pattern = step["pattern"]["Regex"]
    if pattern.startswith(LLM_JP_START):
        pattern = r"\A" + pattern.removeprefix(LLM_JP_START)
    return step | {"pattern": _regex(pattern, "oniguruma")}


def _regex(pattern: str, syntax: str) -> Spec:
    return {"Regex": {"pattern": pattern, "syntax": syntax}}


def _decoder(step: Spec) -> Spec:
    """The decoder without the fields that version 1.0 has but never uses."""
    if step["type"] == "ByteLevel":
        return {"type": "ByteLevel"}
    if step["type"] == "Metaspace":
        return {field: value for field, value in step.items() if field != "split"}
    return _step(step)


def _take_mark(steps: list[Spec]) -> tuple[Spec | None, list[Spec]]:
    """The piece normalizer, and the pre-tokenizers that are left."""
    names = [step["type"] for step in steps]
    if names == ["ByteLevel"] and steps[0]["add_prefix_space"]:
        return {"type": "PrefixSpace"}, [steps[0] | {"add_prefix_space": False}]
    if "Metaspace" not in names:
        return None, steps
    at = names.index("Metaspace")
    character, scheme, splits = (steps[at][field] for field in ("replacement", "prepend_scheme", "split"))
    as_t5 = names[:at] == ["WhitespaceSplit"] and scheme == "always" and splits
    if (at and not as_t5) or "Metaspace" in names[at + 1 :]:
        raise _cannot("a Metaspace after another pre-tokenizer, except in T5's shape")
    match = "any_unicode" if as_t5 else "only_space"
    mark = {"type": "Metaspace", "replacement": character, "prepend": scheme, "whitespace_match": match}
    return mark, [specs.split(character, "MergedWithNext")] * splits + steps[at + 1 :]


def _without_byte_level(steps: list[Spec], model: Spec) -> list[Spec]:
    at = next((i for i, step in enumerate(steps) if step["type"] == "ByteLevel"), None)
    if at is None:
        return steps
    if model["type"] != "BPE":
        raise _cannot(f"ByteLevel with the model {model['type']}")
    if steps[at]["add_prefix_space"]:
        raise _cannot("ByteLevel with add_prefix_space beside other pre-tokenizers")
    own = [specs.split(_regex(specs.GPT2_PATTERN, "fancy_regex"))] * steps[at]["use_regex"]
    return steps[:at] + own + [_before_byte_level(step, model) for step in steps[at + 1 :]]


def _before_byte_level(step: Spec, model: Spec) -> Spec:
    """A cut of plain text with the effect that `step` has on text in the byte alphabet."""
    if step["type"] == "Split" and "Regex" in step["pattern"]:
        if re.fullmatch(r"(\[0-9\](\+|\{[1-9](,[1-9])?\})?)+", step["pattern"]["Regex"]["pattern"]):
            return step
    elif step["type"] == "Digits" and _cuts_at_numeric_bytes_are_idle(model, step["individual_digits"]):
        return specs.split(
            _regex("[0-9]", "fancy_regex"), "Isolated" if step["individual_digits"] else "Contiguous"
        )
    raise _cannot(f"this {step['type']} after ByteLevel")


def _cuts_at_numeric_bytes_are_idle(model: Spec, individual: bool) -> bool:
    if any(map(model.get, ("continuing_subword_prefix", "end_of_word_suffix", "ignore_merges", "fuse_unk"))):
        return False
    other = "[^\n]" if individual else f"[^\n{_NUMERIC_BYTES}]"
    return not re.search(f"[{_NUMERIC_BYTES}]{other}|{other}[{_NUMERIC_BYTES}]", "\n".join(model["vocab"]))


def _model(model: Spec, is_byte_level: bool) -> Spec:
    if model["type"] == "WordPiece" and model["max_input_chars_per_word"] == NO_LIMIT:
        return model | {"max_input_chars_per_word": None}
    if model["type"] != "BPE":
        return model
    if model.get("dropout"):
        raise _cannot("BPE's dropout")
    options = {field: value for field, value in model.items() if field not in ("dropout", "vocab", "merges")}
    return options | {"byte_level": is_byte_level, "vocab": model["vocab"], "merges": model["merges"]}


def _post_processor(spec: Spec, losses: list[str]) -> Spec | None:
    steps = specs.steps(spec, "post_processor")
    if any(step["type"] in ("ByteLevel", "RobertaProcessing") and step["trim_offsets"] for step in steps):
        losses.append("offset trimming")
    steps = [step for step in steps if step["type"] != "ByteLevel"]
    if len(steps) > 1:
        raise _cannot("two post-processors that lay out tokens")
    if not steps or steps[0]["type"] not in ("BertProcessing", "RobertaProcessing", "TemplateProcessing"):
        return next(iter(steps), None)
    single, pair = _layouts(steps[0])
    tokens = by_id(specs.token_ids(spec))
    for token, id_ in (part for part, _ in single + pair if isinstance(part, tuple)):
        if id_ not in tokens:
            raise _cannot(f"a template with {token!r}, as its id {id_} is not in the vocabulary")
        if (
            tokens[id_] != token
            and (loss := f"the template's name {token!r} for {tokens[id_]!r}") not in losses
        ):
            losses.append(loss)
    return {"type": "TemplateProcessing", "single": _pieces(single, "A"), "pair": _pieces(pair, "AB")}


# Each piece is "A", "B" or a (token, id), with its type id.
_Layout = list[tuple[Any, int]]


def _layouts(step: Spec) -> tuple[_Layout, _Layout]:
    if step["type"] == "TemplateProcessing":
        return _layout(step["single"], step["special_tokens"]), _layout(step["pair"], step["special_tokens"])
    cls, sep = tuple(step["cls"]), tuple(step["sep"])
    single: _Layout = [(cls, 0), ("A", 0), (sep, 0)]
    if step["type"] == "BertProcessing":
        return single, [*single, ("B", 1), (sep, 1)]
    return single, [*single, (sep, 0), ("B", 0), (sep, 0)]


def _layout(pieces: list[Spec], special_tokens: Spec) -> _Layout:
    layout: _Layout = []
    for piece in pieces:
        if "Sequence" in piece:
            layout.append((piece["Sequence"]["id"], piece["Sequence"]["type_id"]))
        else:
            run, type_id = special_tokens[piece["SpecialToken"]["id"]], piece["SpecialToken"]["type_id"]
            layout += [(part, type_id) for part in zip(run["tokens"], run["ids"], strict=True)]
    return layout


def _pieces(layout: _Layout, sequences: str) -> list[Spec]:
    if "".join(part for part, _ in layout if isinstance(part, str)) != sequences:
        raise _cannot("a template that repeats a sequence, leaves one out, or puts B before A")
    if any(type_id > _MAX_TYPE_ID for _, type_id in layout):
        raise _cannot(f"a type id above {_MAX_TYPE_ID}")
    return [
        ({"seq": part} if isinstance(part, str) else {"ids": [part[1]]}) | ({"type_id": n} if n else {})
        for part, n in layout
    ]
