"""Components that run other components in order. A list in a tokenizer's slot becomes one of these.

Each is saved with the type `"Sequence"`. The pipeline takes them apart, so their members keep
their own kernels and their own ways at each `Place`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NoReturn, Self, TypeVar, cast

import attrs

from tokfw._components import Component, Decoder, Normalizer, PostProcessor, PreTokenizer, Slot, Special
from tokfw._components.fields import fields_of
from tokfw._errors import InputError, LoadError

__all__ = ["Decoders", "Normalizers", "PostProcessors", "PreTokenizers", "members"]

_C = TypeVar("_C", bound=Component)


def _to_tuple(components: Iterable[_C]) -> tuple[_C, ...]:
    return tuple(components)


class _Sequence(Component):
    __slots__ = ()

    def __attrs_post_init__(self) -> None:
        for member in self._members():
            if not isinstance(member, Component) or member.kind != self.kind:
                raise LoadError(f"{member!r:.80} is not a {self.kind}")

    def _members(self) -> tuple[Component, ...]:
        (name,) = fields_of(cast(type, type(self)))
        return cast(tuple[Component, ...], getattr(self, name))

    def _only_in_a_slot(self) -> InputError:
        return InputError(
            f"a sequence of {self.kind}s runs only in a tokenizer's slot. "
            "tokfw.sequences.members gives its members, and tokfw.explaining.explain shows what they do."
        )


def members(component: _C | None) -> Iterator[_C]:
    """The components in a slot, in order, with sequences taken apart."""
    if isinstance(component, _Sequence):
        for member in component._members():
            yield from members(cast(_C, member))
    elif component is not None:
        yield component


@attrs.frozen
class Normalizers(_Sequence, Normalizer):
    """Each normalizer works on the text that the one before it leaves."""

    type_name = "Sequence"
    normalizers: tuple[Normalizer, ...] = attrs.field(converter=_to_tuple)

    def normalize(self, text: str) -> NoReturn:
        raise self._only_in_a_slot()


@attrs.frozen
class PreTokenizers(_Sequence, PreTokenizer):
    """Each pre-tokenizer cuts the words of the one before it further."""

    type_name = "Sequence"
    pretokenizers: tuple[PreTokenizer, ...] = attrs.field(converter=_to_tuple)

    def split(self, text: str) -> NoReturn:
        raise self._only_in_a_slot()

    def rewrite(self, text: str) -> NoReturn:
        raise self._only_in_a_slot()


@attrs.frozen
class PostProcessors(_Sequence, PostProcessor):
    """All the members trim offsets, and one of them at most lays out the template."""

    type_name = "Sequence"
    processors: tuple[PostProcessor, ...] = attrs.field(converter=_to_tuple)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        self.template(pair=False)
        self.template(pair=True)

    def template(self, pair: bool) -> Sequence[Special | Slot]:
        layout = PostProcessor.template(self, pair)
        for member in members(self):
            if type(member).template is PostProcessor.template:
                continue
            if any(isinstance(part, Special) for part in layout):
                raise LoadError(f"{member.type_name} follows a post-processor that has added tokens already")
            layout = member.template(pair)
        return layout

    def trim(self, token: str, start: int, end: int, first: bool) -> tuple[int, int]:
        for member in self.processors:
            start, end = member.trim(token, start, end, first)
        return start, end

    @property
    def trims(self) -> bool:
        return any(member.trims for member in self.processors)

    def with_ids(self, ids: Mapping[str, int]) -> Self:
        # mypy cannot see that the converter, which is generic, takes post-processors here.
        processors: Any = [member.with_ids(ids) for member in self.processors]
        return attrs.evolve(self, processors=processors)


@attrs.frozen
class Decoders(_Sequence, Decoder):
    """Each decoder takes the pieces of the one before it as its tokens."""

    type_name = "Sequence"
    decoders: tuple[Decoder, ...] = attrs.field(converter=_to_tuple)

    def decode(self, tokens: list[str]) -> list[str]:
        for member in self.decoders:
            tokens = member.decode(tokens) if tokens else tokens
        return tokens
