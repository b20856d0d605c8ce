"""Turns the word marks and the `byte_level` flag of version 2.0 into the components of 1.0."""

from tokfw import LoadError, specs
from tokfw.specs import Spec

_SCHEMES = ("always", "first", "never")


def as_in_1_0(spec: Spec) -> Spec:
    """The spec without `piece_normalizer`, `MetaspaceNormalizer` and `byte_level`."""
    mark = spec.pop("piece_normalizer")
    is_byte_level = spec["model"]["type"] == "BPE" and spec["model"].pop("byte_level")
    normalizers = specs.steps(spec, "normalizer")
    steps = specs.steps(spec, "pre_tokenizer")
    # Such tokens are sought between the normalizer and the pre-tokenizer, so no work may cross that line.
    movable = not any(token["normalized"] for token in spec["added_tokens"])
    if movable and normalizers and (moved := _as_piece_normalizer(normalizers[-1], steps)):
        mark, normalizers = moved, normalizers[:-1]
    normalizers = [part for step in normalizers for part in _as_normalizers(step)]
    if is_byte_level:
        steps = _with_byte_level(steps)
        spec["decoder"] = spec["decoder"] or specs.byte_level(add_prefix_space=True)
    if mark and mark["type"] == "PrefixSpace":
        steps = _with_prefix_space(steps)
    elif mark:
        before, steps = _with_metaspace(mark, steps, movable)
        normalizers += before
    return spec | {
        "normalizer": specs.sequence("normalizer", normalizers),
        "pre_tokenizer": specs.sequence("pre_tokenizer", steps),
    }


def _with_byte_level(steps: list[Spec]) -> list[Spec]:
    if steps[-1:] == [specs.split(specs.regex(specs.GPT2_PATTERN))]:
        return [*steps[:-1], specs.byte_level()]
    return [*steps, specs.byte_level(use_regex=False)]


def _with_prefix_space(steps: list[Spec]) -> list[Spec]:
    if steps and steps[0]["type"] == "ByteLevel":
        return [steps[0] | {"add_prefix_space": True}]
    return [{"type": "Metaspace", "replacement": " ", "prepend_scheme": "always", "split": False}, *steps]


def _with_metaspace(mark: Spec, steps: list[Spec], movable: bool) -> tuple[list[Spec], list[Spec]]:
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


def _as_piece_normalizer(step: Spec, steps: list[Spec]) -> Spec | None:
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


def _as_normalizers(step: Spec) -> list[Spec]:
    if step["type"] != "MetaspaceNormalizer":
        return [step]
    character, prepend, drop = _draft_fields(step)
    if drop and not prepend:
        return [specs.replace(specs.regex(r"\s+"), "")]
    marks = _marks_for_whitespace(character) if drop else [specs.replace(" ", character)]
    return marks + [specs.replace(specs.regex(rf"\A(?=[^{_escape(character)}])"), character)] * prepend


def _marks_for_whitespace(character: str) -> list[Spec]:
    strip = {"type": "Strip", "strip_left": True, "strip_right": True}
    return [strip, specs.replace(specs.regex(rf"\s+{_escape(character)}?"), character)]


def _draft_fields(step: Spec) -> tuple[str, bool, bool]:
    if not (isinstance(step["prepend"], bool) and isinstance(step["drop_whitespace"], bool)):
        raise LoadError("prepend and drop_whitespace of MetaspaceNormalizer must be true or false (TOK-002)")
    return _character(step), step["prepend"], step["drop_whitespace"]


def _character(mark: Spec) -> str:
    character = mark["replacement"]
    if not isinstance(character, str) or len(character) != 1:
        raise LoadError(f"{mark['type']}.replacement must be one character, not {character!r:.60} (TOK-002)")
    return character


def _splits_at(character: str, steps: list[Spec]) -> bool:
    return steps[:1] == [specs.split(character, "MergedWithNext")]


def _escape(character: str) -> str:
    return rf"\x{{{ord(character):X}}}"
