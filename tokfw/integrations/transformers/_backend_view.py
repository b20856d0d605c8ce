"""What `TokfwTokenizer.backend_tokenizer` gives."""

from typing import Any

import tokfw
from tokfw.integrations.tokenizers import AddedToken
from tokfw.integrations.tokenizers import Tokenizer as Shell


class BackendView(tokfw.Tokenizer):
    """A tokfw tokenizer that also has the calls which other libraries make on a fast tokenizer's backend.

    `no_padding` and `no_truncation` change this one object, and not the tokenizer that it shows.
    """

    @classmethod
    def of(cls, tok: tokfw.Tokenizer) -> "BackendView":
        """A view that shares the tables and caches of `tok`."""
        tok._pipeline, tok._detokenizer  # noqa: B018  (made now, so that each view does not make its own)
        view = object.__new__(cls)
        vars(view).update(vars(tok))
        return view

    def _plain(self) -> tokfw.Tokenizer:
        tok = object.__new__(tokfw.Tokenizer)
        vars(tok).update(vars(self))
        return tok

    def _become(self, tok: tokfw.Tokenizer) -> None:
        object.__setattr__(self, "__dict__", dict(vars(tok)))

    def no_padding(self) -> None:
        self._become(self.replace(padding=None))

    def no_truncation(self) -> None:
        self._become(self.replace(truncation=None))

    def replace(self, **changes: Any) -> tokfw.Tokenizer:
        return self._plain().replace(**changes)

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        return super().get_vocab() if with_added_tokens else dict(self.model.get_vocab())

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        return Shell(self).get_vocab_size(with_added_tokens)

    def get_added_tokens_decoder(self) -> dict[int, AddedToken]:
        return Shell(self).get_added_tokens_decoder()

    def to_str(self, pretty: bool = True) -> str:
        return super().to_str()

    def decode(self, ids: Any, skip_special_tokens: bool = True, **options: Any) -> str:
        # `parse_response` decodes what a model wrote, and a model may have more rows than there are tokens.
        return super().decode(ids, skip_special_tokens, **{"skip_unknown_ids": True} | options)

    def __eq__(self, other: object) -> bool:
        return self._plain() == (other._plain() if isinstance(other, BackendView) else other)

    __hash__ = tokfw.Tokenizer.__hash__

    def __copy__(self) -> "BackendView":
        return self.of(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._plain().__reduce__()
