"""Byte-pair encoding's way to find tokens, which several kinds of model share."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

from tokfw.kernel import accelerated
from tokfw.training._pairs import Pairs


def learn_merges(
    words: Iterable[tuple[Iterable[str], int]],
    tokens: Iterable[str],
    prefix: str = "",
    *,
    suffix: str = "",
    min_frequency: int = 1,
    max_token_length: int | None = None,
) -> Iterator[tuple[str, str, str, int]]:
    """Joins the most frequent neighbours again and again: yields (left, right, new token, occurrences).

    Each word is its symbols, which are among `tokens`, and its count. The right symbol loses `prefix`.
    Every merge makes a token that did not exist. Of equally frequent pairs, that of the earliest tokens wins.

    It stops when no pair occurs `min_frequency` times. It skips a pair whose token would have more than
    `max_token_length` characters, not counting the marks `prefix` and `suffix`.
    """
    spellings = list(dict.fromkeys(tokens))
    numbers = {token: number for number, token in enumerate(spellings)}
    pairs = _pairs_of(([*map(numbers.__getitem__, symbols)], count) for symbols, count in words)
    while best := pairs.pop():
        left, right, occurrences = best
        if occurrences < min_frequency:
            return
        token = spellings[left] + spellings[right].removeprefix(prefix)
        length = len(token.removeprefix(prefix).removesuffix(suffix))
        if token not in numbers and (max_token_length is None or length <= max_token_length):
            numbers[token] = len(spellings)
            spellings.append(token)
            pairs.merge(left, right, numbers[token])
            yield spellings[left], spellings[right], token, occurrences


def _pairs_of(words: Iterable[tuple[Sequence[int], int]]) -> Pairs:
    if accelerated():
        with contextlib.suppress(ImportError):
            from tokfw.training import _pairs_kernel

            return _pairs_kernel.Pairs(words)
    return Pairs(words)
