"""Any frame of special tokens, given as a template."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import attrs

from tokfw import LoadError, PostProcessor, Slot, Special, hookimpl
from tokfw_plugins.post_template._shapes import as_pair, as_pieces, as_special_tokens

__all__ = ["TemplateProcessing"]


@attrs.frozen
class TemplateProcessing(PostProcessor):
    """Lays out a single sequence and a pair as two templates say.

        TemplateProcessing("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", 1), ("[SEP]", 2)])

    `$A` and `$B` are the sequences, and `:1` is a type id. The fields hold the shapes of tokenizer.json,
    which the constructor takes too.
    """

    single: tuple[dict[str, Any], ...] = attrs.field(default="$A", converter=as_pieces, hash=False)
    pair: tuple[dict[str, Any], ...] = attrs.field(default="$A $B:1", converter=as_pair, hash=False)
    special_tokens: dict[str, dict[str, Any]] = attrs.field(
        default=(), converter=as_special_tokens, hash=False
    )

    def __attrs_post_init__(self) -> None:
        self.template(pair=True)
        if any(isinstance(part, Slot) and part.sequence for part in self.template(pair=False)):
            raise LoadError("TemplateProcessing.single uses $B, which only a pair has")

    def template(self, pair: bool) -> tuple[Special | Slot, ...]:
        return tuple(part for piece in (self.pair if pair else self.single) for part in self._parts(piece))

    def with_ids(self, ids: Mapping[str, int]) -> Self:
        special_tokens = {
            name: special | {"ids": list(map(ids.get, special["tokens"], special["ids"]))}
            for name, special in self.special_tokens.items()
        }
        return attrs.evolve(self, special_tokens=special_tokens)

    def _parts(self, piece: dict[str, Any]) -> Iterator[Special | Slot]:
        ((kind, fields),) = piece.items()
        name, type_id = fields["id"], fields["type_id"]
        if kind == "Sequence":
            yield Slot("AB".index(name), type_id)
        elif special := self.special_tokens.get(name):
            for id_, token in zip(special["ids"], special["tokens"], strict=True):
                yield Special(id_, token, type_id)
        else:
            raise LoadError(f"TemplateProcessing uses {name!r:.60}; add it and its id to special_tokens")


@hookimpl
def tokfw_components() -> list[type[PostProcessor]]:
    return [TemplateProcessing]
