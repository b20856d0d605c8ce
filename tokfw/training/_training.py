"""A new vocabulary for a pipeline."""

import contextlib
import inspect
from collections.abc import Iterable

import attrs

from tokfw._added import AddedToken
from tokfw._components import Model
from tokfw._errors import InputError, warn
from tokfw._inputs import as_list, as_text
from tokfw._options import ROLES
from tokfw._pipeline.steps import steps_of
from tokfw._tokenizer import Tokenizer, check_tokenizer
from tokfw.text import BYTE_ALPHABET
from tokfw.training._checks import as_size, checked_model
from tokfw.training._templates import renumbered, specials_of
from tokfw.training._words import count_words


def train(
    tok: Tokenizer, texts: Iterable[str], vocab_size: int, special_tokens: Iterable[str | AddedToken] = ()
) -> Tokenizer:
    """A tokenizer with the pipeline of `tok`, and `vocab_size` tokens in all, learnt from the texts.

    `special_tokens` get the first ids. The added, template, padding and role tokens of `tok` follow.
    """
    check_tokenizer(tok)
    vocab_size = as_size(vocab_size, "vocab_size")
    added = _added_tokens(tok, special_tokens)
    reserved = list(dict.fromkeys([*added, *_named_tokens(tok)]))
    alphabet = BYTE_ALPHABET if any(step.byte_level for step in steps_of(tok.pre_tokenizer)) else ""

    # What must fail does so before any text is read.
    if type(tok.model).train is Model.train:
        tok.model.train({}, vocab_size)
    if vocab_size < (least := max(len({*reserved, *alphabet}), len(reserved) + 1)):
        raise _too_small(vocab_size, least, reserved)
    renumbered(tok.post_processor, {}, {token: id_ for id_, token in enumerate(reserved)})

    counts = count_words(tok.with_added_tokens(added.values()), texts)
    model, is_full = _trained(tok.model, counts, vocab_size, reserved, alphabet)
    trained = _with_model(tok, model, added, reserved)
    if trained.vocab_size > vocab_size:
        raise _too_small(vocab_size, trained.vocab_size, reserved)
    if not is_full:
        warn(f"too little text for {vocab_size} tokens: the vocabulary has {trained.vocab_size}")
    if missing := set(alphabet) - model.get_vocab().keys():
        warn(f"{type(model).__name__}.train() left {len(missing)} of the 256 bytes out of the vocabulary")
    return trained


def _too_small(vocab_size: int, least: int, reserved: list[str]) -> InputError:
    return InputError(
        f"vocab_size {vocab_size} is too small: the alphabet and {len(reserved)} special and added tokens "
        f"need at least {least}"
    )


def _added_tokens(tok: Tokenizer, special_tokens: Iterable[str | AddedToken]) -> dict[str, AddedToken]:
    """The added tokens of the result, in order and without ids."""
    old = {token.content: token for token in tok.added_tokens}
    added = {}
    for position, token in enumerate(as_list(special_tokens, "special_tokens")):
        if not isinstance(token, AddedToken):
            content = as_text(token, f"special token {position}")
            token = old.get(content) or AddedToken(content, special=True)
        if not token.content:
            raise InputError(f"special token {position} is empty")
        added[token.content] = attrs.evolve(token, special=True)
    lacking = [AddedToken(name, special=True) for name in _named_tokens(tok) if tok.token_to_id(name) is None]
    for token in [*old.values(), *lacking]:
        added.setdefault(token.content, token)
    return {content: attrs.evolve(token, id=None) for content, token in added.items()}


def _named_tokens(tok: Tokenizer) -> list[str]:
    """The tokens that the padding, the template and the roles refer to."""
    template = [special.token for special in sorted(specials_of(tok.post_processor))]
    return [name for name in [_padding_token(tok), *template, *(getattr(tok, r) for r in ROLES)] if name]


def _padding_token(tok: Tokenizer) -> str | None:
    if tok.padding is None:
        return None
    with contextlib.suppress(InputError):  # a tokenizer that is yet to be trained may lack it
        return tok._pad_token(tok.padding).token
    return tok.padding.pad_token


def _trained(
    model: Model, counts: dict[str, int], vocab_size: int, reserved: list[str], alphabet: str
) -> tuple[Model, bool]:
    """The new model, and whether it has filled its room. What it has no keyword for is done for it."""
    declared = inspect.signature(model.train).parameters
    keywords: dict[str, object] = {}
    if "reserved" in declared:
        keywords["reserved"] = reserved
    else:
        vocab_size -= len(reserved)
    if "alphabet" in declared:
        keywords["alphabet"] = alphabet
    else:
        counts |= {character: 1 for character in alphabet if character not in counts}
    trained = checked_model(model.train(counts, vocab_size, **keywords), model, "train")
    return trained, len(trained.get_vocab()) >= vocab_size


def _with_model(tok: Tokenizer, model: Model, added: dict[str, AddedToken], reserved: list[str]) -> Tokenizer:
    vocab = model.get_vocab()
    tokens = [
        added.get(name) or AddedToken(name, special=True)
        for name in reserved
        if name in added or name not in vocab
    ]
    trained = tok.replace(model=model, added_tokens=tokens)
    ids, padding = trained.get_vocab(), tok.padding
    if padding and (pad_token := _padding_token(tok)):
        padding = attrs.evolve(padding, pad_id=ids[pad_token], pad_token=pad_token)
    processor = renumbered(tok.post_processor, tok.get_vocab(), ids)
    return trained.replace(post_processor=processor, padding=padding)
