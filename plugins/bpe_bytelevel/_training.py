"""Learns merges: from nothing, or on top of those that a model has."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple, TypeVar

import attrs

from tokfw import Tokenizer
from tokfw.training import learn_merges
from tokfw_plugins.bpe_bytelevel._merge_list import Pair
from tokfw_plugins.bpe_bytelevel._model import BPE

_B = TypeVar("_B", bound=BPE)


class _Gain(NamedTuple):
    """A token to add, how many tokens of the text it saves, and its merge unless it is a character."""

    saved: int
    token: str
    merge: Pair | None


def train(
    model: _B, word_counts: Mapping[str, int], vocab_size: int, reserved: Sequence[str], alphabet: str
) -> _B:
    unknown = [] if model.unk_token is None else [model.unk_token]
    fallback = [f"<0x{byte:02X}>" for byte in range(256)] if model.byte_fallback else []
    symbols = set("".join(word_counts))
    # A character thrice has it at the start, in the middle and at the end of a word.
    for word in [*word_counts, *alphabet, *(character * 3 for character in alphabet)]:
        symbols.update(_symbols(model, word))
    tokens = list(dict.fromkeys([*reserved, *unknown, *fallback, *sorted(symbols.union(alphabet))]))
    words = ((_symbols(model, word), count) for word, count in word_counts.items())
    gains = islice(_merges(model, words, tokens), max(vocab_size - len(tokens), 0))
    return _grown(model, {token: id_ for id_, token in enumerate(tokens)}, (), list(gains))


def extend(model: _B, word_counts: Mapping[str, int], count: int, added: Mapping[str, int]) -> _B:
    """New merges rank after all old ones, so they work on the tokens that the model gives now.

    The added tokens join the vocabulary, as a file's readers would else number them after its new end.
    """
    vocab = model.vocab | dict(added)
    characters = _missing_characters(model, word_counts, vocab)
    complete = _grown(attrs.evolve(model, dropout=None, merges=()), vocab, model.merges, characters)
    merges = _merges(model, _tokenized(complete, word_counts), complete.vocab)
    # A merge saves no more than a character in it does, and on a tie the character comes first.
    gains = heapq.merge(characters, merges, key=lambda gain: -gain.saved)
    return _grown(model, vocab, model.merges, list(islice(gains, count)))


def _symbols(model: BPE, word: str) -> Sequence[str]:
    """The word's characters, as the vocabulary spells them."""
    prefix, suffix = model.continuing_subword_prefix or "", model.end_of_word_suffix or ""
    if not (word and (prefix or suffix)):
        return word
    symbols = [word[0], *(prefix + character for character in word[1:])]
    symbols[-1] += suffix
    return symbols


def _merges(model: BPE, words: Iterable[tuple[Iterable[str], int]], tokens: Iterable[str]) -> Iterator[_Gain]:
    for left, right, token, occurrences in learn_merges(words, tokens, model.continuing_subword_prefix or ""):
        yield _Gain(occurrences, token, (left, right))


def _missing_characters(model: BPE, word_counts: Mapping[str, int], vocab: Mapping[str, int]) -> list[_Gain]:
    """The characters that are bytes, unknown or dropped so far, the most useful first."""
    saved: Counter[str] = Counter()
    for word, count in word_counts.items():
        for symbol in _symbols(model, word):
            if symbol not in vocab:
                saved[symbol] += count * max(len(symbol.encode()) - 1, 1)
    return [_Gain(saved[symbol], symbol, None) for symbol in sorted(saved, key=lambda s: (-saved[s], s))]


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
