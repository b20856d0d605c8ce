"""Reads a JSON array of records, or records that take several lines each, holding only a few at a time."""

import io
import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from tokfw._documents._archives import Damaged, decoded, unpacked
from tokfw._documents._batches import BadRecord, Block, Field, InputFile
from tokfw._documents._records import decoder_for, document_of, wrongly_encoded
from tokfw._documents._streams import Record, in_blocks
from tokfw._documents._text import SPOILT

# Files that were joined by `cat` keep their byte-order marks.
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
# Where text that stops inside a number, a word or an escape fails, it fails this close to its end.
_NEAR_THE_END = 16


def blocks(file: InputFile, stored: io.BufferedReader, field: Field, size: int) -> Iterator[Block]:
    reader = _Reader(decoded(unpacked(stored, file.compression), file.encoding), decoder_for(field))
    return in_blocks(_records(reader, file), partial(document_of, field=field), stored, size)


def _records(reader: "_Reader", file: InputFile) -> Iterator[Record]:
    count = 0

    def place() -> int:
        return count + 1 if file.unit == "item" else reader.line

    try:
        for _ in _starts_of_records(reader):
            number = place()
            value, source = reader.value()
            yield Record(
                number,
                len(source),
                wrongly_encoded("the record", file.encoding) if SPOILT in source else value,
            )
            count += 1
    except Damaged as error:
        yield Record(place(), 0, BadRecord(f"{error}, so this {file.unit} and all after it are missing"))


def _starts_of_records(reader: "_Reader") -> Iterator[None]:
    """Moves the reader to each record in turn: the items of each outermost array, and values outside one."""
    while reader.next_sign():
        if not reader.takes("["):
            yield
            continue
        while not reader.takes("]"):
            if not reader.next_sign():
                raise Damaged("the file is cut off inside its array")
            yield
            if not reader.takes(",") and (sign := reader.next_sign()) not in ("]", ""):
                raise Damaged(f"the file is not valid JSON: it has {sign!r} where a comma should be")


class _Reader:
    """A window that slides over the text. The standard library parses each value in it."""

    def __init__(self, chunks: Iterator[str], decoder: json.JSONDecoder) -> None:
        self._chunks, self._decoder = chunks, decoder
        self._text, self._at = "", 0
        self._damage: Damaged | None = None
        self.line = 1

    def next_sign(self) -> str:
        """Passes over white space, and gives the character after it, or "" at the end of the file."""
        while True:
            self._move_to(_SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def takes(self, sign: str) -> bool:
        if self.next_sign() != sign:
            return False
        self._at += 1
        return True

    def value(self) -> tuple[Any, str]:
        """The next value, and its JSON."""
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_unfinished = error.msg.startswith("Unterminated string")
                if (is_unfinished or error.pos > len(self._text) - _NEAR_THE_END) and self._read_more():
                    continue
                raise Damaged(self._describe(error, is_unfinished)) from None
            except (RecursionError, ValueError):
                raise Damaged(
                    "the JSON is nested too deeply, or has a number with thousands of digits"
                ) from None
            may_go_on = isinstance(value, int | float) and end > len(self._text) - _NEAR_THE_END
            if not (may_go_on and self._read_more()):
                source = self._text[self._at : end]
                self._move_to(end)
                return value, source

    def _describe(self, error: json.JSONDecodeError, is_unfinished: bool) -> str:
        if is_unfinished or not self._text[error.pos :].strip():
            return "the file is cut off inside a record"
        line = self.line + self._text.count("\n", self._at, error.pos)
        return f"the file is not valid JSON ({error.msg.removesuffix(' at')} in line {line})"

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        """Doubles what lies ahead, so that a long value is parsed only a few times. False at the end."""
        if self._damage:
            raise self._damage
        parts = [self._text[self._at :]]
        added = 0
        try:
            while added <= len(parts[0]) and (chunk := next(self._chunks, None)) is not None:
                parts.append(chunk)
                added += len(chunk)
        except Damaged as error:  # the records before the damage are still to be read
            self._damage = error
        if not (added or self._damage):
            return False
        self._text, self._at = "".join(parts), 0
        return True
