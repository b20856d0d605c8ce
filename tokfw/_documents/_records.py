"""Takes the document out of a record or a line, and says what is wrong with one that holds none."""

import contextlib
import json
from collections.abc import Iterable
from typing import Any

from tokfw._documents._batches import BadRecord, Batch, Field, batch_of
from tokfw.kernel import accelerated

# What a conversation's record may hold beside its messages. The names are those of transformers and TRL.
CHAT_EXTRAS = ("tools", "documents", "chat_template_kwargs")

_KINDS = {dict: "an object", list: "an array", str: "a string", bool: "true or false", type(None): "null"}
# int() refuses thousands of digits. Beside a text, no number is used, so a float will do.
_DECODERS = {False: json.JSONDecoder(parse_int=float), True: json.JSONDecoder()}


def decoder_for(field: Field) -> json.JSONDecoder:
    """A conversation's numbers reach its template, so they must stay as they are."""
    return _DECODERS[field.chat]


def parse_records(lines: list[bytes], first: int, encoding: str, field: str, chat: bool = False) -> Batch:
    """The documents in lines of JSON, of which the first has the number `first`."""
    wanted = Field(field, chat)

    def document(line: bytes) -> Any:
        source = _decoded(line, encoding).strip()
        return document_of(_value_of(source, "the line", wanted), wanted, "the line") if source else None

    return batch_of(enumerate(lines, first), document)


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

    def document(line: bytes) -> str | None:
        text = _decoded(line, encoding).removesuffix("\n").removesuffix("\r")
        return None if not text or text.isspace() else text

    return batch_of(enumerate(lines, first), document)


def _decoded(line: bytes, encoding: str) -> str:
    try:
        return line.decode().removeprefix("\ufeff")  # files joined by `cat` keep their marks
    except UnicodeDecodeError as error:
        detail = f": its byte {error.start + 1} (0x{line[error.start]:02X}) is invalid"
        raise wrongly_encoded("the line", encoding, detail) from None


def wrongly_encoded(what: str, encoding: str, detail: str = "") -> BadRecord:
    if encoding != "utf-8":
        return BadRecord(f"{what} is not {encoding.upper()}")
    return BadRecord(
        f"{what} is not UTF-8{detail}. If the file has another encoding, name it, as in --encoding cp1252."
    )


def _value_of(source: str, what: str, field: Field) -> Any:
    try:
        return decoder_for(field).decode(source)
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at")
        raise BadRecord(f"{what} is not valid JSON: {problem} at column {error.pos + 1}") from None
    except RecursionError:
        raise BadRecord(f"{what}'s JSON is nested too deeply") from None
    except ValueError:
        raise BadRecord(f"{what} has a number with thousands of digits") from None


def _kind(value: object) -> str:
    return _KINDS.get(type(value), "a number")


def document_of(record: Any, field: Field, what: str = "the record") -> Any:
    """A record's text, or its conversation as the arguments of `Chat.encode`."""
    if field.chat and isinstance(record, list):
        return {"messages": record}
    if not isinstance(record, dict):
        raise BadRecord(f"{what} is {_kind(record)}, not a JSON object")
    if field.name not in record:
        raise BadRecord(missing_field(field.name, record))
    if field.chat:
        return _conversation_of(record, field)
    if not isinstance(text := record[field.name], str):
        cure = ". For conversations, use --chat." if _looks_like_messages(text) else ""
        raise BadRecord(f'the field "{field.name}" is {_kind(text)}, not text{cure}')
    return text


def _looks_like_messages(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) and "role" in item for item in value)


def _conversation_of(record: dict[str, Any], field: Field) -> dict[str, Any]:
    def parsed(name: str, kind: type) -> Any:
        """A table has no cell for JSON of any shape, so it keeps such a value, or each item, as a string."""
        value, what = record[name], f'the field "{name}"'
        if isinstance(value, str):
            value = _value_of(value, what, field)
        if not isinstance(value, kind):
            raise BadRecord(f"{what} is {_kind(value)}, not {_KINDS[kind]}")
        if not isinstance(value, list):
            return value
        is_object = [isinstance(item, str) and item.startswith("{") for item in value]
        return [_value_of(item, what, field) if o else item for item, o in zip(value, is_object, strict=True)]

    def has(name: str) -> bool:
        return record.get(name) not in (None, "", "null")

    variables = parsed("chat_template_kwargs", dict) if has("chat_template_kwargs") else {}
    lists = {name: parsed(name, list) for name in ("tools", "documents") if has(name)}
    return {**variables, **lists, "messages": parsed(field.name, list)}


def missing_field(field: str, present: Iterable[str]) -> str:
    names = [json.dumps(name[:40], ensure_ascii=False) for name in present]
    listed = ", ".join(names[:12]) + (", ..." if names[12:] else "")
    return f'the field "{field}" is missing' + (f". --field can name one of: {listed}." if names else "")
