"""A model's vocabulary and the added tokens, as one."""

from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Mapping, MutableMapping

import attrs

from tokfw._added import AddedToken
from tokfw._components import Model
from tokfw._components.fields import fits
from tokfw._components.unlisted import UnlistedModel, id_range
from tokfw._errors import LoadError, PluginError, warn
from tokfw._growth import longest_allowed, text_grew_too_much
from tokfw._lazy import lazy
from tokfw._pipeline.matcher import Matcher

# The largest vocabularies in use have about a million tokens. Tables are indexed by id, hence a limit.
MAX_ID = (1 << 24) - 1


def _spellings_of(added: Mapping[int, AddedToken], normalize: Callable[[str], str]) -> dict[int, str]:
    """The text that each added token matches. The limit on growth holds for all of them together."""
    spellings, room = {}, longest_allowed(sum(len(token.content) for token in added.values()))
    for id_, token in added.items():
        spellings[id_] = normalize(token.content) if token.normalized else token.content
        room -= len(spellings[id_])
        if room < 0:
            raise text_grew_too_much()
    return spellings


class Vocabulary:
    """Every token and id of a tokenizer. `normalize` spells the added tokens that are `normalized`."""

    def __init__(self, model: Model, added: Iterable[AddedToken], normalize: Callable[[str], str]) -> None:
        self._model, self.model_ids, self.normalize = model, model.get_vocab(), normalize
        taken, lowest, highest = self._ids_of_model()
        self.added = self._numbered(added, taken)
        self.added_ids = {token.content: id_ for id_, token in self.added.items()}
        self.added_spellings = _spellings_of(self.added, normalize)
        for id_, spelling in self.added_spellings.items():
            if not spelling:
                warn(
                    f"the normalizer leaves nothing of the added token {self.added[id_].content!r:.60}, "
                    "so it never matches. Give it normalized=False."
                )
        self.special = {token.content for token in self.added.values() if token.special}
        self.raw, self.normalized = self._matcher(normalized=False), self._matcher(normalized=True)
        self.size = len(taken) + sum(id_ not in taken for id_ in self.added)
        # One more than the largest id. It exceeds the size where ids have gaps.
        self.id_limit = 1 + max(highest, max(self.added, default=-1))
        for id_ in (lowest, max(self.id_limit - 1, 0)):
            if not 0 <= id_ <= MAX_ID:
                raise LoadError(
                    f"the token {self.token(id_)!r:.60} has the id {id_}; ids go from 0 to {MAX_ID}"
                )

    def _ids_of_model(self) -> tuple[Collection[int], int, int]:
        """The ids that the model has, and the lowest and the highest of them."""
        model = self._model
        if isinstance(model, UnlistedModel):
            ids = id_range(model)
            if ids.stop > MAX_ID + 1:
                raise LoadError(f"{model.type_name} has {ids.stop} ids, but ids go from 0 to {MAX_ID}")
            return ids, 0, ids[-1]
        if not fits(self.model_ids, dict[str, int]):
            raise PluginError(f"{type(model).__name__}.get_vocab() must return a dict of str to int")
        taken: Collection[int] = set(self.model_ids.values())
        if len(taken) < len(self.model_ids) or type(model).get_tokens is not Model.get_tokens:
            taken = self.model_tokens
        return taken, min(taken, default=0), max(taken, default=-1)

    def all_tokens(self) -> MutableMapping[int, str]:
        """Each id's token, added ones included, in a mapping that the caller may change."""
        if isinstance(self._model, UnlistedModel):
            return ChainMap(dict(self.added_spellings), self.model_tokens)  # type: ignore[arg-type]
        return {**self.model_tokens, **self.added_spellings}

    @lazy
    def model_tokens(self) -> Mapping[int, str]:
        """Ids alone do not need it, so it is made when it is first read."""
        return self._model.get_tokens()

    def _numbered(self, tokens: Iterable[AddedToken], taken: Collection[int]) -> dict[int, AddedToken]:
        added: dict[int, AddedToken] = {}
        ids: dict[str, int] = {}
        renumbered = []
        free = len(taken)
        for token in tokens:
            if not token.content:
                warn("an added token is empty, and is left out")
                continue
            id_ = ids.get(token.content, self.model_ids.get(token.content))
            if id_ is None:
                while free in taken or free in added:
                    free += 1
                id_ = free
            if token.id not in (None, id_):
                renumbered.append(f"{token.content!r:.60} gets the id {id_}, not its stated {token.id}")
            ids[token.content], added[id_] = id_, token if token.id == id_ else attrs.evolve(token, id=id_)
        if renumbered:
            more = f"; {len(renumbered) - 1} more are renumbered too" if len(renumbered) > 1 else ""
            warn(f"the added token {renumbered[0]}, as in tokenizers{more}")
        return dict(sorted(added.items()))

    def _matcher(self, normalized: bool) -> Matcher:
        tokens: dict[str, AddedToken] = {}
        for id_, token in self.added.items():
            if token.normalized == normalized and (spelling := self.added_spellings[id_]):
                tokens.setdefault(spelling, token)
        return Matcher(tokens)

    def id(self, token: str) -> int | None:
        return self.added_ids.get(token, self.model_ids.get(token))

    def token(self, id_: int) -> str | None:
        return self.added_spellings[id_] if id_ in self.added else self.model_tokens.get(id_)
