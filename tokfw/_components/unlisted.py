"""A model that computes its ids, and the views through which the core sees its vocabulary."""

import re
from collections.abc import Iterator, Mapping
from operator import index

from tokfw._components.base import Model
from tokfw._errors import PluginError
from tokfw._inputs import is_text


class UnlistedModel(Model):
    """A model with no list of tokens, such as one whose ids are code points or hashes of words.

    It defines `vocab_size` and `tokenize`. An id's token is "<17>", unless it defines `id_to_token`
    and `token_to_id` too. Encoding and decoding never go through all the ids.
    """

    __slots__ = ()

    vocab_size: int
    """A field or a property. The ids go from 0 up to but not including it."""

    def id_to_token(self, id: int) -> str:
        """The token of an id that is in range."""
        return f"<{id}>"

    def token_to_id(self, token: str) -> int | None:
        """The id that `id_to_token` spells in this way. None for any other string, such as an added token."""
        found = re.fullmatch(r"<(0|[1-9][0-9]{0,9})>", token)
        return int(found[1]) if found and int(found[1]) < self.vocab_size else None

    def get_vocab(self) -> Mapping[str, int]:
        return _Ids(self)

    def get_tokens(self) -> Mapping[int, str]:
        return _Tokens(self)


def id_range(model: UnlistedModel) -> range:
    size = getattr(model, "vocab_size", None)
    if type(size) is not int or size < 1:
        raise PluginError(
            f"{type(model).__name__}.vocab_size must be a whole number above 0, not {size!r:.60}"
        )
    return range(size)


class _Tokens(Mapping[int, str]):
    def __init__(self, model: UnlistedModel) -> None:
        self._model, self._ids = model, id_range(model)

    def __contains__(self, id_: object) -> bool:
        # A range would compare anything but an int with each of its items in turn.
        return hasattr(id_, "__index__") and index(id_) in self._ids

    def __getitem__(self, id_: int) -> str:
        if id_ not in self:
            raise KeyError(id_)
        token = self._model.id_to_token(id_)
        if not is_text(token):
            name = type(self._model).__name__
            raise PluginError(f"{name}.id_to_token({id_}) returned {token!r:.60}, which is not text")
        return token

    def __iter__(self) -> Iterator[int]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)


class _Ids(Mapping[str, int]):
    def __init__(self, model: UnlistedModel) -> None:
        self._model, self._tokens = model, _Tokens(model)

    def __getitem__(self, token: str) -> int:
        id_ = self._model.token_to_id(token) if isinstance(token, str) else None
        if id_ is None:
            raise KeyError(token)
        if id_ not in self._tokens:
            name = type(self._model).__name__
            raise PluginError(f"{name}.token_to_id({token!r:.60}) returned {id_!r:.60}, which is not an id")
        return id_

    def __iter__(self) -> Iterator[str]:
        return iter(self._tokens.values())

    def __len__(self) -> int:
        return len(self._tokens)
