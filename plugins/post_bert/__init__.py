"""BERT's frame: `[CLS] A [SEP]` and `[CLS] A [SEP] B [SEP]`."""

from collections.abc import Mapping
from typing import Self

import attrs

from tokfw import PostProcessor, Slot, Special, hookimpl
from tokfw.text import as_token_and_id

__all__ = ["BertProcessing"]


@attrs.frozen
class BertProcessing(PostProcessor):
    """Puts `cls` first and `sep` after each sequence. The second sequence and its `sep` have type id 1."""

    sep: tuple[str, int] = attrs.field(converter=as_token_and_id)
    cls: tuple[str, int] = attrs.field(converter=as_token_and_id)

    def template(self, pair: bool) -> tuple[Special | Slot, ...]:
        cls, sep = Special(self.cls[1], self.cls[0]), Special(self.sep[1], self.sep[0])
        single = (cls, Slot(0), sep)
        return (*single, Slot(1, type_id=1), sep._replace(type_id=1)) if pair else single

    def with_ids(self, ids: Mapping[str, int]) -> Self:
        sep, cls = ((token, ids.get(token, id_)) for token, id_ in (self.sep, self.cls))
        return attrs.evolve(self, sep=sep, cls=cls)


@hookimpl
def tokfw_components() -> list[type[PostProcessor]]:
    return [BertProcessing]
