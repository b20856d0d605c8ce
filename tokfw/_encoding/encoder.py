"""Encoding under one set of options: run the pipeline, truncate, frame and pad."""

from array import array
from collections.abc import Callable, Sequence
from typing import Any

from tokfw._components import PostProcessor, Slot, Special
from tokfw._encoding.encoding import Encoding, framed
from tokfw._encoding.frames import Frame, OffsetUnit, Pad
from tokfw._encoding.sources import InputKind, Source
from tokfw._encoding.truncation import cut
from tokfw._errors import InputError, PluginError, missing_extra
from tokfw._inputs import as_list, as_text, as_words, batch_item, thread_count
from tokfw._options import Padding, Truncation, padded_length
from tokfw._pipeline.pipeline import Pipeline
from tokfw.kernel import accelerated

Encode = Callable[[Any, Any], Encoding]
Template = tuple[Special | Slot, ...]


def template_of(processor: PostProcessor | None, pair: bool) -> Template:
    template = tuple((processor or PostProcessor()).template(pair))
    for part in template:
        numbers = part[::2] if isinstance(part, Special) else part if isinstance(part, Slot) else [None]
        sound = all(type(number) is int and 0 <= number < 1 << 32 for number in numbers)
        sound = sound and isinstance(part[1], int if isinstance(part, Slot) else str)
        if not sound or (isinstance(part, Slot) and part.sequence > pair):
            raise PluginError(f"{type(processor).__name__}.template(pair={pair}) holds {part!r:.60}")
    return template


class Encoder:
    """A tokenizer keeps one for each set of options that it has lately been called with."""

    def __init__(
        self,
        pipeline: Pipeline,
        processor: PostProcessor | None,
        pad_token: Callable[[Padding], Special],
        form: InputKind,
        unit: OffsetUnit,
        add_special: bool,
        split_special: bool,
        truncation: Truncation | None,
        padding: Padding | None,
    ) -> None:
        self._pipeline, self._processor, self._pad_token = pipeline, processor, pad_token
        self._form, self._unit, self._split_special = form, unit, split_special
        self._truncation, self._padding = truncation, padding
        self._templates = [
            tuple(part for part in template_of(processor, pair) if add_special or isinstance(part, Slot))
            for pair in (False, True)
        ]
        self._ends = _ends_of(self._templates[0])
        self._added = sum(isinstance(part, Special) for part in self._templates[0])
        if truncation and 0 <= truncation.max_length - self._added < truncation.stride:
            cut(
                [truncation.max_length + 1], Truncation(truncation.max_length, truncation.stride), self._added
            )
        # Where ids need no more than the template's ends, all other work waits until a field is read.
        self._repeatable = form is InputKind.TEXT and pipeline.model.cacheable
        self._direct = self._repeatable and self._ends is not None and not truncation and not padding
        self._ids, self._make_frame = pipeline.ids, self._frame_of_text
        self._ids_first: Encode = self._encode
        if self._direct and self._ends is not None and accelerated():
            from tokfw._encoding.encoder_kernel import Direct

            self._ids_first = Direct(
                self._ids, split_special, *self._ends, self._make_frame, self._encode
            ).encode
        self.encode: Encode = self._ids_first

    def _expect_trace(self) -> None:
        """A caller who has read offsets, words or tokens is likely to read the next ones too."""
        self.encode = self._trace_first

    def _trace_first(self, text: Any, pair: Any) -> Encoding:
        self.encode = self._ids_first
        return self._in_general(text, pair, trace_now=True)

    def _encode(self, text: Any, pair: Any) -> Encoding:
        if self._direct and pair is None and isinstance(text, str):
            try:
                ids = self._ids(text, self._split_special)
            except UnicodeEncodeError:
                as_text(text, "the text")
                raise
            return self._directly(ids, text) if self._added else Encoding(ids, self._make_frame, text)
        return self._in_general(text, pair, trace_now=False)

    def _in_general(self, text: Any, pair: Any, trace_now: bool) -> Encoding:
        given = (text,) if pair is None else (text, pair)
        names = ("the text",) if pair is None else ("the first text", "the second text")
        sources = [self._source(value, name) for value, name in zip(given, names, strict=True)]
        return self._finish([sources], [[source.ids(trace_now) for source in sources]], in_batch=False)[0]

    def _directly(self, ids: list[int], text: str) -> Encoding:
        assert self._ends is not None
        ids[:0] = self._ends[0]
        ids += self._ends[1]
        return Encoding(ids, self._make_frame, text)

    def _frame_of_text(self, text: str, length: int) -> Frame:
        source = Source(self._pipeline, text, self._form, self._split_special, self._expect_trace)
        return self._frame([source], [length - self._added])

    def _source(self, value: object, where: str) -> Source:
        given = as_words(value, where) if self._form >= InputKind.WORDS else as_text(value, where)
        return Source(self._pipeline, given, self._form, self._split_special, self._expect_trace)

    def _frame(self, sources: list[Source], lengths: list[int]) -> Frame:
        template = self._templates[len(sources) - 1]
        cuts = cut(lengths, self._truncation, sum(isinstance(part, Special) for part in template))
        return Frame(template, self._processor, self._unit, sources, cuts, (0,) * len(sources))

    def _finish(
        self, items: list[list[Source]], ids: list[list[list[int]]], in_batch: bool
    ) -> list[Encoding]:
        frames = []
        for position, sources in enumerate(items):
            try:
                frames.append(self._frame(sources, [*map(len, ids[position])]))
            except InputError as error:
                raise InputError(f"{batch_item(position)}: {error}") if in_batch else error from None
        if self._padding and frames:
            lengths = [frame.length for frame in frames]
            length = padded_length(self._padding, max(lengths))
            if min(lengths) < length or any(c.windows > 1 for frame in frames for c in frame.cuts):
                pad = Pad(self._pad_token(self._padding), length, self._padding.direction == "left")
                frames = [frame._replace(pad=pad) for frame in frames]
        return list(map(framed, frames, ids))

    def encode_batch(self, batch: object, threads: int | None, only_pairs: bool = False) -> list[Encoding]:
        items, threads = as_list(batch, "the batch"), thread_count(threads)
        if self._direct and not only_pairs and set(map(type, items)) <= {str}:
            lists = self._in_bulk(self._pipeline.lists, items, threads)
            return list(map(self._directly, lists, items))
        given = [self._sequences(item, batch_item(i), only_pairs) for i, item in enumerate(items)]
        sources = [[self._source(value, where) for where, value in item.items()] for item in given]
        if not self._repeatable:
            return self._finish(
                sources, [[source.ids() for source in item] for item in sources], in_batch=True
            )
        texts = [text for item in given for text in item.values()]
        each = iter(self._pipeline.lists(texts, self._split_special, threads))
        return self._finish(sources, [[next(each) for _ in item] for item in sources], in_batch=True)

    def _sequences(self, item: Any, where: str, only_pairs: bool) -> dict[str, Any]:
        """An item's one or two sequences, by the names that errors give them."""
        if self._form >= InputKind.WORDS:
            item = as_list(item, where)
            is_pair = len(item) == 2 and not any(isinstance(part, str | bytes | None) for part in item)
        else:
            is_pair = isinstance(item, list | tuple) and len(item) == 2
        if is_pair:
            return {f"the first text of {where}": item[0], f"the second text of {where}": item[1]}
        if only_pairs:
            raise InputError(f"{where} must be a pair, not {item!r:.60}")
        return {where: item}

    def _in_bulk(self, run: Callable[..., Any], texts: list[Any], *options: object) -> Any:
        try:
            return run(texts, self._split_special, *options)
        except (UnicodeEncodeError, TypeError, AttributeError):
            for position, text in enumerate(texts):
                as_text(text, batch_item(position))
            raise

    def encode_flat(self, batch: object, threads: int | None) -> tuple["array[int]", "array[int]"]:
        texts = as_list(batch, "the batch")
        if self._form is InputKind.TEXT and self._ends and not self._truncation and not self._padding:
            return self._in_bulk(self._pipeline.flat, texts, *self._ends, thread_count(threads))  # type: ignore[no-any-return]
        ids, bounds = array("I"), array("q", [0])
        check = as_text if self._form is InputKind.TEXT else as_words
        for encoding in self.encode_batch([check(t, batch_item(i)) for i, t in enumerate(texts)], threads):
            ids.extend(encoding.ids)
            bounds.append(len(ids))
        return ids, bounds


def _ends_of(template: Sequence[Special | Slot]) -> tuple[list[int], list[int]] | None:
    """The ids before and after the text, if the template has it once."""
    slots = [i for i, part in enumerate(template) if isinstance(part, Slot)]
    if len(slots) != 1:
        return None
    return [part[0] for part in template[: slots[0]]], [part[0] for part in template[slots[0] + 1 :]]


def as_arrays(encodings: list[Encoding]) -> dict[str, Any]:
    try:
        import numpy
    except ImportError as error:
        raise missing_extra("NumPy", "numpy") from error
    length = min(map(len, encodings), default=0)
    for position, encoding in enumerate(encodings):
        if len(encoding) > length:
            raise InputError(
                f"{batch_item(position)} has {len(encoding)} tokens and another has {length}, "
                "so they make no array. Pad to the longest, or truncate."
            )
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    return {
        name: numpy.array([getattr(e, field) for e in encodings], numpy.int64).reshape(len(encodings), length)
        for name, field in fields.items()
    }
