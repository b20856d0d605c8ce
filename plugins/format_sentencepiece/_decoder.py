"""How sentencepiece turns pieces back into text."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal

import attrs

from tokfw import Decoder

if TYPE_CHECKING:
    from tokfw_plugins.format_sentencepiece._charsmap import Charsmap

_BYTES = {f"<0x{byte:02X}>": bytes([byte]) for byte in range(256)}
_BAD_BYTES = dict.fromkeys(range(0xDC80, 0xDD00), "\ufffd")


@attrs.frozen
class SentencePieceDecoder(Decoder):
    """Turns ▁ into spaces and `<0xNN>` into bytes: "▁caf", "<0xC3>", "<0xA9>" give "café"."""

    joins = True

    strip: Literal["never", "once", "until_text"] = "once"
    """Which pieces lose a ▁ in front: none, the first, or each until there is some text."""
    byte_fallback: bool = True
    surfaces: Mapping[str, str] = attrs.field(factory=dict, repr=False, hash=False)
    """Pieces that give a fixed text, as the unknown piece gives " ⁇ "."""
    denormalizer: str = attrs.field(default="", repr=False)
    """A charsmap in base64, for the finished text."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.denormalizer:
            _ = self._charsmap  # a damaged one is refused now

    def decode(self, tokens: list[str]) -> list[str]:
        pieces: list[Any] = []
        for kind, run in groupby(self._spellings(tokens), type):
            parts = list(run)
            pieces += [_read_utf8(b"".join(parts))] if kind is bytes else parts
        text = "".join(pieces)
        return [self._denormalize(text) if self.denormalizer else text]

    def spell(self, token: str, first: bool) -> str | bytes | None:
        spelling = self._spell(token, first)
        hands_on_first = first and self._leaves_next_first(token, spelling)
        return None if self.denormalizer or hands_on_first else spelling

    def _spellings(self, tokens: list[str]) -> Iterator[Any]:
        first = True
        for token in tokens:
            yield (spelling := self._spell(token, first))
            first = first and self._leaves_next_first(token, spelling)

    def _spell(self, token: str, first: bool) -> str | bytes:
        if token in self.surfaces:
            return self.surfaces[token]
        if self.byte_fallback and token in _BYTES:
            return _BYTES[token]
        return (token.removeprefix("▁") if first and self.strip != "never" else token).replace("▁", " ")

    def _leaves_next_first(self, token: str, spelling: str | bytes) -> bool:
        return not spelling and (self.strip == "until_text" or (self.strip == "once" and token != "▁"))

    def _denormalize(self, text: str) -> str:
        parts, done = [], 0
        for start, end, new in self._charsmap.matches(text):
            parts += [text[done:start], new]
            done = end
        return "".join(parts) + text[done:]

    @cached_property
    def _charsmap(self) -> "Charsmap":
        from tokfw_plugins.format_sentencepiece._charsmap import Charsmap

        return Charsmap(self.denormalizer)


def _read_utf8(data: bytes) -> str:
    """Each bad byte gives a U+FFFD of its own, where `errors="replace"` gives one for several."""
    return data.decode(errors="surrogateescape").translate(_BAD_BYTES)
