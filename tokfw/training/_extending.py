"""More tokens for a vocabulary whose ids must stay."""

from collections.abc import Iterable

from tokfw._components import Model, Place
from tokfw._errors import InputError, PluginError, warn
from tokfw._inputs import as_flag
from tokfw._tokenizer import Tokenizer, check_tokenizer
from tokfw.training._characters import without_rare_characters, without_shared_characters
from tokfw.training._checks import as_coverage, as_size, checked_model, limits_for
from tokfw.training._renumbering import metadata_of
from tokfw.training._words import count_words


def extend(
    tok: Tokenizer,
    texts: Iterable[str],
    count: int,
    *,
    whole_words: bool = False,
    character_coverage: float = 1.0,
    min_frequency: int = 1,
    max_token_length: int | None = None,
) -> Tokenizer:
    """A tokenizer with `count` more tokens, learnt from the texts. Every old id keeps its token.

    The options are those of `train`, and apply to the new tokens only.
    """
    check_tokenizer(tok)
    count = as_size(count, "count")
    whole_words, coverage = as_flag(whole_words, "whole_words"), as_coverage(character_coverage)
    added = tok._vocabulary.added_ids

    # What must fail does so before any text is read.
    if type(tok.model).extend is Model.extend:
        tok.model.extend({}, count, added)
    limits = limits_for(tok.model, "extend", min_frequency, max_token_length)

    counts = count_words(tok, texts, whole_words)
    counts = without_rare_characters(tok, counts, coverage, known=tok.model.get_vocab())
    counts = without_shared_characters(tok, counts, whole_words)
    model = checked_model(tok.model.extend(counts, count, added, **limits), tok.model, "extend")
    if lost := tok.get_vocab().items() - model.get_vocab().items():
        token, id_ = min(lost)
        raise PluginError(f"{type(model).__name__}.extend() must keep {token!r:.60} at the id {id_}")
    extended = tok.replace(model=model, metadata=metadata_of(tok))
    if (gained := extended.vocab_size - tok.vocab_size) < count:
        within = f" within {' and '.join(limits)}" if limits else ""
        warn(f"too little text for {count} new tokens{within}: it gave {gained}")
    return extended


def replaced_ids(old: Tokenizer, new: Tokenizer) -> dict[int, list[int]]:
    """For each id that `new` has gained, the ids that spell its token in `old`."""
    check_tokenizer(old, "old")
    check_tokenizer(new, "new")
    old_vocab, new_vocab = old.get_vocab(), new.get_vocab()
    if lost := old_vocab.items() - new_vocab.items():
        id_, token = min((id_, token) for token, id_ in lost)
        raise InputError(
            f"new does not extend old: the id {id_} was {token!r:.60}, and is {new.id_to_token(id_)!r:.60}"
        )
    gained = sorted((id_, token) for token, id_ in new_vocab.items() if token not in old_vocab)
    added = new._vocabulary.added
    return {
        id_: old._pipeline.ids(token, False, Place.CONTINUING)
        if id_ in added
        else old.model.split_token(token)
        for id_, token in gained
    }
