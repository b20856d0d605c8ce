"""What becomes of the delimiters that a pre-tokenizer finds."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, cast, get_args

Span = tuple[int, int]
Behavior = Literal["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]

# The neighbours that become one word, as (is the left one a delimiter, is the right one).
JOINED = {
    "MergedWithPrevious": [(False, True)],
    "MergedWithNext": [(True, False)],
    "Contiguous": [(True, True), (False, False)],
}


def as_behavior(name: str) -> Behavior:
    """Also takes the spelling of tokenizers' Python classes, such as "merged_with_next"."""
    spelt = name.title().replace("_", "") if isinstance(name, str) and name.islower() else name
    return cast(Behavior, spelt if spelt in get_args(Behavior) else name)


def cut(length: int, matches: Iterable[Span], behavior: Behavior, invert: bool = False) -> Iterator[Span]:
    """The words of a text, some of them empty. The matches are its delimiters, or if inverted, the gaps."""
    stretches = _stretches(length, matches, invert)
    if behavior == "Removed":
        yield from ((start, end) for start, end, is_delimiter in stretches if not is_delimiter)
        return
    joined = JOINED.get(behavior, ())
    word_start, was_delimiter = 0, None
    for start, _, is_delimiter in stretches:
        if start > word_start and (was_delimiter, is_delimiter) not in joined:
            yield word_start, start
            word_start = start
        was_delimiter = is_delimiter
    yield word_start, length


def _stretches(length: int, matches: Iterable[Span], invert: bool) -> Iterator[tuple[int, int, bool]]:
    position = 0
    for start, end in matches:
        if start > position:
            yield position, start, invert
        yield start, end, not invert
        position = end
    if position < length:
        yield position, length, invert


def cut_kernel(scanner_kernel: Any, behavior: Behavior, invert: bool = False) -> object | None:
    """The kernel for a pre-tokenizer whose `split` only calls `cut`, or None if its scanner has no kernel."""
    from tokfw.kernel.base import PreTokenizerKernel
    from tokfw_plugins.pre_tokenizers._kernel import Cut

    return scanner_kernel and PreTokenizerKernel(splitter=Cut(scanner_kernel, behavior, invert))
