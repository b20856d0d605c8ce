"""Cuts a stream of text at the first stop string."""

from tokfw._errors import InputError
from tokfw._inputs import as_list, as_text


def as_stop_strings(value: object) -> list[str]:
    """A list of strings. One string or None will do too, as in the requests of OpenAI's API."""
    given = [] if value is None else [value] if isinstance(value, str) else as_list(value, "stop")
    strings = [as_text(string, f"stop string {i}") for i, string in enumerate(given)]
    if "" in strings:
        raise InputError("a stop string must not be empty")
    return strings


class StopStrings:
    """Passes text on, but holds back an end of it that may be the start of a stop string.

    With the stop string "END", the pieces "a E", "Nx E", "ND b" give "a ", "ENx " and "".
    """

    def __init__(self, strings: list[str]) -> None:
        self._strings = strings
        self._first_characters = frozenset(string[0] for string in strings)
        self._held = ""
        self.met: str | None = None

    def push(self, text: str) -> str:
        """What can be given out, now that this text has come."""
        if self.met is not None:
            return ""
        if not self._held and self._first_characters.isdisjoint(text):
            return text
        text = self._held + text
        # Of several, the one that starts first counts, so that no part of any is given out.
        if found := [(start, string) for string in self._strings if (start := text.find(string)) >= 0]:
            start, self.met = min(found)
            self._held = ""
        else:
            start = min(_start_of_partial_match(text, string) for string in self._strings)
            self._held = text[start:]
        return text[:start]

    def release(self) -> str:
        """What is held back. At the end of the stream it can no longer become a stop string."""
        held, self._held = self._held, ""
        return held


def _start_of_partial_match(text: str, string: str) -> int:
    """Where the longest end of the text begins that is a start of the string. If none is, `len(text)`."""
    start = text.find(string[0], max(len(text) - len(string), 0))
    while start >= 0 and not string.startswith(text[start:]):
        start = text.find(string[0], start + 1)
    return len(text) if start < 0 else start
