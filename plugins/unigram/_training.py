"""Starts from all frequent substrings, fits their probabilities by EM, and prunes the least used."""

import contextlib
import math
from array import array
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from typing import TypeVar

import attrs

import tokfw
from tokfw.vocab import BYTE_TOKENS
from tokfw_plugins.unigram._model import Unigram
from tokfw_plugins.unigram._training_lattice import LONGEST_PIECE, Lattice

_U = TypeVar("_U", bound=Unigram)

_SEEDS_OF_A_LENGTH = 2  # times the size of the vocabulary
_EM_STEPS = 2
_KEPT_IN_A_ROUND = 0.75
# The lattice needs room for each piece at each place of one word, so a longer word is cut.
_LONGEST_WORD = 4096
# No piece counts less. With this, no product over LONGEST_PIECE characters leaves the range of a float.
_LEAST_COUNT = 0.01


def train(
    model: _U,
    word_counts: Mapping[str, int],
    vocab_size: int,
    reserved: Sequence[str],
    alphabet: str,
    min_frequency: int,
    max_token_length: int | None,
) -> _U:
    unknown = _unknown_piece(model, reserved, covers_all=bool(alphabet))
    fallback = BYTE_TOKENS if model.byte_fallback else ()
    fixed = dict.fromkeys([*reserved, *([] if unknown is None else [unknown]), *fallback])
    # With its characters as pieces, the text "<0x41>" is never taken for that byte.
    characters = sorted(set("".join([*word_counts, alphabet, *fallback])))
    room = max(vocab_size - len({*fixed, *characters}), 0)
    # A string that occurs once is never worth a piece.
    least, longest = max(min_frequency, 2), min(max_token_length or LONGEST_PIECE, LONGEST_PIECE)
    scores = _learn(word_counts, characters, room, fixed, least, longest)
    # A fixed piece loses to any split of its text, so only an added token's match gives its id.
    lowest = float(math.floor(min(scores.values(), default=0)))
    vocab = [(piece, scores.pop(piece, (lowest - 1) * len(piece))) for piece in fixed]
    vocab += sorted(scores.items(), key=lambda entry: (-entry[1], entry[0]))
    unk_id = None if unknown is None else list(fixed).index(unknown)
    return attrs.evolve(model, vocab=vocab, unk_id=unk_id, float32=False, unmatched=())


def _unknown_piece(model: Unigram, reserved: Sequence[str], covers_all: bool) -> str | None:
    """An untrained model cannot name one, as `unk_id` must lie in the vocabulary."""
    if model.unk_id is not None:
        return model.vocab[model.unk_id][0]
    named = (token for token in reserved if token.strip("<|>[]").lower() in ("unk", "unknown"))
    return next(named, None if covers_all else "<unk>")


def _learn(
    word_counts: Mapping[str, int],
    characters: list[str],
    room: int,
    taken: Container[str],
    least: int,
    longest: int,
) -> dict[str, float]:
    """The scores of the characters, and of up to `room` longer pieces that occur at least `least` times."""
    lattice = _lattice_of(word_counts, characters)
    pieces, counts = _seed(lattice, characters, _SEEDS_OF_A_LENGTH * (room + len(characters)), least, longest)
    singles = range(len(characters))
    longer = [i for i in range(len(characters), len(pieces)) if pieces[i] not in taken]
    while True:
        for _ in range(_EM_STEPS):
            counts = lattice.expected_counts(_probabilities(counts, [*singles, *longer]))
        if len(longer) <= room:
            break
        # Pruning by the loss of likelihood, as sentencepiece does, gave 1% more tokens on unseen English.
        longer.sort(key=counts.__getitem__, reverse=True)
        del longer[max(int(len(longer) * _KEPT_IN_A_ROUND), room) :]
    probabilities = _probabilities(counts, [*singles, *longer])
    # Seven decimals are read back exactly by every JSON parser, that of tokenizers included.
    return {pieces[i]: round(math.log(probabilities[i]), 7) for i in [*singles, *longer]}


def _lattice_of(word_counts: Mapping[str, int], characters: list[str]) -> Lattice:
    words = Counter(dict.fromkeys(characters, 0))
    for word, count in word_counts.items():
        for start in range(0, len(word), _LONGEST_WORD):
            words[word[start : start + _LONGEST_WORD]] += count
    ordered = sorted(words)  # sums of floats depend on their order, and that of the texts must not matter
    numbers = {character: number for number, character in enumerate(characters)}
    text = array("i", map(numbers.__getitem__, "".join(ordered)))
    sizes, counts = [len(word) for word in ordered], [words[word] for word in ordered]
    if tokfw.accelerated():
        with contextlib.suppress(ImportError):
            from tokfw_plugins.unigram import _training_kernel

            return _training_kernel.Lattice(text, sizes, counts)
    return Lattice(text, sizes, counts)


def _seed(
    lattice: Lattice, characters: list[str], most_of_a_length: int, least: int, longest: int
) -> tuple[list[str], list[float]]:
    """Grows the lattice by the most frequent strings that repeat. Gives each piece's text and count."""
    pieces, counts = list(characters), lattice.expected_counts([1.0] * len(characters))
    for _ in range(longest - 1):
        found = lattice.candidates()
        repeated = [halves for halves, count in found.items() if count >= least]
        chosen = sorted(repeated, key=found.__getitem__, reverse=True)[:most_of_a_length]
        if not chosen:
            break
        lattice.grow(chosen)
        pieces += [pieces[without_last] + pieces[without_first][-1] for without_last, without_first in chosen]
        counts += map(found.__getitem__, chosen)
    return pieces, counts


def _probabilities(counts: list[float], kept: list[int]) -> list[float]:
    """Zero for each piece that is not kept."""
    weights = [max(counts[piece], _LEAST_COUNT) for piece in kept]
    total, probabilities = math.fsum(weights), [0.0] * len(counts)
    for piece, weight in zip(kept, weights, strict=True):
        probabilities[piece] = weight / total
    return probabilities
