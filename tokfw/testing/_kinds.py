"""What a component of each kind answers to an input, and the laws of that answer."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby, pairwise
from typing import Any

from tokfw._components import (
    Component,
    Decoder,
    Model,
    Normalizer,
    Place,
    PostProcessor,
    PreTokenizer,
    Slot,
    Token,
    defines,
)
from tokfw._components.contract import checked_pieces, checked_tokens
from tokfw._components.renumbering import template_ids
from tokfw._encoding.templates import template_of
from tokfw._errors import InputError, PluginError
from tokfw._inputs import is_text
from tokfw._pipeline.aligned import Aligned
from tokfw._pipeline.steps import steps_of
from tokfw.testing._samples import vocab_of
from tokfw.testing._tokenizers import IDS, NO_EXCEPTION, SPANS
from tokfw.testing._trial import Laws, Refused, require, same


def answer(component: Component, value: Any) -> Any:
    """All that the component says about a text, or a decoder about tokens. None gets an empty input."""
    if not value:
        return []
    if isinstance(component, Normalizer | PreTokenizer):
        return [_pieces(component, value, place) for place in Place]
    if isinstance(component, Model):
        return _listed(component.tokenize(value))
    if isinstance(component, PostProcessor):
        return [_listed(component.template(pair)) for pair in (False, True)], _trims(component, value)
    assert isinstance(component, Decoder)
    return _listed(component.decode(list(value)))


def _listed(result: Any) -> Any:
    return list(result) if isinstance(result, Iterator) else result


def laws_of(component: Component) -> Laws:
    if isinstance(component, Model):
        return _model_laws(component)
    laws = {NO_EXCEPTION: partial(_answers, component, set())}
    if isinstance(component, PostProcessor):
        return {**laws, **_post_processor_laws(component)}
    if isinstance(component, Decoder):
        return {**laws, **_decoder_laws(component)}
    return {**laws, SPANS: partial(answer, component)}


def _answers(component: Component, known: set[str], value: Any) -> None:
    """Any component may refuse with InputError, and a model with KeyError for a character that it lacks."""
    try:
        answer(component, value)
    except InputError:
        raise Refused from None
    except KeyError:
        if isinstance(component, Model) and not known.issuperset(value):
            raise Refused from None
        raise
    except PluginError:  # the core has found a bad span, which the next law reports
        if not isinstance(component, Normalizer | PreTokenizer):
            raise


def _pieces(component: Normalizer | PreTokenizer, text: str, place: Place) -> list[tuple[str, Any]]:
    """What the core makes of the edits and spans, which it checks: each piece, and its characters' spans."""
    pieces = [Aligned.of(text)]
    for step in steps_of(component):
        pieces = [part for piece in pieces for part in step.split(step.rewrite(piece, place), place)]
    return [(piece.text, list(zip(piece.starts, piece.ends, strict=True))) for piece in pieces]


def _model_laws(model: Model) -> Laws:
    ids = model.get_tokens()

    def known_ids(word: str) -> None:
        tokens = answer(model, word)
        for token in tokens if isinstance(tokens, list | tuple) else ():
            if isinstance(token, Token):
                require(token.id in ids, f"it returned the id {token.id!r}")

    def sound_spans(word: str) -> None:
        for a, b in pairwise(checked_tokens(model, answer(model, word), word, ids)):
            # The bytes of one character may each have a token, so spans can overlap.
            require(a.start <= b.start and a.end <= b.end, f"the span {b[1:3]} comes after {a[1:3]}")

    known = {token for token in vocab_of(model) if len(token) == 1}
    return {NO_EXCEPTION: partial(_answers, model, known), IDS: known_ids, SPANS: sound_spans}


def _trims(processor: PostProcessor, token: str) -> list[tuple[tuple[int, int], Any]]:
    """Spans and what `trim` makes of them. A token of bytes, or with a mark, is longer than its span."""
    cases = [(0, len(token), True), (3, 3 + len(token), False), (0, 1, True), (3, 4, False)]
    return [((start, end), processor.trim(token, start, end, first)) for start, end, first in cases]


def _post_processor_laws(processor: PostProcessor) -> Laws:
    def whole_templates(_: str) -> None:
        for pair in (False, True):
            held = {part.sequence for part in template_of(processor, pair) if isinstance(part, Slot)}
            require(len(held) == 1 + pair, f"template(pair={pair}) holds only the sequences {sorted(held)}")

    def renumbers(_: str) -> None:
        before = template_ids(processor)
        ids = {token: id_ + 1 for id_, token in before}
        if defines(processor, "with_ids"):
            after = template_ids(processor.with_ids(ids))
            same("its template then has", after, "and not", [(ids[token], token) for _, token in before])

    def inside(token: str) -> None:
        for (start, end), span in _trims(processor, token) if token else ():
            sound = isinstance(span, tuple) and [*map(type, span)] == [int, int]
            require(sound and start <= span[0] <= span[1] <= end, f"trim made {span!r} of {(start, end)}")

    def declared(token: str) -> None:
        for before, after in _trims(processor, token) if token and not processor.trims else ():
            same("trim gives", after, "but trims is false, so tokfw reports", before)

    return {
        "a template holds each sequence, and special tokens": whole_templates,
        "with_ids gives the template those ids": renumbers,
        SPANS: inside,
        "trims says whether trim changes anything": declared,
    }


def _decoder_laws(decoder: Decoder) -> Laws:
    def strings(tokens: list[str]) -> None:
        pieces = checked_pieces(decoder, answer(decoder, tokens), tokens)
        require(all(map(is_text, pieces)), f"{pieces!r} holds a lone surrogate")
        require(not decoder.joins or len(pieces) <= 1, f"joins is true, but the pieces are {pieces!r}")

    def spelt_alike(tokens: list[str]) -> None:
        if tokens and defines(decoder, "spell") and (pieces := _spelt(decoder, tokens)) is not None:
            same("by spell", pieces, "by decode", list(answer(decoder, tokens)))

    return {"decode returns pieces of text": strings, "spell equals decode": spelt_alike}


def _spelt(decoder: Decoder, tokens: list[str]) -> list[str] | None:
    """The pieces that `spell` promises. It promises none for bytes that are not UTF-8."""
    spellings: list[Any] = [decoder.spell(token, i == 0) for i, token in enumerate(tokens)]
    if None in spellings:
        return None
    pieces: list[str] = []
    for kind, group in groupby(spellings, type):
        run = list(group)
        try:
            pieces += [b"".join(run).decode()] if kind is bytes else run
        except UnicodeDecodeError:
            return None
    return ["".join(pieces)] if decoder.joins else pieces
