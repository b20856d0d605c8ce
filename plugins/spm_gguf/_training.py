"""Learns pieces for `MergeByScore`, by BPE's method. The earlier a piece is learnt, the higher it scores."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice, pairwise
from typing import TypeVar

import attrs

from tokfw import Tokenizer
from tokfw.training import learn_merges
from tokfw.vocab import BYTE_TOKENS
from tokfw_plugins.spm_gguf._model import MergeByScore

_M = TypeVar("_M", bound=MergeByScore)

# sentencepiece refuses a file in which a piece holds this character, so it is never learnt.
_NUL = "\0"
_FLOAT32_DIGITS = 24


def train(
    model: _M,
    word_counts: Mapping[str, int],
    vocab_size: int,
    reserved: Sequence[str],
    alphabet: str,
    min_frequency: int,
    max_token_length: int | None,
) -> _M:
    unknown = _unknown_piece(model, reserved)
    fixed = list(dict.fromkeys([*reserved, unknown, *(BYTE_TOKENS if model.byte_fallback else ())]))
    characters = set("".join(word_counts)).union(alphabet) - {_NUL}
    new_characters = sorted(characters.difference(fixed))
    words = ((part, count) for word, count in word_counts.items() for part in word.split(_NUL))
    merges = learn_merges(
        words, fixed + new_characters, min_frequency=min_frequency, max_token_length=max_token_length
    )
    room = max(vocab_size - len(fixed) - len(new_characters), 0)
    # This is the order of sentencepiece's own files: the characters come last.
    pieces = [*(piece for _, _, piece, _ in islice(merges, room)), *new_characters]
    return attrs.evolve(
        model,
        vocab=[*((piece, 0.0) for piece in fixed), *zip(pieces, _scores_below(1.0), strict=False)],
        unk_id=fixed.index(unknown),
        unmatched=[id_ for id_, piece in enumerate(fixed) if piece not in characters],
        whole=(),
        unused=(),
    )


def _unknown_piece(model: MergeByScore, reserved: Sequence[str]) -> str:
    """The model's own. An empty model has none yet, and takes a special token of such a name."""
    if model.unk_id is not None:
        return model.vocab[model.unk_id][0]
    return next((token for token in reserved if token.strip("<|>[]").lower() in ("unk", "unknown")), "<unk>")


def extend(
    model: _M,
    word_counts: Mapping[str, int],
    count: int,
    added: Mapping[str, int],
    min_frequency: int,
    max_token_length: int | None,
) -> _M:
    """New pieces score below all old ones, so they join the tokens that the model gives now."""
    model = _with_added(model, added)
    missing = sorted(set("".join(word_counts)) - model.get_vocab().keys() - {_NUL})
    complete = attrs.evolve(_grown(model, missing), dropout=None)
    words = list(_runs_of_pieces(complete, word_counts))
    merges = learn_merges(
        words, complete.get_vocab(), min_frequency=min_frequency, max_token_length=max_token_length
    )
    # Each gain is minus the number of tokens that a piece saves, and the piece. A merge saves no more than
    # a character in it does, and on a tie the character comes first.
    gains = heapq.merge(
        _gains_of_characters(set(missing), words, min_frequency),
        ((-occurrences, piece) for _, _, piece, occurrences in merges),
        key=lambda gain: gain[0],
    )
    return _grown(model, [piece for _, piece in islice(gains, count)])


def _with_added(model: _M, added: Mapping[str, int]) -> _M:
    """The added tokens that lie past the model's end become pieces, so that new ids can follow theirs."""
    by_id = {id_: token for token, id_ in added.items()}
    ids = range(len(model.vocab), max(by_id, default=-1) + 1)
    # A list of pieces can have no gap, so an id that no token has gets a filler.
    pieces = [(by_id.get(id_, f"[PAD{id_}]"), 0.0) for id_ in ids]
    return attrs.evolve(model, vocab=[*model.vocab, *pieces], unmatched=[*model.unmatched, *ids])


def _runs_of_pieces(model: MergeByScore, word_counts: Mapping[str, int]) -> Iterator[tuple[list[str], int]]:
    """The words as the model's pieces, cut wherever a piece joins nothing, as a byte token does."""
    ids, bounds = Tokenizer(model).encode_batch_flat(list(word_counts))
    lone = {*model.whole, *map(model.get_vocab().get, model.get_fallback_tokens())}
    for (start, end), count in zip(pairwise(bounds), word_counts.values(), strict=True):
        for is_lone, run in groupby(ids[start:end], lone.__contains__):
            if not is_lone:
                yield [model.vocab[id_][0] for id_ in run], count


def _gains_of_characters(
    missing: set[str], words: list[tuple[list[str], int]], min_frequency: int
) -> list[tuple[int, str]]:
    counts: Counter[str] = Counter()
    for pieces, count in words:
        for piece in filter(missing.__contains__, pieces):
            counts[piece] += count
    return sorted((-n * max(len(c.encode()) - 1, 1), c) for c, n in counts.items() if n >= min_frequency)


def _grown(model: _M, pieces: list[str]) -> _M:
    scores = _scores_below(min((score for _, score in model.vocab), default=1.0))
    return attrs.evolve(model, vocab=[*model.vocab, *zip(pieces, scores, strict=False)])


def _scores_below(score: float) -> Iterator[float]:
    """Falling whole numbers that stay distinct as float32, in which `.model` and GGUF files hold scores.

    The step is 1 for small numbers. Llama's runs of spaces score -1e9, where float32 has steps of 64.
    """
    while True:
        step = 2.0 ** max(math.frexp(score)[1] - _FLOAT32_DIGITS, 0)
        score = (math.ceil(score / step) - 1) * step
        yield score
