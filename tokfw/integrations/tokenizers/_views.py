"""Components of tokfw, dressed as those of tokenizers: they can be changed, and have its extra calls."""

import functools
import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import attrs

import tokfw
from tokfw._growth import Budget
from tokfw._lazy import lazy
from tokfw._pipeline.aligned import Aligned
from tokfw._pipeline.pipeline import TextPass, Word
from tokfw._pipeline.steps import normalize, steps_of
from tokfw._storage.spec import write
from tokfw.integrations.tokenizers._components import Changeable, as_component, snapshot
from tokfw.sequences import members


class View(Changeable):
    """Has the fields of a component. Setting one puts a changed copy of the component inside the view.

    The view of a sequence also has its members, by index.
    """

    _component: Any
    _members: list[Any]

    def __init__(self, component: Any) -> None:
        parts = members(component) if component.type_name == "Sequence" else ()
        vars(self).update(_component=component, _members=list(map(view_of, parts)))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._component, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in attrs.fields_dict(type(self._component)):
            raise AttributeError(f"{self._component.type_name} has no field {name}")
        changed = attrs.evolve(self._component, **{name: value})
        vars(self).clear()
        View.__init__(self, changed)

    def __getitem__(self, index: int) -> Any:
        return self._members[index]

    def __setitem__(self, index: int, member: Any) -> None:
        self._members[index] = member

    def _current(self) -> Any:
        """The component, with any changes that were made to its members."""
        parts = [as_component(member, self._component.kind) for member in self._members]
        return type(self._component)(parts) if parts else self._component

    def _snapshot(self) -> object:
        return self._component, [snapshot(member, self._component.kind) for member in self._members]

    def __getstate__(self) -> bytes:
        return json.dumps(write(self._current(), self._component.kind)).encode()

    def __reduce__(self) -> tuple[Any, ...]:
        return view_of, (self._current(),)

    def __repr__(self) -> str:
        return repr(self._current())


class _NormalizerView(View):
    def normalize_str(self, sequence: str) -> str:
        return normalize(steps_of(self._current()), sequence)


class _PreTokenizerView(View):
    def pre_tokenize_str(self, s: str) -> list[tuple[str, tuple[int, int]]]:
        words: Iterable[Word] = [Word(Aligned.of(s))] if s else []
        text_pass = TextPass(split_special=True)
        for step in steps_of(self._current()):
            words = text_pass.apply(words, step, Budget(s))
        return [(word.piece.text, word.piece.origin(0, len(word.piece.text))) for word in words]


class _Token(NamedTuple):
    id: int
    value: str
    offsets: tuple[int, int]
    """In the bytes of the word."""


class _ModelView(View):
    @lazy
    def _tokens(self) -> Mapping[int, str]:
        model: tokfw.Model = self._component
        return model.get_tokens()

    def token_to_id(self, token: str) -> int | None:
        model: tokfw.Model = self._component
        return model.get_vocab().get(token)

    def id_to_token(self, id: int) -> str | None:
        return self._tokens.get(id)

    def tokenize(self, sequence: str) -> list[_Token]:
        def in_bytes(position: int) -> int:
            return len(sequence[:position].encode())

        return [
            _Token(id_, text or self._tokens[id_], (in_bytes(start), in_bytes(end)))
            for id_, start, end, text in (self._component.tokenize(sequence) if sequence else ())
        ]


class _PostProcessorView(View):
    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        return template_size(self._current(), is_pair)


class _DecoderView(View):
    def decode(self, tokens: list[str]) -> str:
        return "".join(self._current().decode(list(tokens))) if tokens else ""


_VIEWS = {
    "normalizer": _NormalizerView,
    "pre_tokenizer": _PreTokenizerView,
    "model": _ModelView,
    "post_processor": _PostProcessorView,
    "decoder": _DecoderView,
}


@functools.cache
def _view_class(slot: str, type_name: str) -> type[View]:
    # Programs tell components apart by the names of their classes: `type(tok.model).__name__ == "BPE"`.
    return type(type_name, (_VIEWS[slot],), {})


def view_of(component: tokfw.Component) -> View:
    """A new view of a component."""
    return _view_class(component.kind, component.type_name)(component)


def template_size(processor: tokfw.PostProcessor | None, is_pair: bool) -> int:
    """How many tokens a post-processor adds to a text or to a pair."""
    template = (processor or tokfw.PostProcessor()).template(bool(is_pair))
    return sum(isinstance(part, tokfw.Special) for part in template)
