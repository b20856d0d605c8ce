"""Turns the components that a program hands to the shell into those of tokfw.

A component of tokenizers gives its JSON through `__getstate__`, so reading one needs no import.
"""

import functools
import inspect
import json
from typing import Any

import tokfw
from tokfw._storage.spec import read_component
from tokfw.integrations.tokenizers._errors import WrongType

SLOTS = ("normalizer", "pre_tokenizer", "model", "post_processor", "decoder")


class Changeable:
    """A holder of a tokfw component that a program can change in place. `_views` has the kinds."""

    def _current(self) -> Any:
        raise NotImplementedError

    def _snapshot(self) -> object:
        raise NotImplementedError


def as_component(value: Any, slot: str) -> Any:
    """What goes into a slot of a tokfw tokenizer, for a component of either library or a list of them."""
    if value is None or isinstance(value, tokfw.Component):
        return value
    if isinstance(value, list | tuple):
        return [as_component(member, slot) for member in value]
    if isinstance(value, Changeable):
        return value._current()
    # A file's decimals are read with the rounding error that tokenizers makes. These are the floats that
    # it holds already, so they are read exactly: the last bit of a score can decide a tie in Unigram.
    fields = json.loads(_json_of(value, slot))
    if slot == "model":
        _complete_model(fields, value)
    return read_component(slot, fields, slot)


def _json_of(component: Any, slot: str) -> bytes:
    try:
        state = component.__getstate__()
    except Exception as error:  # tokenizers raises no narrower type
        raise tokfw.LoadError(
            f"the {slot} is custom Python code, which tokfw runs only as a plugin"
        ) from error
    if not isinstance(state, bytes):
        raise WrongType(f"{slot} must be a component of tokfw or of tokenizers, not {component!r:.60}")
    return state


def _complete_model(fields: dict[str, Any], model: Any) -> None:
    if getattr(model, "alpha", None):  # an option that its JSON leaves out
        raise tokfw.LoadError("the model samples with alpha. tokfw has Tokenizer.with_sampling for that.")
    if fields["type"] == "BPE":
        for affix in ("continuing_subword_prefix", "end_of_word_suffix"):
            fields[affix] = fields[affix] or None


def snapshot(component: Any, slot: str) -> object:
    """A value that changes whenever a program changes this component in place.

    It is taken for each call, so it leaves out the two large things that cannot be changed: a model's
    vocabulary, and the table of the normalizer Precompiled.
    """
    if isinstance(component, Changeable):
        return component._snapshot()
    if isinstance(component, tokfw.Component):
        return component
    if slot == "model":
        model_class: type = type(component)
        return [getattr(component, option) for option in _options_of(model_class)]
    name = type(component).__name__
    if name == "Precompiled":
        return name
    if name == "Sequence" and slot == "normalizer" and len(component) > 1:  # one of one can hold itself
        return [snapshot(component[i], slot) for i in range(len(component))]
    return _json_of(component, slot)


@functools.cache
def _options_of(model_class: type) -> list[str]:
    return [name for name, value in vars(model_class).items() if inspect.isgetsetdescriptor(value)]
