"""Decoding by table, for decoders that say how they `spell` each token. All else goes to `Detokenizer`."""

import functools
from collections.abc import Iterator
from typing import Any

from tokfw._components import Decoder, defines
from tokfw._decoding.detokenizer import Detokenizer
from tokfw._decoding.table_kernel import Table
from tokfw._inputs import as_list
from tokfw._lazy import lazy
from tokfw._pipeline.vocabulary import Vocabulary


class TableDetokenizer(Detokenizer):
    """The table stands for the decoders up to the first that joins. The later ones get its text."""

    def __init__(self, vocabulary: Vocabulary, decoder: Decoder | None) -> None:
        super().__init__(vocabulary, decoder)
        self._decoder = decoder
        end = next((i + 1 for i, member in enumerate(self.decoders) if member.joins), len(self.decoders))
        self._head, self._tail = self.decoders[:end], self.decoders[end:]
        self._first = functools.lru_cache(maxsize=4096)(lambda id_: self._spelling(self.tokens[id_], True))

    def __reduce__(self) -> tuple[Any, ...]:
        # Only a stream pickles its detokenizer, and it never uses the table.
        return Detokenizer, (self.vocabulary, self._decoder)

    def _spelling(self, token: str, first: bool) -> bytes | None:
        spelling: str | bytes | None = token
        for decoder in self._head:
            if isinstance(spelling, str):
                spelling = decoder.spell(spelling, first)
            elif not (decoder.only_joins and defines(decoder, "only_joins")):
                return None  # it would get a whole run of bytes as one token
        if isinstance(spelling, str):
            # In a table, an empty piece would not keep the bytes on its two sides apart.
            return spelling.encode("utf-8", "surrogatepass") if spelling or first else None
        return bytes(spelling) if isinstance(spelling, bytes) else None

    def _spellings(self) -> Iterator[tuple[int, bytes]]:
        for id_, token in self.tokens.items():
            if (spelling := self._spelling(token, False)) is not None:
                yield id_, spelling

    @lazy
    def _table(self) -> Table | None:
        if not all(defines(decoder, "spell") for decoder in self._head):
            return None
        return Table(self.vocabulary.id_limit, self._spellings(), self.special_ids)

    def _by_table(self, ids: list[Any], skip_special: bool, strip_segment_space: bool) -> str | None:
        for position, id_ in enumerate(ids):
            if type(id_) is not int or id_ not in self.tokens or self._table is None:
                return None
            if id_ in self.special_ids and (skip_special or strip_segment_space):
                if skip_special:
                    continue
                return None
            if (head := self._first(id_)) is None:
                return None
            text = self._table.text(
                ids, position + 1, head, skip_special, not (skip_special or strip_segment_space)
            )
            return self.text([text], self._tail) if self._tail and text is not None else text
        return ""

    def decode(self, ids: Any, skip_special: bool, skip_unknown: bool, strip_segment_space: bool) -> str:
        ids = as_list(ids, "the ids")
        text = self._by_table(ids, skip_special, strip_segment_space)
        return super().decode(ids, skip_special, skip_unknown, strip_segment_space) if text is None else text
