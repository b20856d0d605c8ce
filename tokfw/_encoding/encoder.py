"""The encode calls under one set of options: read each sequence, truncate, apply the template, and pad.

This is the definition. `compiled.py` is its copy, and hands back all input that is in error.
"""

from array import array
from collections.abc import Callable, Sequence, Sized
from typing import Any, TypeVar

from tokfw._encoding.encoding import Encoding
from tokfw._encoding.frames import Frame
from tokfw._encoding.layout import Layout
from tokfw._encoding.sources import Reader, seed_of
from tokfw._errors import InputError, missing_extra
from tokfw._inputs import as_list, as_text, as_words, batch_item, thread_count
from tokfw._pipeline.pipeline import Text

Item = Any
"""One input: a tuple of its sequences, or a single text on its own. A sequence is a `Text`."""
Flat = tuple["array[int]", "array[int]"]
_Tokens = TypeVar("_Tokens", bound=Sized)

ARRAY_FIELDS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


class Encoder:
    """A tokenizer keeps one for each set of options that it has lately been called with.

    The public methods bring their input into the shape of `Item`s. `encodings`, `flat` and `arrays` do the
    work, and are what the compiled copy replaces.
    """

    def __init__(self, reader: Reader, layout: Layout) -> None:
        self.reader, self.layout = reader, layout

    def encode(self, text: object, pair: object, seed: int | None) -> Encoding:
        return self.encode_sequences([text] if pair is None else [text, pair], seed)

    def encode_sequences(self, sequences: object, seed: int | None) -> Encoding:
        item = self._item(as_list(sequences, "the sequences"), None)
        return self.encodings([item], 1, self.reader.as_seed(seed), in_batch=False)[0]

    def encode_batch(
        self, batch: object, threads: int | None, seed: int | None, only_pairs: bool = False
    ) -> list[Encoding]:
        return self.encodings(
            self._items(batch, only_pairs), thread_count(threads), self.reader.as_seed(seed)
        )

    def encode_arrays(self, batch: object, threads: int | None, seed: int | None) -> dict[str, Any]:
        return self.arrays(
            self._items(batch, only_pairs=False), thread_count(threads), self.reader.as_seed(seed)
        )

    def encode_flat(self, batch: object, threads: int | None, seed: int | None) -> Flat:
        items = as_list(batch, "the batch")
        if self.reader.takes_words or _holds_lists(items):  # a list is never a pair here
            items = [self._item([value], position) for position, value in enumerate(items)]
        return self.flat(items, thread_count(threads), self.reader.as_seed(seed))

    # From the caller's values to items

    def _items(self, batch: object, only_pairs: bool) -> list[Item]:
        values = as_list(batch, "the batch")
        # Plain texts, and tuples of two, have the right shape already. These checks run no Python per item.
        if not self.reader.takes_words:
            if not only_pairs and not _holds_lists(values):
                return values
            if set(map(type, values)) == {tuple} and set(map(len, values)) == {2}:
                return values
        return [self._item(self._sequences(value, i, only_pairs), i) for i, value in enumerate(values)]

    def _sequences(self, value: Any, position: int, only_pairs: bool) -> Sequence[object]:
        """Tells an item that lists several sequences, such as a pair, from one that is a single sequence."""
        if self.reader.takes_words:
            value = as_list(value, batch_item(position))
            is_list = not any(isinstance(part, str | bytes | None) for part in value)
        else:
            is_list = isinstance(value, list | tuple)
        if is_list and len(value) in (2, max(self.layout.templates)) and (len(value) == 2 or not only_pairs):
            return list(value)
        if only_pairs:
            raise InputError(f"{batch_item(position)} must be a pair, not {value!r:.60}")
        return [value]

    def _item(self, sequences: Sequence[object], position: int | None) -> Item:
        if not self.reader.takes_words:
            return tuple(sequences)
        # Words are copied, since a field may be made after the caller has changed the list.
        names = _names(len(sequences), position)
        return tuple(tuple(as_list(words, name)) for words, name in zip(sequences, names, strict=True))

    def check(self, items: list[Item], in_batch: bool) -> None:
        """Raises an error that names the first value that is not a text."""
        check_text = as_words if self.reader.takes_words else as_text
        for position, item in enumerate(items):
            texts = texts_of(item)
            for text, name in zip(texts, _names(len(texts), position if in_batch else None), strict=True):
                check_text(text, name)

    # From items to results

    def encodings(
        self, items: list[Item], threads: int, seed: int | None, in_batch: bool = True
    ) -> list[Encoding]:
        self.check(items, in_batch)
        drafts = []
        for position, item in enumerate(items):
            try:
                drafts.append(self._draft(texts_of(item), seed))
            except InputError as error:
                raise InputError(f"{batch_item(position)}: {error}") if in_batch else error from None
        padded_to = self.layout.padded_length(max((frame.length for frame, _ in drafts), default=0))
        for frame, _ in drafts:
            frame.padded_to = padded_to
        return [Encoding(frame.ids(kept_ids), frame) for frame, kept_ids in drafts]

    def _draft(self, texts: Sequence[Text], seed: int | None) -> tuple[Frame, list[list[int]]]:
        """An item's frame, as yet without padding, and the ids that each of its sequences keeps."""
        reader, layout, from_left = self.reader, self.layout, self.layout.cuts_left
        layout.check_count(len(texts))
        first = reader.first_seed(seed, texts)
        if not reader.reads_once:
            ids = self._read(reader.ids, texts, first)
            windows = [cut.window(0) for cut in layout.cut([*map(len, ids)])]
            kept_ids = [all_ids[w.start : w.stop] for all_ids, w in zip(ids, windows, strict=True)]
            return Frame(reader, layout, texts, first, [*map(len, windows)], 0), kept_ids
        sources = self._read(reader.source, texts, first)
        kept = [cut.keep for cut in layout.cut([*map(len, sources)])]
        if reader.is_repeatable:  # else the overflow windows must come from this very run
            sources = [source.shortened(keep, from_left) for source, keep in zip(sources, kept, strict=True)]
        excerpts = [source.excerpt(keep, from_left) for source, keep in zip(sources, kept, strict=True)]
        return Frame(reader, layout, texts, first, kept, 0, excerpts), [*map(reader.ids_of, excerpts)]

    def _read(
        self, read: Callable[[Text, int | None, int], _Tokens], texts: Sequence[Text], first_seed: int
    ) -> list[_Tokens]:
        """The tokens of each sequence, as far as truncation needs them."""
        most = self.layout.tokens_needed(len(texts)) if self.reader.is_repeatable else None
        tokens = [read(text, most, seed_of(i, first_seed)) for i, text in enumerate(texts)]
        if most is not None and self.layout.needs_true_lengths([len(found) >= most for found in tokens]):
            return [read(text, None, seed_of(i, first_seed)) for i, text in enumerate(texts)]
        return tokens

    def flat(self, items: list[Item], threads: int, seed: int | None) -> Flat:
        ids, bounds = array("I"), array("q", [0])
        for encoding in self.encodings(items, threads, seed):
            ids.extend(encoding.ids)
            bounds.append(len(ids))
        return ids, bounds

    def arrays(self, items: list[Item], threads: int, seed: int | None) -> dict[str, Any]:
        numpy = import_numpy()
        encodings = self.encodings(items, threads, seed)
        length = min(map(len, encodings), default=0)
        for position, encoding in enumerate(encodings):
            if len(encoding) > length:
                raise InputError(
                    f"{batch_item(position)} has {len(encoding)} tokens and another has {length}, "
                    "so they make no array. Pad to the longest, or truncate."
                )
        return {
            name: numpy.array([getattr(e, field) for e in encodings], numpy.int64).reshape(len(items), length)
            for name, field in ARRAY_FIELDS.items()
        }


def texts_of(item: Item) -> Sequence[Text]:
    return item if type(item) is tuple else (item,)


def import_numpy() -> Any:
    try:
        import numpy
    except ImportError as error:
        raise missing_extra("NumPy", "numpy") from error
    return numpy


def _holds_lists(values: list[Any]) -> bool:
    kinds = set(map(type, values))
    return kinds != {str} and any(issubclass(kind, list | tuple) for kind in kinds)


def _names(count: int, position: int | None) -> list[str]:
    """What errors call the sequences of an input. `position` is its place in a batch."""
    if count == 1:
        return ["the text" if position is None else batch_item(position)]
    names = ["the first text", "the second text"] if count == 2 else [f"sequence {i}" for i in range(count)]
    return names if position is None else [f"{name} of {batch_item(position)}" for name in names]
