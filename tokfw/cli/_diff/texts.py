"""The first place where two tokenizers treat a text differently, and the stage that causes it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tokfw import Encoding, InputError, Tokenizer
from tokfw._display import quoted, quoted_with_ids
from tokfw.cli._diff.parts import first_difference
from tokfw.cli._probe import ids_or_none, probes
from tokfw.explaining import Stage, explain
from tokfw.sequences import members

_SHOWN = 8
_CONTEXT = 40
_TOKENS_PER_TEXT = 200
_SLOTS = (
    ("added_tokens", "raw"),
    ("normalizer", ""),
    ("added_tokens", "normalized"),
    ("pre_tokenizer", ""),
    ("model", ""),
)


class Side(NamedTuple):
    """One tokenizer at a parting: its tokens from there on, and what the stage at fault gave."""

    tokens: list[str]
    ids: list[int]
    component: str
    output: str


class Parting(NamedTuple):
    """`token` counts tokens, and `position` characters, from 0. `excerpt` shows the difference by itself."""

    token: int
    position: int
    line: int
    column: int
    excerpt: str
    stage: str
    a: Side
    b: Side


class Trial(NamedTuple):
    """Some texts under both. `first` is in the text `name`: the first with other ids, if there is one."""

    texts: int = 0
    other_ids: int = 0
    other_decoding: int = 0
    name: str | None = None
    first: Parting | None = None


def probe_texts(a: Tokenizer, b: Tokenizer) -> Iterator[tuple[str, str]]:
    """Varied texts, and one for each added token. Each comes after its name."""
    for number, text in enumerate(probes(a.added_tokens + b.added_tokens), 1):
        yield f"probe text {number}", text


def token_texts(tok: Tokenizer) -> Iterator[tuple[str, str]]:
    """The text of each of the model's tokens, a line each. One changed merge shows in little else."""
    ids = sorted(tok.model.get_tokens())
    for start in range(0, len(ids), _TOKENS_PER_TEXT):
        some = ids[start : start + _TOKENS_PER_TEXT]
        yield f"the tokens {some[0]} to {some[-1]}", "\n".join(tok.decode_batch([id_] for id_ in some))


def try_texts(a: Tokenizer, b: Tokenizer, texts: Iterable[tuple[str, str]]) -> Trial:
    trial = Trial()
    for name, text in texts:
        ids = ids_or_none(a, text)
        other_ids = ids != ids_or_none(b, text)
        other_decoding = not other_ids and _decode(a, ids or []) != _decode(b, ids or [])
        if (other_ids and not trial.other_ids) or (other_decoding and trial.first is None):
            trial = trial._replace(name=name, first=_parting(a, b, text))
        trial = trial._replace(
            texts=trial.texts + 1,
            other_ids=trial.other_ids + other_ids,
            other_decoding=trial.other_decoding + other_decoding,
        )
    return trial


def _encode(tok: Tokenizer, text: str, template: bool = False) -> Encoding:
    return tok.encode(text, add_special_tokens=template, truncation=None, padding=None)


def _decode(tok: Tokenizer, ids: list[int]) -> str:
    return tok.decode(ids, skip_unknown_ids=True)


def _parting(a: Tokenizer, b: Tokenizer, text: str) -> Parting:
    """Where they part on a text that they treat differently. Its own tokens come before the template's."""
    if ids_or_none(a, text) is None or ids_or_none(b, text) is None:
        return _at(text, 0, 0, text[: 2 * _CONTEXT], "model", _refusal(a, text), _refusal(b, text))
    ours, theirs = _encode(a, text), _encode(b, text)
    if ours.ids != theirs.ids:
        return _in_text(a, b, text, ours, theirs)
    ours, theirs = _encode(a, text, template=True), _encode(b, text, template=True)
    index = first_difference(ours.ids, theirs.ids)
    if ours.ids != theirs.ids:
        sides = (_side(e, index, _slot(tok, "post_processor"), "") for tok, e in ((a, ours), (b, theirs)))
        position = max((end for _, end in ours.offsets[:index]), default=0)
        return _at(text, index, position, _around(text, position), "post_processor", *sides)
    return _in_decoding(a, b, text, ours.ids)


def _at(text: str, token: int, position: int, excerpt: str, stage: str, *sides: Side) -> Parting:
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    return Parting(token, position, line, column, excerpt, stage, *sides)


def _around(text: str, position: int) -> str:
    return text[max(position - _CONTEXT, 0) : position + _CONTEXT]


def _side(encoding: Encoding, index: int, component: str, output: str) -> Side:
    shown = slice(index, index + _SHOWN)
    return Side(encoding.tokens[shown], encoding.ids[shown], component, output)


def _slot(tok: Tokenizer, kind: str) -> str:
    return " > ".join(member.type_name for member in members(getattr(tok, kind))) or "none"


def _refusal(tok: Tokenizer, text: str) -> Side:
    try:
        return _side(_encode(tok, text), 0, tok.model.type_name, "")
    except InputError as error:
        return Side([], [], tok.model.type_name, f"refuses the text: {error}")


def _in_decoding(a: Tokenizer, b: Tokenizer, text: str, ids: list[int]) -> Parting:
    decoded = _decode(a, ids), _decode(b, ids)
    at = first_difference(*decoded)
    sides = (
        Side([], [], _slot(tok, "decoder"), quoted(_around(whole, at)))
        for tok, whole in zip((a, b), decoded, strict=True)
    )
    position = min(at, len(text))
    return _at(text, len(ids), position, _around(text, position), "decoder", *sides)


def _in_text(a: Tokenizer, b: Tokenizer, text: str, ours: Encoding, theirs: Encoding) -> Parting:
    index = first_difference(ours.ids, theirs.ids)
    spans = [encoding.offsets[index] for encoding in (ours, theirs) if index < len(encoding)]
    start, end = min(start for start, _ in spans), max(end for _, end in spans)
    seen = ours.ids[index : index + 1], theirs.ids[index : index + 1]

    def shows_it(excerpt: str) -> bool:
        try:
            one, other = _encode(a, excerpt).ids, _encode(b, excerpt).ids
        except InputError:
            return False
        at = first_difference(one, other)
        return (one[at : at + 1], other[at : at + 1]) == seen

    excerpt = next(filter(shows_it, _excerpts(text, start, end)), text)
    kind, one, other = _stage_at_fault(a, b, excerpt)
    sides = _side(ours, index, *one), _side(theirs, index, *other)
    return _at(text, index, start, excerpt[: 4 * _CONTEXT], kind, *sides)


def _excerpts(text: str, start: int, end: int) -> Iterator[str]:
    """Ever more text around a span. The less there is, the fewer other differences can take the blame."""
    before = re.split(r"(?<=\S)(?=\s)", text[max(start - _CONTEXT, 0) : start + 1])[-1]
    after = re.split(r"\s", text[end : end + _CONTEXT])[0]
    yield text[start + 1 - len(before) : end] + after
    reach = 4
    while reach < len(text):
        yield text[max(start - reach, 0) : end + reach]
        reach *= 2


def _stage_at_fault(a: Tokenizer, b: Tokenizer, text: str) -> tuple[str, tuple[str, str], tuple[str, str]]:
    """The slot after which they never agree again, with each side's component there and its output.

    An earlier difference that heals is mere spelling: one adds a mark as it normalizes, and one as it splits.
    """
    ours, theirs = _by_slot(a, text), _by_slot(b, text)
    slots = list(ours)
    agreed = max(i for i, slot in enumerate(slots[:-1]) if _state(ours[slot][-1]) == _state(theirs[slot][-1]))
    slot = slots[agreed + 1]
    one, other = ours[slot], theirs[slot]
    step = first_difference([*map(_state, one)], [*map(_state, other)])
    return slot[0], _blamed(one, step), _blamed(other, step)


def _by_slot(tok: Tokenizer, text: str) -> dict[tuple[str, str], list[Stage]]:
    """For each slot up to the model: what goes in, and then each stage that changes it."""
    stages = explain(tok, text, add_special_tokens=False).stages
    last = stages[0]
    slots = {("input", ""): [last]}
    for kind, name in _SLOTS:
        slots[kind, name] = changes = [last]
        for stage in stages:
            if stage.kind == kind and name in ("", stage.name) and _state(stage) != _state(last):
                changes.append(last := stage)
    return slots


def _state(stage: Stage) -> object:
    return stage.pieces, stage.ids


def _blamed(changes: list[Stage], step: int) -> tuple[str, str]:
    name = " > ".join(stage.name for stage in changes[step:]) or "no change"
    return name, quoted_with_ids(changes[-1].pieces, changes[-1].ids)[: 8 * _CONTEXT]
