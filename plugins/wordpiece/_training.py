"""Learns pieces by merging the most frequent neighbours, as tokenizers does."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import TypeVar

import attrs

from tokfw.training import learn_merges
from tokfw_plugins.wordpiece._model import WordPiece

_W = TypeVar("_W", bound=WordPiece)


def train(
    model: _W,
    word_counts: Mapping[str, int],
    vocab_size: int,
    reserved: Sequence[str],
    alphabet: str,
    min_frequency: int,
    max_token_length: int | None,
) -> _W:
    prefix = model.continuing_subword_prefix
    counts = {word: n for word, n in word_counts.items() if 0 < len(word) <= model.max_input_chars_per_word}
    characters = sorted(set("".join(word_counts)).union(alphabet))
    inner = {c: prefix + c for c in sorted(set("".join(word[1:] for word in counts)).union(alphabet))}
    tokens = list(dict.fromkeys([*reserved, model.unk_token, *characters, *inner.values()]))
    words = (([word[0], *map(inner.__getitem__, word[1:])], count) for word, count in counts.items())
    merges = learn_merges(
        words, tokens, prefix, min_frequency=min_frequency, max_token_length=max_token_length
    )
    learnt = [token for _, _, token, _ in islice(merges, max(vocab_size - len(tokens), 0))]
    return attrs.evolve(model, vocab={token: id_ for id_, token in enumerate(tokens + learnt)})
