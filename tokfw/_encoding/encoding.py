"""The result of encoding: the ids, and fields that are made when they are read."""

from collections.abc import Sequence
from typing import Any, overload

from tokfw._encoding.frames import Frame, Overflow
from tokfw._encoding.lookups import SpanIndex, WordIndex
from tokfw._lazy import lazy

_MOST_LISTED = 1024
_FIELDS = ("ids", "tokens", "offsets", "type_ids", "attention_mask", "special_tokens_mask", "word_ids")


class Encoding:
    """The tokens of a text or a pair. Each field is a list with one item for each token.

    Only `ids` is made at once. The others are made when they are first read, so an encoding keeps a
    reference to its text. The methods lead from a character, a token or a word to another of these, and
    give None where there is none.
    """

    __slots__ = ("__dict__", "__weakref__", "_frame", "_length", "ids")

    # frame_kernel.pyx sets these three slots itself, without calling __init__.
    def __init__(self, ids: list[int], frame: Frame) -> None:
        self.ids = ids
        self._length = len(ids)  # the caller may change the list
        self._frame = frame

    @lazy
    def _ranges(self) -> dict[int, range]:
        return self._frame.sequence_ranges()

    @lazy
    def tokens(self) -> list[str]:
        """How each token is spelt."""
        return self._frame.tokens()

    @lazy
    def offsets(self) -> list[tuple[int, int]]:
        """The span of its own sequence's text that each token covers; (0, 0) for the template's."""
        return self._frame.offsets()

    @lazy
    def type_ids(self) -> list[int]:
        """The type id that the template gives each token. BERT's has 1 for the second text of a pair."""
        return self._frame.type_ids()

    @lazy
    def attention_mask(self) -> list[int]:
        """0 for padding, and 1 for all else."""
        return self._frame.attention_mask()

    @lazy
    def special_tokens_mask(self) -> list[int]:
        """1 for padding and for the template's tokens, and 0 for all that came from the text."""
        return self._frame.special_tokens_mask()

    @lazy
    def word_ids(self) -> list[int | None]:
        """The number, within its sequence, of the word that each token belongs to."""
        return self._frame.word_ids()

    @lazy
    def sequence_ids(self) -> list[int | None]:
        """0 for the first text's tokens, 1 for the second's and so on; None for the template and padding."""
        ids: list[int | None] = [None] * len(self)
        for sequence in range(self.n_sequences):
            span = self._range(sequence)
            ids[span.start : span.stop] = [sequence] * len(span)
        return ids

    @lazy
    def overflowing(self) -> Sequence["Encoding"]:
        """The windows that truncation cut off. Beyond 1,024 windows, each is made when it is read."""
        overflow = self._frame.overflow()
        windows = () if overflow is None else _Windows(overflow)
        return list(windows) if len(windows) <= _MOST_LISTED else windows

    @property
    def n_sequences(self) -> int:
        """The number of texts: 1, or 2 for a pair."""
        return len(self._ranges) or 1

    def _range(self, sequence: int) -> range:
        # As in tokenizers, a sequence with no range of its own stands for all the tokens.
        return self._ranges.get(sequence, range(len(self)))

    @lazy
    def _span_indexes(self) -> dict[range, SpanIndex]:
        return {}

    @lazy
    def _word_indexes(self) -> dict[range, WordIndex]:
        return {}

    def token_to_sequence(self, token_index: int) -> int | None:
        """The number of the text that a token came from."""
        if not self._ranges:
            return 0 if 0 <= token_index < len(self) else None
        return next((sequence for sequence, span in self._ranges.items() if token_index in span), None)

    def token_to_chars(self, token_index: int) -> tuple[int, int] | None:
        """The span of its text that a token covers."""
        return None if self.token_to_sequence(token_index) is None else self.offsets[token_index]

    def token_to_word(self, token_index: int) -> int | None:
        """The number, within its text, of the word that a token belongs to."""
        return None if self.token_to_sequence(token_index) is None else self.word_ids[token_index]

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        """The first token that covers a character of a text."""
        tokens = self._range(sequence_index)
        if tokens not in self._span_indexes:
            self._span_indexes[tokens] = SpanIndex(self.offsets, tokens)
        return self._span_indexes[tokens].token_at(char_pos)

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        """The number of the word that a character of a text belongs to."""
        token = self.char_to_token(char_pos, sequence_index)
        return None if token is None else self.token_to_word(token)

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        """The first token of a word, and the one after its last."""
        tokens = self._range(sequence_index)
        if tokens not in self._word_indexes:
            self._word_indexes[tokens] = WordIndex(self.word_ids, tokens)
        return self._word_indexes[tokens].tokens_of(word_index)

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        """The span of its text that a word covers."""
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


class _Windows(Sequence[Encoding]):
    """A list of overflow windows that makes each when it is asked for. A long pair can have millions."""

    def __init__(self, overflow: Overflow) -> None:
        self._overflow = overflow
        self._made: dict[int, Encoding] = {}

    def __len__(self) -> int:
        return self._overflow.count

    @overload
    def __getitem__(self, index: int) -> Encoding: ...
    @overload
    def __getitem__(self, index: slice) -> list[Encoding]: ...
    def __getitem__(self, index: int | slice) -> Encoding | list[Encoding]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        position = range(len(self))[index]
        if position not in self._made:
            self._made.setdefault(position, Encoding(*self._overflow.window(position)))
        return self._made[position]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | _Windows) and len(self) == len(other) and list(self) == list(other)

    def __add__(self, other: list[Encoding]) -> list[Encoding]:
        return [*self, *other]

    def __radd__(self, other: list[Encoding]) -> list[Encoding]:
        return [*other, *self]

    def __repr__(self) -> str:
        return f"[{len(self)} overflow windows]"
