"""Normalizers and pre-tokenizers, taken apart into the two things that they do: rewrite and split."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tokfw._components import Component, Edit, Normalizer, Place, PreTokenizer
from tokfw._components.contract import checked_edits, checked_spans
from tokfw._errors import PluginError
from tokfw._growth import Budget
from tokfw._pipeline.aligned import Aligned
from tokfw.sequences import members
from tokfw.text import to_alphabet


class Step(NamedTuple):
    """A component, and the variant of it that runs at each `Place`. None means that nothing runs there."""

    component: Normalizer | PreTokenizer
    at: dict[Place, Normalizer | PreTokenizer | None]

    def rewrite(self, piece: Aligned, place: Place, budget: Budget | None = None) -> Aligned:
        """The piece with this step's edits. `budget` is that of the whole text that the piece is from."""
        component = self.at[place]
        if not (component and piece.text):
            return piece
        budget = budget or Budget(piece.text)
        return piece.edited(budget.limited(edits_of(component, piece.text), piece.text))

    def split(self, piece: Aligned, place: Place) -> Iterable[Aligned]:
        component = self.at[place]
        if not piece.text:
            return ()
        if not isinstance(component, PreTokenizer):
            return (piece,)
        return (piece.cut(start, end) for start, end in spans_of(component, piece.text))

    @property
    def byte_level(self) -> bool:
        return isinstance(self.component, PreTokenizer) and self.component.byte_level

    @property
    def keeps_start(self) -> bool:
        return isinstance(self.component, Normalizer) and self.component.keeps_start


def steps_of(slot: Normalizer | PreTokenizer | None) -> list[Step]:
    components: Iterable[Normalizer | PreTokenizer] = members(slot)
    return [Step(component, {place: _at(component, place) for place in Place}) for component in components]


def _at(component: Normalizer | PreTokenizer, place: Place) -> Normalizer | PreTokenizer | None:
    variant = component.at(place)
    if variant is not None and not (isinstance(variant, Component) and variant.kind == component.kind):
        name = type(component).__name__
        raise PluginError(f"{name}.at returned {variant!r:.60}, which is neither a {component.kind} nor None")
    return variant


def edits_of(component: Normalizer | PreTokenizer, text: str) -> Iterator[Edit]:
    edits = component.normalize(text) if isinstance(component, Normalizer) else component.rewrite(text)
    return checked_edits(component, edits, text)


def spans_of(component: PreTokenizer, text: str) -> Iterator[tuple[int, int]]:
    return checked_spans(component, component.split(text), text)


def overrides(component: Component, method: str) -> bool:
    """Whether the component overrides this method of `PreTokenizer`."""
    return getattr(type(component), method) is not getattr(PreTokenizer, method, None)


def normalize(steps: Iterable[Step], text: str, place: Place = Place.START) -> str:
    piece = Aligned.of(text)
    for step in steps:
        piece = step.rewrite(piece, place, Budget(text))
    return piece.text


def in_alphabet(piece: Aligned) -> Aligned:
    """The piece spelt in the byte alphabet. Each byte stands for its whole character."""
    spelt = to_alphabet(piece.text.encode())
    if len(spelt) > len(piece.text):
        wide = ((i, len(c.encode())) for i, c in enumerate(piece.text) if c > "\x7f")
        piece = piece.edited(Edit(i, i + 1, "." * size) for i, size in wide)
    return piece._replace(text=spelt)
