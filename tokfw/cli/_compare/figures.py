"""Measures tokenizers on one input. The input is read once, and held a batch at a time."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from tokfw._components import Model
from tokfw._display import escaped
from tokfw._errors import InputError
from tokfw._tokenizer import Tokenizer
from tokfw.training._words import batches_of
from tokfw.vocab import BYTE_TOKENS

_CHARACTERS_AT_ONCE = 1 << 20


@attrs.define
class Tally:
    """The size of some texts, and how often each tokenizer gave each id for them."""

    ids: dict[str, Counter[int]]
    documents: int = 0
    bytes: int = 0
    words: int = 0

    def add(self, other: "Tally") -> None:
        self.documents += other.documents
        self.bytes += other.bytes
        self.words += other.words
        for source, counts in other.ids.items():
            self.ids[source].update(counts)


def empty_tally(sources: Iterable[str]) -> Tally:
    return Tally({source: Counter() for source in sources})


def tally_of(tokenizers: Mapping[str, Tokenizer], texts: Iterable[str], name: str) -> Tally:
    tally = empty_tally(tokenizers)
    for batch in batches_of(texts):
        tally.documents += len(batch)
        tally.bytes += sum(len(text.encode()) for text in batch)
        tally.words += sum(map(_word_count, batch))
        for source, tok in tokenizers.items():
            try:
                ids, _ = tok.encode_batch_flat(batch, add_special_tokens=False)
            except InputError as error:
                raise InputError(f"{escaped(source)} cannot encode {escaped(name)}: {error}") from None
            tally.ids[source].update(ids)
    return tally


def _word_count(text: str) -> int:
    """`len(text.split())`, without a list of all the words of a long text."""
    count = 0
    for start in range(0, len(text), _CHARACTERS_AT_ONCE):
        is_inside_a_word = start > 0 and not (text[start - 1].isspace() or text[start].isspace())
        count += len(text[start : start + _CHARACTERS_AT_ONCE].split()) - is_inside_a_word
    return count


def figures_of(tally: Tally, tokenizers: Mapping[str, Tokenizer]) -> dict[str, Any]:
    """The report on one input, as plain data. A ratio is None where there is nothing to divide by."""
    rows = [{"source": source} | _row(tally, tally.ids[source], tok) for source, tok in tokenizers.items()]
    return {"documents": tally.documents, "bytes": tally.bytes, "words": tally.words, "tokenizers": rows}


def _row(tally: Tally, counts: Counter[int], tok: Tokenizer) -> dict[str, Any]:
    fallback = set(tok.model.get_fallback_tokens())
    # The role counts only for a model that names none itself. GPT-2's is <|endoftext|>, and never unknown.
    if type(tok.model).get_fallback_tokens is Model.get_fallback_tokens and tok.unk_token is not None:
        fallback.add(tok.unk_token)

    def count(tokens: set[str]) -> int:
        return sum(counts[id_] for id_ in map(tok.token_to_id, tokens) if id_ is not None)

    total = counts.total()
    return {
        "vocab_size": tok.vocab_size,
        "tokens": total,
        "bytes_per_token": _ratio(tally.bytes, total),
        "tokens_per_word": _ratio(total, tally.words),
        "unknown_rate": _ratio(count(fallback.difference(BYTE_TOKENS)), total),
        "byte_fallback_rate": _ratio(count(fallback.intersection(BYTE_TOKENS)), total),
        "vocabulary_used": _ratio(len(counts), tok.vocab_size),
    }


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
