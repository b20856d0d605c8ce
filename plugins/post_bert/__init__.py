"""BERT's frame: `[CLS] A [SEP]` and `[CLS] A [SEP] B [SEP]`."""

import attrs

from tokfw import LoadError, PostProcessor, Slot, Special, hookimpl

__all__ = ["BertProcessing"]


def _token_and_id(value: object) -> tuple[str, int]:
    match value:
        case [str(token), int(id_)] if type(id_) is int and 0 <= id_ < 2**32:
            return token, id_
    raise LoadError(f'BertProcessing takes a token and its id, such as ["[SEP]", 102], not {value!r:.60}')


@attrs.frozen
class BertProcessing(PostProcessor):
    """Puts `cls` first and `sep` after each sequence. The second sequence and its `sep` have type id 1."""

    sep: tuple[str, int] = attrs.field(converter=_token_and_id)
    cls: tuple[str, int] = attrs.field(converter=_token_and_id)

    def template(self, pair: bool) -> tuple[Special | Slot, ...]:
        cls, sep = Special(self.cls[1], self.cls[0]), Special(self.sep[1], self.sep[0])
        single = (cls, Slot(0), sep)
        return (*single, Slot(1, type_id=1), sep._replace(type_id=1)) if pair else single


@hookimpl
def tokfw_components() -> list[type[PostProcessor]]:
    return [BertProcessing]
