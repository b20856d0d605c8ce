"""More tokens for a vocabulary whose ids must stay."""

from collections.abc import Iterable

from tokfw._components import Model, Place
from tokfw._errors import InputError, PluginError, warn
from tokfw._tokenizer import Tokenizer, check_tokenizer
from tokfw.training._checks import as_size, checked_model
from tokfw.training._words import count_words


def extend(tok: Tokenizer, texts: Iterable[str], count: int) -> Tokenizer:
    """A tokenizer with `count` more tokens, learnt from the texts. Every old id keeps its token."""
    check_tokenizer(tok)
    count = as_size(count, "count")
    added = tok._vocabulary.added_ids
    if type(tok.model).extend is Model.extend:  # so that it fails before any text is read
        tok.model.extend({}, count, added)
    model = checked_model(tok.model.extend(count_words(tok, texts), count, added), tok.model, "extend")
    if lost := tok.get_vocab().items() - model.get_vocab().items():
        token, id_ = min(lost)
        raise PluginError(f"{type(model).__name__}.extend() must keep {token!r:.60} at the id {id_}")
    extended = tok.replace(model=model)
    if (gained := extended.vocab_size - tok.vocab_size) < count:
        warn(f"too little text for {count} new tokens: it gave {gained}")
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
