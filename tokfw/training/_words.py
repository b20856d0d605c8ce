"""From texts to the counts of the words that a tokenizer's model would see."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from zlib import crc32

from tokfw._errors import InputError, warn
from tokfw._inputs import as_text
from tokfw._tokenizer import Tokenizer

_BATCH_CHARACTERS = 1 << 18
_LONGEST_FRAGMENT = 64
_MOST_FRAGMENT_CHARACTERS = 1 << 23


def count_words(tok: Tokenizer, texts: Iterable[str], whole_words: bool) -> dict[str, int]:
    """Reads the texts once, and holds one batch of them at a time."""
    batches = map(tok._pipeline.count_words, batches_of(texts))
    fragment = None if whole_words else _fragment_pattern(tok)
    counts = _fragments(batches, fragment) if fragment else _summed(batches)
    if not counts:
        raise InputError("there is no text to train on: the texts are empty, or the pipeline leaves no word")
    return dict(counts)


def batches_of(texts: Iterable[str]) -> Iterator[list[str]]:
    """The user's texts, checked, a few hundred kilobytes at a time."""
    try:
        items = None if isinstance(texts, str | bytes | bytearray | Mapping) else iter(texts)
    except TypeError:
        items = None
    if items is None:
        raise InputError(f"texts must be an iterable of str, such as a list, not {type(texts).__name__}")
    batch, size = [], 0
    for position, text in enumerate(items):
        batch.append(as_text(text, f"text {position}"))
        size += len(text) + 1
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def _summed(batches: Iterable[Mapping[str, int]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for batch in batches:
        counts.update(batch)
    return counts


def spelling_of(tok: Tokenizer, white_space: str) -> set[str]:
    """The characters as which this white space reaches the model: " " may be "▁", or be dropped."""

    def characters(text: str) -> Counter[str]:
        return Counter("".join(Counter(tok._pipeline.count_words([text])).elements()))

    # What the pipeline puts in front of every text is in both, and so does not count.
    return set(characters("q".join(["", *white_space, ""])) - characters("q" * (len(white_space) + 1)))


def _fragment_pattern(tok: Tokenizer) -> re.Pattern[str] | None:
    """For a pipeline that does not cut at spaces: finds the parts of its words that are counted."""
    words = tok._pipeline.count_words(["q q"])
    if sum(words.values()) != 1:
        return None
    if tok.model.needs_whole_words:
        return re.compile(".+", re.DOTALL)
    spaces = spelling_of(tok, " \n\t")
    # White space, as the pipeline spells it, with what follows it.
    space, most = re.escape("".join(sorted(spaces)) or " "), _LONGEST_FRAGMENT
    return re.compile(f"[{space}]{{0,{most}}}[^{space}]{{1,{most}}}|[{space}]{{1,{most}}}")


def _fragments(batches: Iterable[Mapping[str, int]], fragment: re.Pattern[str]) -> Counter[str]:
    """Whole texts hardly repeat, so their counts would grow with the input. Their fragments do repeat."""
    counts: Counter[str] = Counter()
    size, thinned = 0, False
    for batch in batches:
        for word, count in batch.items():
            for part in fragment.findall(word):
                size += 0 if part in counts else len(part)
                counts[part] += count
        if size > _MOST_FRAGMENT_CHARACTERS:  # text without spaces, such as Chinese, gets here
            counts, thinned = _most_frequent(counts, _MOST_FRAGMENT_CHARACTERS // 2), True
            size = sum(map(len, counts))
    if thinned:
        warn(
            f"the distinct words exceed {_MOST_FRAGMENT_CHARACTERS:,} characters, so the rarest are unused. "
            "To train on all of them, give the tokenizer a pre-tokenizer that cuts at spaces, "
            "or pass whole_words=True."
        )
    return counts


def _most_frequent(counts: Counter[str], room: int) -> Counter[str]:
    """The fragments that fit into `room` characters, and each character that only the others have."""
    kept: Counter[str] = Counter()
    # The checksum spreads the choice among equally rare fragments over the input.
    for part in sorted(counts, key=lambda part: (-counts[part], crc32(part.encode()))):
        if len(part) <= room:
            room -= len(part)
            kept[part] = counts[part]
    kept.update(sorted(set("".join(counts)) - set("".join(kept))))
    return kept
