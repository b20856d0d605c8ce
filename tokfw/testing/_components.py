"""The laws that components of all kinds share."""

import pickle
from collections.abc import Callable
from itertools import filterfalse
from typing import Any

import attrs

from tokfw._components import Component, Decoder, Model, defines
from tokfw._discovery.registry import registry
from tokfw._errors import warn
from tokfw._storage.spec import read_fields, write
from tokfw.kernel import accelerated, kernel_of
from tokfw.sequences import members
from tokfw.testing import _samples
from tokfw.testing._hosts import ADDED, host_of
from tokfw.testing._kinds import answer, laws_of
from tokfw.testing._tokenizers import (
    IDS,
    KERNEL,
    NO_EXCEPTION,
    PICKLE,
    SPEC,
    TWICE,
    decoding_laws,
    kernel_laws,
    sampling_laws,
    through_json,
)
from tokfw.testing._trial import Inputs, Laws, Trial, require, same
from tokfw.text import Scanner


def check(component: Component, trial: Trial) -> None:
    __tracebackhide__ = True
    with trial.law("a component is a frozen attrs class"):
        require(_is_frozen(component), "decorate the class with @attrs.frozen")
    with trial.law(SPEC):
        read = _from_spec(component)
    with trial.law(KERNEL):
        for member in members(component):
            warn_if_not_built(member)
    inputs, hosted_laws = _inputs_and_hosted_laws(component, trial)
    is_random = not getattr(component, "cacheable", True)
    laws = laws_of(component)
    repeatable = {TWICE: _alike(component, component), SPEC: _alike(read, component), **hosted_laws}
    seeded = sampling_laws(host_of(component)) if is_random and isinstance(component, Model) else {}
    trial.enforce({**laws, **(seeded if is_random else repeatable)}, inputs)
    with trial.law(PICKLE):  # last, when it holds whatever it keeps between calls
        unpickled = pickle.loads(pickle.dumps(component))
        _compare_fields(unpickled, component)
    if not is_random:
        trial.enforce({NO_EXCEPTION: laws[NO_EXCEPTION], PICKLE: _alike(unpickled, component)}, inputs)


def _is_frozen(component: Any) -> bool:
    if not attrs.has(type(component)):
        return False
    try:
        for field in attrs.fields(type(component)):
            setattr(component, field.name, getattr(component, field.name))
            return False
    except attrs.exceptions.FrozenError:
        pass
    return True


def _from_spec(component: Component) -> Component:
    name = component.type_name
    require(not registry().shadows(type(component)), f'the type "{name}" loads another class. Rename it.')
    spec = through_json(write(component, component.kind))
    del spec["type"]
    copy: Component = read_fields(type(component), spec, component.kind)
    _compare_fields(copy, component)
    return copy


def _compare_fields(copy: Any, original: Any) -> None:
    """Field by field, as `repr` leaves the big ones out."""
    for field in attrs.fields(type(original)) if copy != original else ():
        name = field.name
        same(f"the copy's {name}", getattr(copy, name), "the original's", getattr(original, name))
    same("the copy", copy, "the original", original)


def warn_if_not_built(component: Component | Scanner) -> None:
    if accelerated() and defines(component, "kernel") and kernel_of(component) is None:
        try:
            component.kernel()
        except ImportError as error:
            warn(f"the kernel of {type(component).__name__} is not built, so it is not checked: {error}")


def _inputs_and_hosted_laws(component: Component, trial: Trial) -> tuple[Inputs, Laws]:
    __tracebackhide__ = True
    if isinstance(component, Model):
        with trial.law(IDS):
            host, vocab = host_of(component), _samples.vocab_of(component)
            strays = list(filterfalse(component.get_tokens().__contains__, vocab.values()))
            require(not strays, f"get_tokens() lacks the id {min(strays, default=0)} of get_vocab()")
            for token in vocab:  # Where they are computed, the two directions can disagree.
                require(host.token_to_id(token) is not None, f"the token {token!r:.60} has no id")
        characters = sorted({character for token in vocab for character in token})
        own = [*_samples.spread(list(vocab)), *_samples.spread(characters)]
        return _samples.texts(trial.texts, own), kernel_laws(host)
    own = _samples.strings_in(write(component, component.kind))
    if isinstance(component, Decoder):
        # A suffix in front of a token would be in no vocabulary, and no decoder of suffixes can stream it.
        marked = [token for mark in own for token in (mark, "a" + mark)]
        tokens = list(dict.fromkeys([*_samples.TOKENS, *marked, *trial.texts]))
        return _samples.token_lists(tokens), decoding_laws(host_of(component, tokens))
    with trial.law("a tokenizer can be built with it"):
        laws = kernel_laws(host_of(component))
    return _samples.texts(trial.texts, [*own, ADDED]), laws


def _alike(other: Component, original: Component) -> Callable[[Any], None]:
    first, second = ("first", "then") if other is original else ("the copy", "the original")
    return lambda value: same(first, answer(other, value), second, answer(original, value))
