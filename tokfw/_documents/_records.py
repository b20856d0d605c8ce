"""Turns lines into documents, and says what is wrong with a line that is none."""

import contextlib
import json
from typing import Any

from tokfw._documents._batches import Bad, Batch
from tokfw.kernel import accelerated

_KINDS = {dict: "an object", list: "an array", str: "a string", float: "a number", bool: "true or false"}
_DECODER = json.JSONDecoder(parse_int=float)  # int() refuses thousands of digits


class _BadLine(Exception):
    pass


def parse_records(lines: list[bytes], first: int, encoding: str, field: str) -> Batch:
    """A field of each JSON object."""
    texts, numbers, bad = batch = Batch([], [], [])
    for number, line in enumerate(lines, first):
        try:
            if source := _decoded(line, encoding).strip():
                texts.append(_field_of(_value_of(source), field))
                numbers.append(number)
        except _BadLine as error:
            bad.append(Bad(number, str(error)))
    return batch


def parse_records_to_utf8(lines: list[bytes], first: int, encoding: str, field: str) -> Batch:
    """As `parse_records`. Where the kernel can read the lines, the texts are the engine's `Utf8`."""
    if accelerated():
        with contextlib.suppress(ImportError):
            from tokfw._documents._records_kernel import texts_of

            if texts := texts_of(lines, field.encode(errors="surrogatepass")):
                return Batch(texts, list(range(first, first + len(texts))), [])
    return parse_records(lines, first, encoding, field)


def parse_lines(lines: list[bytes], first: int, encoding: str) -> Batch:
    """Each line that is not blank, without its end."""
    texts, numbers, bad = batch = Batch([], [], [])
    for number, line in enumerate(lines, first):
        try:
            text = _decoded(line, encoding).removesuffix("\n").removesuffix("\r")
        except _BadLine as error:
            bad.append(Bad(number, str(error)))
            continue
        if text and not text.isspace():
            texts.append(text)
            numbers.append(number)
    return batch


def _decoded(line: bytes, encoding: str) -> str:
    try:
        return line.decode().removeprefix("\ufeff")  # files joined by `cat` keep their marks
    except UnicodeDecodeError as error:
        if encoding != "utf-8":
            raise _BadLine(f"the line is not {encoding.upper()}") from None
        raise _BadLine(
            f"the line is not UTF-8: its byte {error.start + 1} (0x{line[error.start]:02X}) is invalid. "
            "If the file has another encoding, name it, as in --encoding cp1252."
        ) from None


def _value_of(source: str) -> Any:
    try:
        return _DECODER.decode(source)
    except json.JSONDecodeError as error:
        what = error.msg.removesuffix(" at")
        raise _BadLine(f"the line is not valid JSON: {what} at column {error.pos + 1}") from None
    except RecursionError:
        raise _BadLine("the line's JSON is nested too deeply") from None


def _field_of(record: Any, field: str) -> str:
    if not isinstance(record, dict):
        raise _BadLine(f"the line is {_KINDS.get(type(record), 'null')}, not a JSON object")
    if field not in record:
        raise _BadLine(missing_field(field, list(record)))
    if not isinstance(text := record[field], str):
        raise _BadLine(f'the field "{field}" is {_KINDS.get(type(text), "null")}, not text')
    return text


def missing_field(field: str, present: list[str]) -> str:
    names = ", ".join(json.dumps(name[:40]) for name in present[:12]) + (", ..." if present[12:] else "")
    return f'the field "{field}" is missing' + (f". --field can name one of: {names}." if present else "")
