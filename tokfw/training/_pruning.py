"""A smaller vocabulary for one domain, made only of old tokens, so that their embeddings can stay.

The texts are encoded once, and each token is counted. Then, round by round, the least used tokens go.
The count of each passes to the tokens that spell it from then on, which may save those in the next round.
"""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from tokfw._components import Model
from tokfw._errors import InputError, PluginError
from tokfw._inputs import as_flag
from tokfw._tokenizer import Tokenizer, check_tokenizer
from tokfw.text import BYTE_ALPHABET
from tokfw.training._characters import is_byte_level
from tokfw.training._checks import as_size, checked_model
from tokfw.training._renumbering import named_tokens, renumbered, with_model
from tokfw.training._words import batches_of, spelling_of
from tokfw.vocab import byte_ids

_KEPT_IN_A_ROUND = 0.8
_ADVICE = ". With keep_alphabet=False (--no-keep-alphabet), characters that the texts lack become unknown."

_PartsOf = Callable[[str], Sequence[str]]


def prune(
    tok: Tokenizer, texts: Iterable[str], vocab_size: int, *, keep_alphabet: bool = True
) -> tuple[Tokenizer, list[int]]:
    """A tokenizer with the `vocab_size` tokens of `tok` that serve the texts best, and their old ids.

    `old_ids[new id]` is the row of the old embedding matrix to keep. The added tokens all stay, and so does
    whatever spells other text: the byte tokens, or else every single character. With `keep_alphabet=False`,
    the characters that the texts lack may go, and are unknown from then on.
    """
    check_tokenizer(tok)
    vocab_size, keep_alphabet = as_size(vocab_size, "vocab_size"), as_flag(keep_alphabet, "keep_alphabet")
    model, old_ids = tok.model, tok.get_vocab()
    vocab, parts_of = model.get_vocab(), functools.cache(model.parts_of)

    # What must fail does so before any text is read.
    if type(model).with_tokens is Model.with_tokens:
        model.with_tokens(())
    if vocab_size > len(old_ids):
        raise InputError(f"vocab_size {vocab_size} exceeds the {len(old_ids)} tokens that there are to keep")
    if missing := [token for token in named_tokens(tok) if token not in old_ids]:
        raise InputError(f"the template or the padding has {missing[0]!r:.60}, which the vocabulary lacks")
    renumbered(tok.post_processor, {token: id_ + 1 for token, id_ in old_ids.items()})
    room = vocab_size - (len(old_ids) - len(vocab))
    needed = _needed(tok, vocab if keep_alphabet else (), room, parts_of)

    counts = _token_counts(tok, texts)
    if not keep_alphabet:
        needed = _needed(tok, counts, room, parts_of)
    used = _most_used(model, needed, counts, room, parts_of)
    # Room that is left over goes to the earliest tokens, and first to those in the characters of the texts.
    characters = set("".join(counts))
    spare = sorted(vocab, key=lambda token: (not characters.issuperset(token), vocab[token]))
    kept = islice(_with_parts(chain(used, spare), parts_of), room)

    pruned = with_model(tok, _with_tokens(model, kept), tok.added_tokens)
    new_ids = pruned.get_vocab()
    return pruned, [old_ids[token] for token in sorted(new_ids, key=new_ids.__getitem__)]


def _token_counts(tok: Tokenizer, texts: Iterable[str]) -> Counter[str]:
    """How often the model gives each of its tokens."""
    ids: Counter[int] = Counter()
    for batch in batches_of(texts):
        ids.update(tok.encode_batch_flat(batch, add_special_tokens=False)[0])
    if not ids:
        raise InputError("there is no text to prune for: the texts are empty, or the pipeline leaves no word")
    return Counter({token: ids[id_] for token, id_ in tok.model.get_vocab().items() if id_ in ids})


def _needed(tok: Tokenizer, covered: Iterable[str], room: int, parts_of: _PartsOf) -> list[str]:
    """The model's tokens that must stay, so that it can still spell all the tokens in `covered`."""
    vocab = tok.model.get_vocab()
    named = [*(token.content for token in tok.added_tokens), *named_tokens(tok)]
    fixed = [*named, *tok.model.get_fallback_tokens()]
    alphabet = _alphabet(tok, set(covered).difference(fixed))
    needed = list(_with_parts(filter(vocab.__contains__, fixed + alphabet), parts_of))
    if len(needed) > room:
        outside = len({*named} - vocab.keys())
        can_go = len(_alphabet(tok, set())) < len(alphabet) and covered is vocab
        raise InputError(
            f"vocab_size {room + outside} is too small: the alphabet and {len(set(named))} special and added "
            f"tokens need at least {len(needed) + outside}" + (_ADVICE if can_go else "")
        )
    return needed


def _alphabet(tok: Tokenizer, covered: set[str]) -> list[str]:
    """The smallest tokens that spell the `covered` ones, where byte tokens cannot."""
    model, vocab = tok.model, tok.model.get_vocab()
    fallback = {token: vocab[token] for token in model.get_fallback_tokens()}
    if is_byte_level(tok):
        characters = set(BYTE_ALPHABET)
    else:
        # A word mark that fell back on its bytes would decode as "▁", and not as a space.
        characters = {c for c in set("".join(covered)) if not byte_ids(c, fallback)} | spelling_of(tok, " ")
    spellings = {character: model.spellings_of(character) for character in sorted(characters)}
    alphabet = [token for token in chain(*spellings.values()) if token in vocab]
    # A character can lie in a longer token and have none of its own. Then that token is the smallest.
    lacking = {character for character, own in spellings.items() if not all(map(vocab.__contains__, own))}
    if suspects := sorted(token for token in covered if not lacking.isdisjoint(token)):
        bare = _with_tokens(model, {*alphabet, *fallback})
        fallback_ids = {bare.get_vocab()[token] for token in fallback}
        alphabet += [token for token in suspects if not _spells(bare, token, fallback_ids)]
    return alphabet


def _spells(model: Model, token: str, fallback_ids: set[int]) -> bool:
    try:
        return fallback_ids.isdisjoint(model.split_token(token))
    except InputError:  # It lacks a character, and has no unknown token.
        return False


def _most_used(
    model: Model, needed: list[str], counts: Counter[str], room: int, parts_of: _PartsOf
) -> list[str]:
    """The needed tokens, and as many of the used ones as fit."""
    old_ids, counts = model.get_vocab(), counts.copy()
    while True:
        # A token is used also each time that it is a step on the way to a longer one.
        uses: Counter[str] = Counter()
        for token, count in counts.items():
            for part in _with_parts([token], parts_of):
                uses[part] += count
        by_use = sorted(uses, key=lambda token: (-uses[token], old_ids[token]))
        ranked = list(_with_parts(needed + by_use, parts_of))
        if len(ranked) <= room:
            return ranked
        size = len(needed) + int((len(ranked) - len(needed)) * _KEPT_IN_A_ROUND)
        model = _with_tokens(model, ranked[: max(size, room)])
        tokens = model.get_tokens()
        for token in counts.keys() - model.get_vocab().keys():
            count = counts.pop(token)
            for id_ in model.split_token(token):
                counts[tokens[id_]] += count


def _with_parts(tokens: Iterable[str], parts_of: _PartsOf) -> Iterator[str]:
    """Each token once, after all its parts. So the result can be cut off anywhere."""
    seen: set[str] = set()
    for first in tokens:
        pending = [(first, False)]
        while pending:
            token, has_parts = pending.pop()
            if has_parts:
                yield token
            elif token not in seen:
                seen.add(token)
                pending += [(token, True), *((part, False) for part in parts_of(token))]


def _with_tokens(model: Model, tokens: Iterable[str]) -> Model:
    """The model with only these tokens, in their old order."""
    ordered = sorted(tokens, key=model.get_vocab().__getitem__)
    smaller = checked_model(model.with_tokens(ordered), model, "with_tokens")
    if smaller.get_vocab() != {token: id_ for id_, token in enumerate(ordered)}:
        raise PluginError(f"{type(model).__name__}.with_tokens() must number just the given tokens, from 0")
    return smaller
