"""Puts a new model into a tokenizer, and updates all that refers to a token by its id."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from tokfw._added import AddedToken
from tokfw._components import Model, PostProcessor
from tokfw._components.renumbering import template_ids, with_ids_by_trial
from tokfw._errors import InputError, PluginError
from tokfw._tokenizer import Tokenizer


def named_tokens(tok: Tokenizer) -> list[str]:
    """The tokens that the padding, the template, the roles and the stop tokens refer to."""
    template = [token for _, token in sorted(template_ids(tok.post_processor))]
    names = [_padding_token(tok), *template, *tok.named_tokens.values(), *tok.stop_tokens]
    return [name for name in names if name]


def _padding_token(tok: Tokenizer) -> str | None:
    if tok.padding is None:
        return None
    with contextlib.suppress(InputError):  # A tokenizer that is yet to be trained may lack it.
        return tok._pad_token(tok.padding).token
    return tok.padding.pad_token


def with_model(tok: Tokenizer, model: Model, added_tokens: Iterable[AddedToken]) -> Tokenizer:
    """The pipeline of `tok` with a vocabulary in which any id may have changed."""
    added = [attrs.evolve(token, id=None) for token in added_tokens]
    bare = tok.replace(model=model, added_tokens=added, post_processor=None, padding=None)
    ids, padding = bare.get_vocab(), tok.padding
    if padding and (pad_token := _padding_token(tok)):
        padding = attrs.evolve(padding, pad_id=ids[pad_token], pad_token=pad_token)
    processor = renumbered(tok.post_processor, ids)
    return bare.replace(post_processor=processor, padding=padding, metadata=metadata_of(tok))


def metadata_of(tok: Tokenizer) -> dict[str, Any]:
    """Its metadata without the size of the old embedding matrix, which no longer fits."""
    return {key: value for key, value in tok.metadata.items() if key != "vocab_size"}


def renumbered(processor: PostProcessor | None, ids: Mapping[str, int]) -> PostProcessor | None:
    """The post-processor with these ids in its template. `ids` has each token that the template adds."""
    if processor is None:
        return None
    wanted = [(ids[token], token) for _, token in template_ids(processor)]
    result: object = processor.with_ids(ids)
    if not isinstance(result, PostProcessor):
        name = type(processor).__name__
        raise PluginError(f"{name}.with_ids() must return a post-processor, not {result!r:.60}")
    if template_ids(result) != wanted:  # A subclass can have ids that its inherited method does not know of.
        result = with_ids_by_trial(result, ids)
    if template_ids(result) != wanted:
        raise InputError(
            f"the post-processor {processor.type_name} does not keep each token's id in a field, so they "
            "cannot get new ids. Give it a with_ids() method, or leave it out and put it back with replace()."
        )
    return result
