"""A new vocabulary for a pipeline."""

from collections.abc import Iterable
from typing import Any

import attrs

from tokfw._added import AddedToken
from tokfw._components import Model
from tokfw._errors import InputError, warn
from tokfw._inputs import as_flag, as_list, as_text
from tokfw._tokenizer import Tokenizer, check_tokenizer
from tokfw.text import BYTE_ALPHABET
from tokfw.training._characters import is_byte_level, without_rare_characters
from tokfw.training._checks import as_coverage, as_size, checked_model, declares, limits_for
from tokfw.training._renumbering import named_tokens, renumbered, with_model
from tokfw.training._words import count_words


def train(
    tok: Tokenizer,
    texts: Iterable[str],
    vocab_size: int,
    special_tokens: Iterable[str | AddedToken] = (),
    *,
    whole_words: bool = False,
    character_coverage: float = 1.0,
    min_frequency: int = 1,
    max_token_length: int | None = None,
) -> Tokenizer:
    """A tokenizer with the pipeline of `tok`, and `vocab_size` tokens in all, learnt from the texts.

    `special_tokens` get the first ids. The added, template, padding and role tokens of `tok` follow.

    `whole_words`: the model gets the pre-tokenizer's pieces uncut, so tokens can span spaces that it leaves.
    `character_coverage`: the share of the text that the alphabet covers. The rarest characters stay out.
    `min_frequency`: no token is learnt that occurs less often.
    `max_token_length`: no token is learnt that has more characters, or bytes in a byte-level pipeline.
    """
    check_tokenizer(tok)
    vocab_size = as_size(vocab_size, "vocab_size")
    whole_words, coverage = as_flag(whole_words, "whole_words"), as_coverage(character_coverage)
    added = _added_tokens(tok, special_tokens)
    reserved = list(dict.fromkeys([*added, *named_tokens(tok)]))
    alphabet = BYTE_ALPHABET if is_byte_level(tok) else ""

    # What must fail does so before any text is read.
    if type(tok.model).train is Model.train:
        tok.model.train({}, vocab_size)
    limits = limits_for(tok.model, "train", min_frequency, max_token_length)
    if vocab_size < (least := max(len({*reserved, *alphabet}), len(reserved) + 1)):
        raise _too_small(vocab_size, least, reserved)
    renumbered(tok.post_processor, {token: id_ for id_, token in enumerate(reserved)})

    # The template plays no part in counting, and its ids may not fit the model that is yet to be trained.
    counter = tok.replace(added_tokens=[*tok.added_tokens, *added.values()], post_processor=None)
    counts = without_rare_characters(tok, count_words(counter, texts, whole_words), coverage)
    model, is_full = _trained(tok.model, counts, vocab_size, reserved, alphabet, limits)
    vocab = model.get_vocab()
    # A token that the pipeline names, and that the model has not taken in, becomes an added token.
    names = [name for name in reserved if name in added or name not in vocab]
    trained = with_model(tok, model, [added.get(name) or AddedToken(name, special=True) for name in names])
    if trained.vocab_size > vocab_size:
        raise _too_small(vocab_size, trained.vocab_size, reserved)
    if not is_full:
        within = f" within {' and '.join(limits)}" if limits else ""
        warn(f"too little text for {vocab_size} tokens{within}: the vocabulary has {trained.vocab_size}")
    if missing := set(alphabet) - vocab.keys():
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
    lacking = [AddedToken(name, special=True) for name in named_tokens(tok) if tok.token_to_id(name) is None]
    for token in [*old.values(), *lacking]:
        added.setdefault(token.content, token)
    return {content: attrs.evolve(token, id=None) for content, token in added.items()}


def _trained(
    model: Model,
    counts: dict[str, int],
    vocab_size: int,
    reserved: list[str],
    alphabet: str,
    limits: dict[str, int],
) -> tuple[Model, bool]:
    """The new model, and whether it has filled its room.

    For a model that does not declare `reserved` or `alphabet`, the room and the words are adjusted instead.
    """
    keywords: dict[str, Any] = dict(limits)
    if declares(model, "train", "reserved"):
        keywords["reserved"] = reserved
    else:
        vocab_size -= len(reserved)
    if declares(model, "train", "alphabet"):
        keywords["alphabet"] = alphabet
    else:
        counts |= {character: 1 for character in alphabet if character not in counts}
    trained = checked_model(model.train(counts, vocab_size, **keywords), model, "train")
    return trained, len(trained.get_vocab()) >= vocab_size
