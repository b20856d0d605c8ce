"""tokenizers' `Encoding`: a result of tokfw that can also be padded, truncated and merged."""

import itertools
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import tokfw

# The fields that have an item for each token.
COLUMNS = ("ids", "tokens", "offsets", "type_ids", "attention_mask", "special_tokens_mask", "word_ids")


def _column(name: str, doc: str) -> Any:
    # Each read gives a new list, as in tokenizers. Programs edit these lists, as when they blank offsets.
    return property(lambda self: list(getattr(self._result, name)), doc=doc)


class Encoding(tokfw.Encoding):
    """The tokens of a text or a pair, with the fields and look-ups of `tokfw.Encoding`.

    It passes each of those on to the encoding that it holds. A change puts another one in its place.
    """

    __slots__ = ("_result",)

    def __init__(self, result: tokfw.Encoding | None = None) -> None:
        self._result = assembled({name: [] for name in COLUMNS}) if result is None else result

    ids = _column("ids", "Each token's id.")
    tokens = _column("tokens", "Each token's text.")
    offsets = _column("offsets", "The characters that each token covers.")
    type_ids = _column("type_ids", "Each token's type id.")
    attention_mask = _column("attention_mask", "0 for padding, and 1 for all else.")
    special_tokens_mask = _column("special_tokens_mask", "1 for padding and for the template's tokens.")
    word_ids = _column("word_ids", "The number of the word that each token belongs to.")
    sequence_ids = _column("sequence_ids", "The number of the sequence that each token belongs to.")

    @property
    def words(self) -> list[int | None]:
        """The old name of `word_ids`."""
        warnings.warn("Encoding.words is deprecated. Use word_ids.", DeprecationWarning, stacklevel=2)
        return list(self._result.word_ids)

    @property
    def overflowing(self) -> list["Encoding"]:
        """The windows that truncation cut off."""
        return list(map(Encoding, self._result.overflowing))

    @property
    def n_sequences(self) -> int:
        """1 for a single text, and 2 for a pair."""
        return self._result.n_sequences

    def token_to_sequence(self, token_index: int) -> int | None:
        """The sequence that a token belongs to."""
        return self._result.token_to_sequence(token_index)

    def token_to_chars(self, token_index: int) -> tuple[int, int] | None:
        """The characters that a token covers."""
        return self._result.token_to_chars(token_index)

    def token_to_word(self, token_index: int) -> int | None:
        """The word that a token belongs to."""
        return self._result.token_to_word(token_index)

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        """The token that covers a character."""
        return self._result.char_to_token(char_pos, sequence_index)

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        """The word that covers a character."""
        return self._result.char_to_word(char_pos, sequence_index)

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        """The first token of a word, and the one after its last."""
        return self._result.word_to_tokens(word_index, sequence_index)

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        """The characters that a word covers."""
        return self._result.word_to_chars(word_index, sequence_index)

    def set_sequence_id(self, sequence_id: int) -> None:
        """Counts all the tokens to this sequence."""
        ranges = ranges_of(self._result) | {sequence_id: range(len(self))}
        self._result = assembled(columns_of(self._result), ranges, self._result.overflowing)

    def pad(
        self,
        length: int,
        *,
        direction: str = "right",
        pad_id: int = 0,
        pad_type_id: int = 0,
        pad_token: str = "[PAD]",
    ) -> None:
        """Fills it, and each overflow window, up to `length` tokens."""
        on_left = _is_left(direction, "padding")
        filler = dict(zip(COLUMNS, (pad_id, pad_token, (0, 0), pad_type_id, 0, 1, None), strict=True))
        self._result = _padded(self._result, length, filler, on_left)

    def truncate(self, max_length: int, stride: int = 0, direction: str = "right") -> None:
        """Keeps `max_length` tokens. The rest goes to `overflowing`, in windows that overlap by `stride`."""
        from_left, length = _is_left(direction, "truncation"), len(self)
        if max_length >= length:
            return
        if not max_length:
            self._result = assembled({name: [] for name in COLUMNS}, overflowing=[self._result])
            return
        tokfw.Truncation(max_length, stride)  # refuses a stride that would never advance
        starts = range(0, length - stride, max_length - stride)
        spans = [(start, min(start + max_length, length)) for start in starts]
        if from_left:
            spans = [(length - end, length - start) for start, end in spans]
        whole = columns_of(self._result)
        first, *rest = ({name: whole[name][start:end] for name in COLUMNS} for start, end in spans)
        self._result = assembled(first, overflowing=map(assembled, rest))

    @staticmethod
    def merge(encodings: Iterable["Encoding"], growing_offsets: bool = True) -> "Encoding":
        """The encodings end to end. With `growing_offsets`, each one's offsets go on from the last one's."""
        merged = Encoding()._result
        for encoding in encodings:
            merged = _joined(merged, encoding._result, growing_offsets)
        return Encoding(merged)

    def _repr_html_(self) -> str:
        return self._result._repr_html_()

    def __len__(self) -> int:
        return len(self._result)

    def __eq__(self, other: object) -> bool:
        return self._result == (other._result if isinstance(other, Encoding) else other)

    def __hash__(self) -> int:
        return hash(tuple(self._result.ids))

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoding, (self._result,)

    def __repr__(self) -> str:
        attributes = "ids, type_ids, tokens, offsets, attention_mask, special_tokens_mask, overflowing"
        return f"Encoding(num_tokens={len(self)}, attributes=[{attributes}])"


def _is_left(direction: str, of_what: str) -> bool:
    if direction not in ("left", "right"):
        raise tokfw.InputError(f"Invalid {of_what} direction value : {direction}")
    return direction == "left"


# A `tokfw.Encoding` never changes. An edited one is put together from its fields, as unpickling does it.


def assembled(
    columns: dict[str, list[Any]],
    ranges: dict[int, range] | None = None,
    overflowing: Iterable[tokfw.Encoding] = (),
) -> tokfw.Encoding:
    """An encoding with these fields. `ranges` says where each sequence stands."""
    result = tokfw.Encoding.__new__(tokfw.Encoding)
    others = {"_length": len(columns["ids"]), "_ranges": ranges or {}, "overflowing": list(overflowing)}
    result.__setstate__(columns | others)
    return result


def columns_of(result: tokfw.Encoding) -> dict[str, list[Any]]:
    """A copy of each field that has an item for each token."""
    return {name: list(getattr(result, name)) for name in COLUMNS}


def ranges_of(result: tokfw.Encoding, shift: int = 0) -> dict[int, range]:
    """Where each sequence would stand with `shift` more tokens in front."""
    return {i: range(span.start + shift, span.stop + shift) for i, span in result._ranges.items()}


def _padded(result: tokfw.Encoding, length: int, filler: dict[str, Any], on_left: bool) -> tokfw.Encoding:
    missing = max(length - len(result), 0)
    columns = columns_of(result)
    at = 0 if on_left else len(result)
    for name, column in columns.items():
        column[at:at] = [filler[name]] * missing
    windows = [_padded(window, length, filler, on_left) for window in result.overflowing]
    return assembled(columns, ranges_of(result, missing if on_left else 0), windows)


def _joined(first: tokfw.Encoding, second: tokfw.Encoding, growing_offsets: bool) -> tokfw.Encoding:
    """Two encodings end to end. Every other pairing of their windows becomes an overflow window."""

    def join(a: tokfw.Encoding, b: tokfw.Encoding, windows: Sequence[tokfw.Encoding] = ()) -> tokfw.Encoding:
        columns, more = columns_of(a), columns_of(b)
        shift = a.offsets[-1][1] if growing_offsets and len(a) else 0
        more["offsets"] = [(start + shift, end + shift) for start, end in b.offsets]
        ranges = ranges_of(a) | ranges_of(b, len(a))
        return assembled({name: columns[name] + more[name] for name in COLUMNS}, ranges, windows)

    pairings = itertools.chain(
        itertools.product(first.overflowing, [second, *second.overflowing]),
        itertools.product([first], second.overflowing),
    )
    return join(first, second, [join(a, b) for a, b in pairings])
