"""Decoding through the compiled table. Whatever the table lacks goes to the Python classes."""

import functools
from typing import Any

from tokfw._components import Decoder
from tokfw._decoding.detokenizer import Detokenizer
from tokfw._decoding.table_kernel import Table
from tokfw._inputs import as_list
from tokfw._pipeline.vocabulary import Vocabulary


class TableDetokenizer(Detokenizer):
    """Looks up each id's spelling, and runs only the decoders of the speller's tail."""

    def __init__(self, vocabulary: Vocabulary, decoder: Decoder | None) -> None:
        super().__init__(vocabulary, decoder)
        self.table = Table(vocabulary.id_limit, self.tokens, self.special_ids, self.speller)
        # The table has no room for a token's other spelling, at the start of a text.
        self._spell_first = functools.lru_cache(4096)(functools.partial(self.speller.spell, first=True))

    def decode(self, ids: Any, skip_special: bool, skip_unknown: bool, strip_segment_space: bool) -> str:
        ids = as_list(ids, "the ids")
        text = self._by_table(ids, skip_special, strip_segment_space, as_bytes=False)
        if not isinstance(text, str):
            return super().decode(ids, skip_special, skip_unknown, strip_segment_space)
        return self.text([text], self.speller.tail) if self.speller.tail else text

    def decode_bytes(
        self, ids: Any, skip_special: bool, skip_unknown: bool, strip_segment_space: bool
    ) -> bytes:
        ids = as_list(ids, "the ids")
        data = (
            None
            if self.speller.tail
            else self._by_table(ids, skip_special, strip_segment_space, as_bytes=True)
        )
        if not isinstance(data, bytes):
            return super().decode_bytes(ids, skip_special, skip_unknown, strip_segment_space)
        return data

    def _by_table(
        self, ids: list[Any], skip_special: bool, strip_segment_space: bool, as_bytes: bool
    ) -> str | bytes | None:
        """The spellings end to end. None if some id is unknown, ends a segment or has no spelling."""
        keep_special = not (skip_special or strip_segment_space)
        for position, id_ in enumerate(ids):
            if type(id_) is not int or id_ not in self.tokens:
                return None
            if id_ in self.special_ids and not keep_special:
                if skip_special:
                    continue
                return None
            if (start := self._spell_first(self.tokens[id_])) is None:
                return None
            return self.table.join(ids, position + 1, start, skip_special, keep_special, as_bytes)
        return None
