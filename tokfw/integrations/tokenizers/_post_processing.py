"""Truncation, the template and padding, for tokens that were encoded earlier.

tokfw applies these steps only while it encodes. So a stand-in tokenizer encodes one placeholder for
each token, and the real tokens then take the places that the placeholders were given.
"""

from collections.abc import Sequence
from typing import Any

import attrs

import tokfw
from tokfw.integrations.tokenizers._encoding import assembled, columns_of, ranges_of


@attrs.frozen
class _SequenceNumbers(tokfw.Model):
    """The placeholders: "0" for a token of the first sequence, and "1" for one of the second."""

    def get_vocab(self) -> dict[str, int]:
        return {"0": 0, "1": 1}

    def tokenize(self, word: str) -> list[tokfw.Token]:
        return [tokfw.Token(int(word), 0, 1)]


def post_processed(
    sequences: Sequence[tokfw.Encoding], processor: tokfw.PostProcessor | None, **options: Any
) -> tokfw.Encoding:
    """What `encode` would have made of these one or two sequences, with this processor and these options."""
    stand_in = tokfw.Tokenizer(_SequenceNumbers(), post_processor=processor)
    placeholders = [[str(number)] * len(sequence) for number, sequence in enumerate(sequences)]
    layout = stand_in.encode(*placeholders, is_pretokenized=True, **options)
    sources = list(map(columns_of, sequences))
    windows = [_filled(window, sources, processor, []) for window in layout.overflowing]
    return _filled(layout, sources, processor, windows)


def _filled(
    layout: tokfw.Encoding,
    sources: list[dict[str, list[Any]]],
    processor: tokfw.PostProcessor | None,
    windows: list[tokfw.Encoding],
) -> tokfw.Encoding:
    columns, begun = columns_of(layout), set()
    # A placeholder's id names its sequence. Each is a word of its own, so its word id is its position there.
    for at, (sequence, position) in enumerate(zip(layout.ids, layout.word_ids, strict=True)):
        if position is None:
            continue
        for name in columns.keys() - {"type_ids"}:
            columns[name][at] = sources[sequence][name][position]
        if processor is not None and processor.trims:
            start, end = columns["offsets"][at]
            first = sequence not in begun or start == 0
            columns["offsets"][at] = processor.trim(columns["tokens"][at], start, end, first)
        begun.add(sequence)
    return assembled(columns, ranges_of(layout), windows)
