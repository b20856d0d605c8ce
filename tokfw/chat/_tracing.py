"""Carries labels through what a template does to strings."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from tokfw.chat._labels import (
    BLURRED,
    FLAGS,
    GENERATED,
    UNLABELLED,
    all_labelled,
    flags_in,
    has_labels,
    labelled,
    labels_of,
    message_of,
)
from tokfw.chat._limits import CONTAINERS

_CUTS = {"trim", "strip", "lstrip", "rstrip", "removesuffix", "splitlines", "partition", "rpartition"}
_SPLITS = {"split", "rsplit"}
_IN_PLACE = {"upper", "lower", "title", "capitalize", "swapcase", "casefold", "string", "safe"}
# These copy characters without reading them.
_COPIES = {"+", "*", "%", "|format", "format", "format_map", "join", "center", "ljust", "rjust"}
# These read line ends or escape characters, and copy the others.
_READS = {"indent", "tojson"}
_UNREAD = re.compile(r'[^\x00-\x1f\x85\u2028\u2029"\\]+')
# A lone surrogate is in no text, so each can stand for the characters that have one label.
_STAND_INS = range(0xD800, 0xE000)
_STAND_INS_OR_NOT = re.compile(r"([\ud800-\udfff]+)|[^\ud800-\udfff]+")


class Tracer:
    """Labels the results of one rendering's operations, and notes where it could not do so exactly."""

    def __init__(self) -> None:
        self.blurred: list[str] = []
        """The template's own text that went into BLURRED results."""
        self.generation_blurred = False

    def trace(
        self, name: str, result: Any, inputs: Sequence[Any], again: Callable[[Sequence[Any]], Any]
    ) -> Any:
        """The result with labels. The first input is the subject; `again` repeats the operation."""
        if has_labels(result):  # an input, or a slice of one
            return result
        strings = list(_strings_in(inputs))
        if not any(map(has_labels, strings)):
            return result
        if not isinstance(result, str):
            return type(result)(_pieces(name, result, inputs))
        labels = _followed(name, result, inputs)
        kinds = set() if labels is not None else set(map(ord, set("".join(map(labels_of, strings)))))
        if len(kinds) == 1:
            return all_labelled(result, *kinds)
        if labels is None and name in _COPIES | _READS:
            labels = _by_stand_ins(name, result, inputs, again, kinds - {0})
        return self._blur(result, strings, kinds) if labels is None else labelled(result, labels)

    def _blur(self, result: str, strings: list[str], kinds: set[int]) -> str:
        self.blurred += map(own_text, strings)
        self.generation_blurred |= len({kind & GENERATED for kind in kinds}) > 1
        sources = {kind & ~FLAGS for kind in kinds if message_of(kind) is not None}
        source = sources.pop() if len(sources) == 1 else 0
        return all_labelled(result, source | flags_in("".join(map(chr, kinds))) | BLURRED)


def own_text(text: str) -> str:
    """What the template wrote of a text, with a NUL for each stretch of other characters."""
    plain, runs = str.__str__(text), re.finditer(f"[{UNLABELLED}{chr(GENERATED)}]+", labels_of(text))
    return "\0".join(plain[run.start() : run.end()] for run in runs)


def _strings_in(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, CONTAINERS):
            yield from _strings_in(value.items() if isinstance(value, Mapping) else value)


def _pieces(name: str, pieces: Iterable[str], inputs: Sequence[Any]) -> Iterator[str]:
    """Labels the pieces into which a method has cut its string."""
    text, labels, position = inputs[0], labels_of(inputs[0]), 0
    gap = max(map(len, _strings_in(inputs[1:])), default=0) if name in _SPLITS else 0
    for piece in pieces:
        start = text.find(piece, position)
        yield labelled(piece, labels[start : start + len(piece)])
        position = start + len(piece) + gap


def _followed(name: str, result: str, inputs: Sequence[Any]) -> str | None:
    """The labels, where the operation is known to move characters in a simple way."""
    text = inputs[0]
    if not isinstance(text, str):
        return None
    labels = labels_of(text)
    if name in _CUTS or name == "removeprefix":
        start = text.find(result) if name in _CUTS else len(text) - len(result)
        return labels[start : start + len(result)]
    if name in _IN_PLACE and len(result) == len(text):
        return labels
    if name == "replace" and len(inputs) > 2 and all(isinstance(part, str) for part in inputs[1:3]):
        count = inputs[3] if len(inputs) > 3 and inputs[3] is not None else -1
        parts = str.split(text, inputs[1], count) if inputs[1] else []
        if str.join(inputs[2], parts) == result:
            return labels_of(inputs[2]).join(map(labels_of, _pieces("split", parts, inputs[:2])))
    return None


def _by_stand_ins(
    name: str, result: str, inputs: Sequence[Any], again: Callable[[Sequence[Any]], Any], kinds: set[int]
) -> str | None:
    """The labels, found by running the operation on stand-ins and seeing where they land."""
    # With more labels than stand-ins, the result keeps who wrote a character, but not in which message.
    kept = {kind: kind if len(kinds) <= len(_STAND_INS) else kind & FLAGS for kind in kinds}
    stand_ins = dict(zip(set(kept.values()), _STAND_INS, strict=False))
    table = {kind: stand_ins[label] for kind, label in kept.items()}
    try:
        shadow = again([_with_stand_ins(value, table, name in _READS) for value in inputs])
    except (LookupError, TypeError, ValueError):  # it does read them, as in a format that was typed
        return None
    if len(shadow) != len(result):
        return None
    back, labels = {stand_in: label for label, stand_in in stand_ins.items()}, []
    for run in _STAND_INS_OR_NOT.finditer(shadow):
        if not run[1] and not result.startswith(run[0], run.start()):
            return None
        labels.append(run[1].translate(back) if run[1] else UNLABELLED * len(run[0]))
    return "".join(labels)


def _with_stand_ins(value: Any, table: dict[int, int], keep_read: bool) -> Any:
    if isinstance(value, dict):  # a key that is a name may be looked up, and can be no marker
        keys = [key if str(key).isidentifier() else _with_stand_ins(key, table, keep_read) for key in value]
        return dict(zip(keys, _with_stand_ins(value.values(), table, keep_read), strict=True))
    if isinstance(value, CONTAINERS):
        items = [_with_stand_ins(item, table, keep_read) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    if not has_labels(value):
        return value
    text, labels = str.__str__(value), labels_of(value)
    stand_ins = labels.translate(table)
    parts, done = [], 0
    for run in re.finditer(f"[^{UNLABELLED}]+", labels):
        parts_unread = _UNREAD.finditer(text, *run.span()) if keep_read else [run]
        for start, end in (part.span() for part in parts_unread):
            parts += [text[done:start], stand_ins[start:end]]
            done = end
    return "".join(parts) + text[done:]
