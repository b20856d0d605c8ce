"""RoBERTa's frame: `<s> A </s>` and `<s> A </s> </s> B </s>`."""

from collections.abc import Mapping
from typing import Self

import attrs

from tokfw import PostProcessor, Slot, Special, hookimpl
from tokfw.text import as_token_and_id, trim_spaces

__all__ = ["RobertaProcessing"]


@attrs.frozen
class RobertaProcessing(PostProcessor):
    """Puts `cls` first, `sep` last and two `sep` between a pair. All type ids are 0.

    `trim_offsets` takes a token's spaces off its span. `add_prefix_space` says that the first token's
    one space was not in the text, so its span does not hold it.
    """

    sep: tuple[str, int] = attrs.field(converter=as_token_and_id)
    cls: tuple[str, int] = attrs.field(converter=as_token_and_id)
    trim_offsets: bool = True
    add_prefix_space: bool = True

    def template(self, pair: bool) -> tuple[Special | Slot, ...]:
        cls, sep = Special(self.cls[1], self.cls[0]), Special(self.sep[1], self.sep[0])
        return (cls, Slot(0), sep, sep, Slot(1), sep) if pair else (cls, Slot(0), sep)

    def with_ids(self, ids: Mapping[str, int]) -> Self:
        sep, cls = ((token, ids.get(token, id_)) for token, id_ in (self.sep, self.cls))
        return attrs.evolve(self, sep=sep, cls=cls)

    @property
    def trims(self) -> bool:
        return self.trim_offsets

    def trim(self, token: str, start: int, end: int, first: bool) -> tuple[int, int]:
        if not self.trim_offsets:
            return start, end
        return trim_spaces(token, start, end, first and self.add_prefix_space)

    def kernel(self) -> object:
        from tokfw.kernel.trimming import SpaceTrimmer

        return SpaceTrimmer(self.add_prefix_space)


@hookimpl
def tokfw_components() -> list[type[PostProcessor]]:
    return [RobertaProcessing]
