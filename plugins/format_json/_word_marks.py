"""Turns the word marks and the `byte_level` flag of version 2.0 into the components of 1.0."""

from tokfw import LoadError
from tokfw_plugins.format_json._specs import GPT2, Json, byte_level, members, sequence, split

_SCHEMES = ("always", "first", "never")


def as_in_1_0(spec: Json) -> Json:
    """The spec without `piece_normalizer`, `MetaspaceNormalizer` and `byte_level`."""
    mark = spec.pop("piece_normalizer")
    is_byte_level = spec["model"]["type"] == "BPE" and spec["model"].pop("byte_level")
    normalizers = list(members(spec["normalizer"], "normalizer"))
    steps = list(members(spec["pre_tokenizer"], "pre_tokenizer"))
    # Such tokens are sought between the normalizer and the pre-tokenizer, so no work may cross that line.
    movable = not any(token["normalized"] for token in spec["added_tokens"])
    if movable and normalizers and (moved := _as_piece_normalizer(normalizers[-1], steps)):
        mark, normalizers = moved, normalizers[:-1]
    normalizers = [part for step in normalizers for part in _as_normalizers(step)]
    if is_byte_level:
        steps = _with_byte_level(steps)
        spec["decoder"] = spec["decoder"] or byte_level(add_prefix_space=True)
    if mark and mark["type"] == "PrefixSpace":
        steps = _with_prefix_space(steps)
    elif mark:
        before, steps = _with_metaspace(mark, steps, movable)
        normalizers += before
    return spec | {
        "normalizer": sequence(normalizers, "normalizer"),
        "pre_tokenizer": sequence(steps, "pre_tokenizer"),
    }


def _with_byte_level(steps: list[Json]) -> list[Json]:
    if steps[-1:] == [split({"Regex": GPT2})]:
        return [*steps[:-1], byte_level()]
    return [*steps, byte_level(use_regex=False)]


def _with_prefix_space(steps: list[Json]) -> list[Json]:
    if steps and steps[0]["type"] == "ByteLevel":
        return [steps[0] | {"add_prefix_space": True}]
    return [{"type": "Metaspace", "replacement": " ", "prepend_scheme": "always", "split": False}, *steps]


def _with_metaspace(mark: Json, steps: list[Json], movable: bool) -> tuple[list[Json], list[Json]]:
    """The normalizers to add, and all the pre-tokenizers."""
    character, scheme, match = _character(mark), mark["prepend"], mark["whitespace_match"]
    if scheme not in _SCHEMES or match not in ("only_space", "any_unicode"):
        raise LoadError(
            f"piece_normalizer.prepend must be one of {', '.join(_SCHEMES)}, "
            "and its whitespace_match only_space or any_unicode (TOK-002)"
        )
    splits = _splits_at(character, steps)
    metaspace = {"type": "Metaspace", "replacement": character, "prepend_scheme": scheme, "split": splits}
    steps = [metaspace, *steps[splits:]]
    if match == "only_space":
        return [], steps
    if scheme == "always" and splits:
        return [], [{"type": "WhitespaceSplit"}, *steps]
    if scheme == "first" or not movable:
        raise LoadError(
            "tokfw cannot run this piece_normalizer exactly: whitespace_match any_unicode needs prepend "
            "always and a Split at the mark, or else no prepend first and no normalized added token"
        )
    return _marks_for_whitespace(character), steps


def _as_piece_normalizer(step: Json, steps: list[Json]) -> Json | None:
    """The released dialect's spelling of a draft's MetaspaceNormalizer, if it has one."""
    if step["type"] != "MetaspaceNormalizer":
        return None
    character, prepend, drop = _draft_fields(step)
    if drop and not (prepend and _splits_at(character, steps)):
        return None
    return {
        "type": "Metaspace",
        "replacement": character,
        "prepend": "always" if prepend else "never",
        "whitespace_match": "any_unicode" if drop else "only_space",
    }


def _as_normalizers(step: Json) -> list[Json]:
    if step["type"] != "MetaspaceNormalizer":
        return [step]
    character, prepend, drop = _draft_fields(step)
    if drop and not prepend:
        return [_replace({"Regex": r"\s+"}, "")]
    marks = _marks_for_whitespace(character) if drop else [_replace({"String": " "}, character)]
    return marks + [_replace({"Regex": rf"\A(?=[^{_escape(character)}])"}, character)] * prepend


def _marks_for_whitespace(character: str) -> list[Json]:
    strip = {"type": "Strip", "strip_left": True, "strip_right": True}
    return [strip, _replace({"Regex": rf"\s+{_escape(character)}?"}, character)]


def _draft_fields(step: Json) -> tuple[str, bool, bool]:
    if not (isinstance(step["prepend"], bool) and isinstance(step["drop_whitespace"], bool)):
        raise LoadError("prepend and drop_whitespace of MetaspaceNormalizer must be true or false (TOK-002)")
    return _character(step), step["prepend"], step["drop_whitespace"]


def _character(mark: Json) -> str:
    character = mark["replacement"]
    if not isinstance(character, str) or len(character) != 1:
        raise LoadError(f"{mark['type']}.replacement must be one character, not {character!r:.60} (TOK-002)")
    return character


def _splits_at(character: str, steps: list[Json]) -> bool:
    return steps[:1] == [split({"String": character}, "MergedWithNext")]


def _replace(pattern: Json, content: str) -> Json:
    return {"type": "Replace", "pattern": pattern, "content": content}


def _escape(character: str) -> str:
    return rf"\x{{{ord(character):X}}}"
