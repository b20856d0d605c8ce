"""RoBERTa's frame: `<s> A </s>` and `<s> A </s> </s> B </s>`."""

import attrs

from tokfw import LoadError, PostProcessor, Slot, Special, hookimpl
from tokfw.text import BYTE_ALPHABET, WHITE_SPACE

__all__ = ["RobertaProcessing"]

_SPACES = WHITE_SPACE + BYTE_ALPHABET[ord(" ")]


def _token_and_id(value: object) -> tuple[str, int]:
    match value:
        case [str(token), int(id_)] if type(id_) is int and 0 <= id_ < 2**32:
            return token, id_
    raise LoadError(f'RobertaProcessing takes a token and its id, such as ["</s>", 2], not {value!r:.60}')


@attrs.frozen
class RobertaProcessing(PostProcessor):
    """Puts `cls` first, `sep` last and two `sep` between a pair. All type ids are 0.

    `trim_offsets` takes a token's spaces off its span. `add_prefix_space` says that the first token's
    one space was not in the text, so its span does not hold it.
    """

    sep: tuple[str, int] = attrs.field(converter=_token_and_id)
    cls: tuple[str, int] = attrs.field(converter=_token_and_id)
    trim_offsets: bool = True
    add_prefix_space: bool = True

    def template(self, pair: bool) -> tuple[Special | Slot, ...]:
        cls, sep = Special(self.cls[1], self.cls[0]), Special(self.sep[1], self.sep[0])
        return (cls, Slot(0), sep, sep, Slot(1), sep) if pair else (cls, Slot(0), sep)

    @property
    def trims(self) -> bool:
        return self.trim_offsets

    def trim(self, token: str, start: int, end: int, first: bool) -> tuple[int, int]:
        if not self.trim_offsets:
            return start, end
        leading = len(token) - len(token.lstrip(_SPACES))
        trailing = len(token) - len(token.rstrip(_SPACES))
        if not (first and self.add_prefix_space and leading == 1):
            start = min(start + leading, end)
        return start, max(end - trailing, start) if trailing <= end else end


@hookimpl
def tokfw_components() -> list[type[PostProcessor]]:
    return [RobertaProcessing]
