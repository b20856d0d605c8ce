"""A model whose pieces have their ids in another file, as those of Marian and M2M100 have."""

from collections.abc import Callable, Iterable, Mapping
from typing import Self

import attrs

from tokfw import LoadError, Model, Token
from tokfw.kernel import kernel_of


@attrs.frozen
class Renumbered(Model):
    """Cuts a word with `model`, and looks each piece up in `vocab`. One that is not there is `unk_token`.

    Where `model` has no piece for some text, that text itself is looked up.
    """

    model: Model = attrs.field(repr=False)
    vocab: dict[str, int] = attrs.field(repr=False)
    unk_token: str = "<unk>"
    _ids: Mapping[int, int] = attrs.field(init=False, eq=False, repr=False)
    """The new id for each id of `model`, but for its unknown piece."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.unk_token not in self.vocab:
            raise LoadError(f"the unk_token {self.unk_token!r:.60} is not in the vocabulary")
        unk_id, its_unk_id = self.vocab[self.unk_token], getattr(self.model, "unk_id", None)
        pieces = self.model.get_tokens().items()
        ids = {id_: self.vocab.get(piece, unk_id) for id_, piece in pieces if id_ != its_unk_id}
        object.__setattr__(self, "_ids", ids)

    def get_vocab(self) -> dict[str, int]:
        return self.vocab

    @property
    def cacheable(self) -> bool:
        return self.model.cacheable

    def get_fallback_tokens(self) -> list[str]:
        return [self.unk_token, *(token for token in self.model.get_fallback_tokens() if token in self.vocab)]

    def with_sampling(self, strength: float) -> Self:
        return attrs.evolve(self, model=self.model.with_sampling(strength))

    def tokenize(self, word: str) -> list[Token]:
        return self._renumbered(word, self.model.tokenize(word))

    def tokenize_at_random(self, word: str, random: Callable[[], float]) -> list[Token]:
        return self._renumbered(word, self.model.tokenize_at_random(word, random))

    def _renumbered(self, word: str, tokens: Iterable[Token]) -> list[Token]:
        ids, unk_id = self._ids, self.vocab[self.unk_token]
        return [
            Token(ids[id_] if id_ in ids else self.vocab.get(word[start:end], unk_id), start, end)
            for id_, start, end, *_ in tokens
        ]

    def kernel(self) -> object:
        from tokfw_plugins.format_sentencepiece._renumbered_kernel import RenumberedKernel

        inner = kernel_of(self.model)
        return inner and RenumberedKernel(inner, self._ids, self.vocab, self.vocab[self.unk_token])
