"""What encoding gives."""

from collections.abc import Callable, Sequence
from typing import Any, overload

from tokfw._encoding.frames import Frame
from tokfw._encoding.truncation import overflow_count, overflow_numbers
from tokfw._lazy import lazy

_MOST_LISTED = 1024
_FIELDS = ("ids", "tokens", "offsets", "type_ids", "attention_mask", "special_tokens_mask", "word_ids")


class Encoding:
    """The tokens of a text or a pair. Each field is a list with one item for each token.

    Only `ids` is made at once. The others are made when they are first read.
    """

    __slots__ = ("__dict__", "__weakref__", "_given", "_length", "_make_frame", "ids")

    def __init__(self, ids: list[int], make_frame: Callable[[Any, int], Frame], given: Any) -> None:
        self.ids = ids
        self._length = len(ids)
        self._make_frame = make_frame
        self._given = given

    @lazy
    def _frame(self) -> Frame:
        return self._make_frame(self._given, self._length)

    @lazy
    def _ranges(self) -> dict[int, range]:
        return self._frame.sequence_ranges()

    @lazy
    def tokens(self) -> list[str]:
        return self._frame.tokens()

    @lazy
    def offsets(self) -> list[tuple[int, int]]:
        """The span of its own sequence's text that each token covers; (0, 0) for the template's."""
        return self._frame.offsets()

    @lazy
    def type_ids(self) -> list[int]:
        return self._frame.type_ids()

    @lazy
    def attention_mask(self) -> list[int]:
        """0 for padding, and 1 for all else."""
        return self._frame.flags(special=1, ordinary=1, padding=0)

    @lazy
    def special_tokens_mask(self) -> list[int]:
        """1 for padding and for the template's tokens, and 0 for all that came from the text."""
        return self._frame.flags(special=1, ordinary=0, padding=1)

    @lazy
    def word_ids(self) -> list[int | None]:
        """The number, within its sequence, of the word that each token belongs to."""
        return self._frame.word_ids()

    @lazy
    def sequence_ids(self) -> list[int | None]:
        """0 for the first text's tokens, 1 for the second's, and None for the rest."""
        ids: list[int | None] = [None] * len(self)
        for sequence in range(self.n_sequences):
            span = self._range(sequence)
            ids[span.start : span.stop] = [sequence] * len(span)
        return ids

    @lazy
    def overflowing(self) -> Sequence["Encoding"]:
        """The windows that truncation cut off. Of very many, each is made when it is first read."""
        windows = () if any(self._frame.numbers) else _Overflow(self._frame)
        return list(windows) if len(windows) <= _MOST_LISTED else windows

    @property
    def n_sequences(self) -> int:
        return len(self._ranges) or 1

    def _range(self, sequence: int) -> range:
        return self._ranges.get(sequence, range(len(self)))

    def token_to_sequence(self, token_index: int) -> int | None:
        if not self._ranges:
            return 0 if 0 <= token_index < len(self) else None
        return next((sequence for sequence, span in self._ranges.items() if token_index in span), None)

    def token_to_chars(self, token_index: int) -> tuple[int, int] | None:
        return None if self.token_to_sequence(token_index) is None else self.offsets[token_index]

    def token_to_word(self, token_index: int) -> int | None:
        return None if self.token_to_sequence(token_index) is None else self.word_ids[token_index]

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        offsets = self.offsets
        return next(
            (i for i in self._range(sequence_index) if offsets[i][0] <= char_pos < offsets[i][1]), None
        )

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        token = self.char_to_token(char_pos, sequence_index)
        return None if token is None else self.token_to_word(token)

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        """The first token of a word, and the one after its last."""
        words, found = self.word_ids, []
        for i in self._range(sequence_index):
            if words[i] == word_index:
                found.append(i)
            elif (words[i] or 0) > word_index:
                break
        return (found[0], found[-1] + 1) if found else None

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        tokens = self.word_to_tokens(word_index, sequence_index)
        return None if tokens is None else (self.offsets[tokens[0]][0], self.offsets[tokens[1] - 1][1])

    def __len__(self) -> int:
        return self._length

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Encoding):
            return NotImplemented
        return all(
            getattr(self, name) == getattr(other, name) for name in (*_FIELDS, "_ranges", "overflowing")
        )

    def __repr__(self) -> str:
        shown = ", ".join(map(str, self.ids[:12]))
        return f"Encoding({len(self)} tokens, ids=[{shown}{', ...' if len(self.ids) > 12 else ''}])"

    def _repr_html_(self) -> str:
        from tokfw._encoding.view import notebook_view

        return notebook_view(self)

    def __getstate__(self) -> dict[str, Any]:
        """All the fields, so that the tokenizer is not pickled along."""
        state = {name: getattr(self, name) for name in (*_FIELDS, "_length", "_ranges")}
        return state | {"overflowing": list(self.overflowing)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)


def framed(frame: Frame, sequences: Sequence[list[int]]) -> Encoding:
    return Encoding(frame.ids(sequences), _given_frame, frame)


def _given_frame(frame: Frame, length: int) -> Frame:
    return frame


class _Overflow(Sequence[Encoding]):
    """A list of overflow windows that makes each when it is asked for. A long pair can have millions."""

    def __init__(self, first: Frame) -> None:
        self._first = first
        self._made: dict[int, Encoding] = {}

    def __len__(self) -> int:
        return overflow_count(self._first.cuts, self._first.template)

    @overload
    def __getitem__(self, index: int) -> Encoding: ...
    @overload
    def __getitem__(self, index: slice) -> list[Encoding]: ...
    def __getitem__(self, index: int | slice) -> Encoding | list[Encoding]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        position = range(len(self))[index]
        if position not in self._made:
            frame = self._first._replace(
                numbers=overflow_numbers(self._first.cuts, position, self._first.template)
            )
            self._made[position] = framed(frame, [source.trace.ids for source in frame.sources])
        return self._made[position]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | _Overflow) and len(self) == len(other) and list(self) == list(other)

    def __add__(self, other: list[Encoding]) -> list[Encoding]:
        return [*self, *other]

    def __radd__(self, other: list[Encoding]) -> list[Encoding]:
        return [*other, *self]

    def __repr__(self) -> str:
        return f"[{len(self)} overflow windows]"
