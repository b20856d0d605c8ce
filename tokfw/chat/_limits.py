"""Stops a template that loops or grows without end."""

import re
from collections.abc import Iterator, Sequence, Sized, ValuesView
from collections.abc import Set as AbstractSet
from string import Formatter
from typing import Any

from jinja2 import TemplateError

# Each limit is its base, and more for larger inputs. Real templates use a small part of the base.
STEPS, STEPS_PER_CHARACTER = 1_000_000, 10
SIZE, SIZE_PER_CHARACTER = 4_000_000, 8
TOTAL_PER_SIZE = 32
DEPTH = 64
NUMBER_BITS = 4096

CONTAINERS = (list, tuple, dict, AbstractSet, ValuesView)
_ITEM = 8  # a pointer's bytes, so that a list's size is comparable to a string's
# How many characters take about as long as a step: to copy or compare, and to work on.
COPIED_PER_STEP, READ_PER_STEP = 4096, 16

_ITEM_BY_ITEM = {"+", "items", "list", "map", "reject", "rejectattr", "reverse", "select", "selectattr"}
_PADS = {"center", "ljust", "rjust", "zfill", "batch", "slice"}
_INSERT_ANYWHERE = {"translate", "wordwrap", "urlize"}
_QUADRATIC = {"striptags", "wordwrap", "urlize", "pprint"}
_PERCENT = ("%", "|format")


class LimitError(TemplateError):
    """The message continues "the chat template ..."."""


class Budget:
    """What one rendering may still use."""

    def __init__(self, variables: dict[str, Any]) -> None:
        # By id, each container's size and depth. Keeping the container keeps its id from being reused.
        self._measured: dict[int, tuple[int, int, object]] = {}
        self._steps = self._total = self._calls = 0
        self._most_steps: float = STEPS
        self._most_size = SIZE
        self._unmeasured: dict[str, Any] | None = variables

    def _add_inputs(self) -> None:
        """Raises the limits for the size of the inputs. Few renderings get so far that this is needed."""
        if self._unmeasured is not None:
            variables, self._unmeasured, self._most_steps = self._unmeasured, None, float("inf")
            given = self.size_of(variables)
            self._most_steps = STEPS + STEPS_PER_CHARACTER * given
            self._most_size = SIZE + SIZE_PER_CHARACTER * given

    def step(self, count: int) -> None:
        self._steps += count
        if self._steps > self._most_steps:
            self._add_inputs()
            if self._steps > self._most_steps:
                raise LimitError(f"was stopped at the limit of {self._most_steps:,} steps")

    def enter(self, arguments: list[Any]) -> None:
        size = sum(map(self.size_of, arguments))  # a macro can gather them in a tuple
        self.allow(size)
        self.step(len(arguments) // 4 + size // COPIED_PER_STEP)
        self._calls += 1
        if self._calls > DEPTH:
            raise LimitError(f"was stopped at the limit of {DEPTH} nested calls")

    def leave(self) -> None:
        self._calls -= 1

    def size_of(self, value: Any) -> int:
        """About the length of the value in print. What it holds twice counts twice."""
        return len(value) if isinstance(value, str) else self._measure(value)[0]

    def _measure(self, value: Any) -> tuple[int, int]:
        if isinstance(value, str):
            return len(value), 0
        if isinstance(value, int):
            return value.bit_length() // 3 + 1, 0
        if not isinstance(value, CONTAINERS):
            return len(value) * _ITEM if isinstance(value, range) else _ITEM, 0
        if id(value) not in self._measured:
            items = [*value, *value.values()] if isinstance(value, dict) else list(value)
            self.step(len(items) // 4)
            total, deepest = _ITEM * len(items), 0
            for size, depth in map(self._measure, items):
                total, deepest = total + size, max(deepest, depth)
            if deepest >= DEPTH:
                raise LimitError(f"was stopped at the limit of {DEPTH} nested lists or dicts")
            self._measured[id(value)] = (total, deepest + 1, value)
        return self._measured[id(value)][:2]

    def allow(self, size: int) -> None:
        if size > self._most_size:
            self._add_inputs()
            if size > self._most_size:
                raise LimitError(f"was stopped at the limit of {self._most_size:,} characters in one value")

    def spend(self, size: int) -> None:
        """Pays for a string that is about to be made."""
        self.allow(size)
        self.step(1 + size // COPIED_PER_STEP)
        self._total += size
        if self._total > self._most_size * TOTAL_PER_SIZE:
            self._add_inputs()
            if self._total > (most := self._most_size * TOTAL_PER_SIZE):
                raise LimitError(f"was stopped at the limit of {most:,} characters in all its values")

    def sliced(self, value: Any) -> Any:
        """Pays for a slice. It is no larger than its source, so what its items hold need not be measured."""
        self.spend(len(value) * _ITEM if isinstance(value, list | tuple) else self.size_of(value))
        return value

    def made(self, value: Any, from_text: bool = False) -> Any:
        """Pays for a new value. A list that is `from_text` has new strings too."""
        if isinstance(value, Iterator) and not isinstance(value, Sized):
            return (self.made(item) for item in value)
        if isinstance(value, bytes):
            raise LimitError("made bytes, and may only work on text")
        if isinstance(value, int):
            _allow_bits(value.bit_length())
        size = self.size_of(value)
        self.allow(size)
        self.spend(len(value) * _ITEM if isinstance(value, CONTAINERS) and not from_text else size)
        return value

    def compare(self, value: Any) -> None:
        self.step(self.size_of(value) // COPIED_PER_STEP)

    def before(self, name: str, inputs: Sequence[Any]) -> None:
        """Pays for an operator, a filter or a method, and refuses one whose result would be too large."""
        subject, size = inputs[0], self.size_of(inputs[0])
        others = sum(map(self.size_of, inputs[1:]))
        shallow = name in _ITEM_BY_ITEM and isinstance(subject, list | tuple | dict)
        self.step(1 + (len(subject) if shallow else (size + others) // READ_PER_STEP))
        if name in _QUADRATIC or (name == "sum" and not all(isinstance(x, int | float) for x in subject)):
            self.step(size * size // 2**16)
        elif name in ("trim", "strip", "lstrip", "rstrip"):
            self.step(size * others // 2**16)
        numbers = [abs(number) for number in inputs if isinstance(number, int)]
        if name == "**" and len(numbers) == 2 and numbers[0] > 1:
            _allow_bits((numbers[0].bit_length() - 1) * numbers[1])
        elif name == "round":
            _allow_bits(3 * max((abs(n) for n in inputs[1:] if isinstance(n, int)), default=0))
        elif name in (*_PERCENT, "format", "format_map"):
            self.allow(self._formatted(str(subject), inputs[1:], percent=name in _PERCENT))
        else:
            self.allow(self._growth(name, inputs, size, others, max(numbers, default=0)))

    def _growth(self, name: str, inputs: Sequence[Any], size: int, others: int, number: int) -> int:
        """The most that an operation can add, where that is a product of its inputs."""
        subject = inputs[0]
        if name == "*":
            return max((self.size_of(x) for x in inputs if isinstance(x, Sized)), default=0) * number
        if name in _PADS or name == "to_bytes":
            return max((abs(n) for n in inputs[1:] if isinstance(n, int)), default=0)
        if name in ("indent", "expandtabs"):
            text = str(subject)
            return (len(text.splitlines()) + 1 if name == "indent" else text.count("\t")) * (number + others)
        if name == "replace" and len(inputs) > 2:
            return str(subject).count(str(inputs[1])) * len(str(inputs[2]))
        if name == "join" and isinstance(subject, Sized):  # the filter's items, or the method's glue
            parts = inputs[1] if isinstance(subject, str) and len(inputs) == 2 else None
            return len(subject) * (len(parts) if isinstance(parts, CONTAINERS) else others)
        if name in ("list", "sort", "groupby") and isinstance(subject, str):
            return size * _ITEM
        if name == "strftime_now":
            return size * 256  # how far Python lets a width grow
        return size * others if name in _INSERT_ANYWHERE else 0

    def _formatted(self, form: str, arguments: Sequence[Any], percent: bool) -> int:
        """The most that a format can give: each field as long as the widest, or as the largest argument."""
        if percent:  # a key in brackets may hold anything, so a width may follow any closing one
            specs = re.findall(r"[%)]([-#+ .*\d]*)", form)
            fields, taken = form.count("%"), sum(spec.count("*") for spec in specs)
        else:
            specs = [spec for _, _, spec, _ in Formatter().parse(form) if spec is not None]
            fields, taken = len(specs), max((spec.count("{") for spec in specs), default=0)
        # `*` takes a number as the width. A field within a field pastes its digits beside the others.
        given = _most_digits(arguments, strings=not percent) if taken else 0
        digits = max(_most_digits(specs), given) if percent else _most_digits(specs) + taken * given
        width: int = 10 ** min(digits, 20)
        return fields * max([width, *map(self.size_of, arguments)])


def _most_digits(value: Any, strings: bool = True) -> int:
    """The length of the longest number that could become a width."""
    if isinstance(value, CONTAINERS):
        items = value.values() if isinstance(value, dict) else value
        return max((_most_digits(item, strings) for item in items), default=0)
    if isinstance(value, int | float) or (strings and isinstance(value, str)):
        return max(map(len, re.findall(r"\d+", str(value))), default=0)
    return 0


def _allow_bits(bits: int) -> None:
    if bits > NUMBER_BITS:
        raise LimitError(f"was stopped at the limit of {NUMBER_BITS:,} bits in a number")
