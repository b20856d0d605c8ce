"""Text for people to read. Characters that would be unseen, or that a terminal would obey, are spelt out."""

import functools
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

_UNSEEN = r"(?! )[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}]"
_OBEYED = r"[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]"
_LONE_MARK = r"^(?=\p{M})"
_NAMED = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
_SIGNS = str.maketrans({" ": "·", "\t": "→", "\n": "↵"})


@functools.cache
def _compiled(pattern: str) -> "regex.Pattern[str]":
    import regex  # this takes as long as importing all of tokfw, and most programs display nothing

    return regex.compile(pattern)


def _escape(match: "regex.Match[str]") -> str:
    code = ord(match[0])
    # Above 0x7F, \xNN is kept for bytes that are part of a character.
    number = f"\\x{code:02x}" if code < 0x80 else f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"
    return _NAMED.get(match[0], number)


def escaped(text: str) -> str:
    """The text on one line, with an escape for each character that has no shape, the space aside."""
    return text if text.isascii() and text.isprintable() else _compiled(_UNSEEN).sub(_escape, text)


def harmless(message: str) -> str:
    """A message made safe for a terminal, whatever names and content it quotes. It keeps its lines."""
    return _compiled(_OBEYED).sub(lambda match: match[0] if match[0] in "\n\t" else _escape(match), message)


def quoted(text: str) -> str:
    """As `escaped`, in double quotes."""
    return '"' + escaped(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def quoted_with_ids(pieces: Iterable[str], ids: Iterable[int | None]) -> str:
    """The pieces in quotes, each with its id if it has one."""
    pairs = zip(pieces, ids, strict=True)
    return " ".join(quoted(piece) + ("" if id_ is None else f"={id_}") for piece, id_ in pairs)


def counted(number: int, noun: str) -> str:
    """As in "1 token" and "2,000 tokens"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def with_signs(text: str) -> str:
    """As `escaped`, with signs for white space. An accent at the start gets a ring to sit on."""
    return _compiled(_LONE_MARK).sub("◌", escaped(text.translate(_SIGNS)))


def json_line(value: object) -> str:
    """Readable JSON. By itself, `json` would leave the controls above 0x1F raw."""
    return _compiled(_OBEYED).sub(
        lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False)
    )
