"""Learns merges: from nothing, or on top of those that a model has."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple, TypeVar

import attrs

from tokfw import Tokenizer
from tokfw.training import learn_merges
from tokfw.vocab import BYTE_TOKENS
from tokfw_plugins.bpe_bytelevel._merge_list import Pair
from tokfw_plugins.bpe_bytelevel._model import BPE

_B = TypeVar("_B", bound=BPE)


class _Gain(NamedTuple):
    """A token that could be added."""

    token: str
    occurrences: int
    saved: int
    """How many tokens fewer the text then takes."""
    merge: Pair | None
    """None for a single character."""


def train(
    model: _B,
    word_counts: Mapping[str, int],
    vocab_size: int,
    reserved: Sequence[str],
    alphabet: str,
    min_frequency: int,
    max_token_length: int | None,
) -> _B:
    unknown = [] if model.unk_token is None else [model.unk_token]
    fallback = BYTE_TOKENS if model.byte_fallback else ()
    symbols = set("".join(word_counts)).union(alphabet, *map(model.spellings_of, alphabet))
    for word in word_counts:
        symbols.update(model._with_marks(word))
    tokens = list(dict.fromkeys([*reserved, *unknown, *fallback, *sorted(symbols)]))
    words = ((model._with_marks(word), count) for word, count in word_counts.items())
    merges = _merges(model, words, tokens, min_frequency, max_token_length)
    gains = list(islice(merges, max(vocab_size - len(tokens), 0)))
    return _grown(model, {token: id_ for id_, token in enumerate(tokens)}, (), gains)


def extend(
    model: _B,
    word_counts: Mapping[str, int],
    count: int,
    added: Mapping[str, int],
    min_frequency: int,
    max_token_length: int | None,
) -> _B:
    """New merges rank after all old ones, so they work on the tokens that the model gives now."""
    # The added tokens join the vocabulary. Otherwise a file's readers would number them after its new end.
    vocab = model.vocab | dict(added)
    characters = _missing_characters(model, word_counts, vocab)
    complete = _grown(attrs.evolve(model, dropout=None, merges=()), vocab, model.merges, characters)
    words = _tokenized(complete, word_counts)
    merges = _merges(model, words, complete.vocab, min_frequency, max_token_length)
    # A merge saves no more than a character in it does, and on a tie the character comes first.
    frequent = [gain for gain in characters if gain.occurrences >= min_frequency]
    gains = heapq.merge(frequent, merges, key=lambda gain: -gain.saved)
    return _grown(model, vocab, model.merges, list(islice(gains, count)))


def _merges(
    model: BPE,
    words: Iterable[tuple[Iterable[str], int]],
    tokens: Iterable[str],
    min_frequency: int,
    max_token_length: int | None,
) -> Iterator[_Gain]:
    for left, right, token, occurrences in learn_merges(
        words,
        tokens,
        model.continuing_subword_prefix or "",
        suffix=model.end_of_word_suffix or "",
        min_frequency=min_frequency,
        max_token_length=max_token_length,
    ):
        yield _Gain(token, occurrences, occurrences, (left, right))


def _missing_characters(model: BPE, word_counts: Mapping[str, int], vocab: Mapping[str, int]) -> list[_Gain]:
    """The characters that are bytes, unknown or dropped so far, the most useful first."""
    counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        for symbol in model._with_marks(word):
            if symbol not in vocab:
                counts[symbol] += count
    gains = [_Gain(symbol, n, n * max(len(symbol.encode()) - 1, 1), None) for symbol, n in counts.items()]
    return sorted(gains, key=lambda gain: (-gain.saved, gain.token))


def _tokenized(model: BPE, word_counts: Mapping[str, int]) -> Iterator[tuple[Iterable[str], int]]:
    ids, bounds = Tokenizer(model).encode_batch_flat(list(word_counts))
    tokens = model.get_tokens()
    for (start, end), count in zip(pairwise(bounds), word_counts.values(), strict=True):
        yield map(tokens.__getitem__, ids[start:end]), count


def _grown(model: _B, vocab: dict[str, int], merges: Sequence[Pair], gains: Sequence[_Gain]) -> _B:
    first_id = max(vocab.values(), default=-1) + 1
    return attrs.evolve(
        model,
        vocab=vocab | {gain.token: id_ for id_, gain in enumerate(gains, first_id)},
        merges=[*merges, *(gain.merge for gain in gains if gain.merge)],
    )
