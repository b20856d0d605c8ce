"""Keeps characters out of training: rare ones, and those whose tokens all languages share.

A character is kept out by cutting the words at it, so that no learnt token can hold it.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping

from tokfw._pipeline.steps import steps_of
from tokfw._tokenizer import Tokenizer
from tokfw.sequences import members
from tokfw.training._words import spelling_of
from tokfw.vocab import BYTE_TOKENS

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_DIGITS = "0123456789"


def is_byte_level(tok: Tokenizer) -> bool:
    """Whether its model sees text in the byte alphabet."""
    in_normalizer = any(normalizer.byte_level for normalizer in members(tok.normalizer))
    return in_normalizer or any(step.byte_level for step in steps_of(tok.pre_tokenizer))


def without_rare_characters(
    tok: Tokenizer, counts: dict[str, int], coverage: float, known: Container[str] = ()
) -> dict[str, int]:
    """Keeps the most frequent characters until they make up `coverage` of the text, and the `known` ones."""
    if coverage == 1 or is_byte_level(tok):  # All 256 bytes are in a byte-level vocabulary in any case.
        return counts
    frequency: Counter[str] = Counter()
    for word, count in counts.items():
        for character in word:
            frequency[character] += count
    kept, uncovered = spelling_of(tok, " "), coverage * frequency.total()
    for character in sorted(frequency, key=lambda character: (-frequency[character], character)):
        if uncovered > 0 or character in known:
            kept.add(character)
        uncovered -= frequency[character]
    if not tok.model.needs_whole_words:
        return _cut_at(frequency.keys() - kept, counts)
    # A part of a word would teach such a model a word that does not exist, so the whole word goes.
    whole = {word: count for word, count in counts.items() if kept.issuperset(word)}
    return whole | dict.fromkeys(sorted(kept.intersection(frequency) - set("".join(whole))), 1)


def without_shared_characters(tok: Tokenizer, counts: dict[str, int], whole_words: bool) -> dict[str, int]:
    """For extending a model of SentencePiece's kind: keeps white space and single digits as they are.

    Text in every script has them. If Georgian lines taught the model a newline or "20", English would get
    new ids too, with embeddings that were never trained. `whole_words` lets them be joined to other tokens,
    but still gives no new id to one of them alone.
    """
    marks, vocab = spelling_of(tok, " "), tok.model.get_vocab()
    has_word_mark, falls_back = bool(marks - {" "}), BYTE_TOKENS[10] in tok.model.get_fallback_tokens()
    if is_byte_level(tok) or tok.model.needs_whole_words or not (has_word_mark or falls_back):
        return counts
    shared = {c for c in set("".join(counts)) - marks if c.isspace() or _CONTROL.match(c)}
    if whole_words:
        return _cut_at(shared - vocab.keys(), counts)
    # Llama and Gemma spell each number digit by digit, on purpose.
    if all(digit in vocab for digit in _DIGITS) and not any(f"{n:02}" in vocab for n in range(100)):
        shared.update(_DIGITS)
    # A word keeps one mark in front, so that no run of marks is learnt.
    return _parts(f"{_any_of(marks)}?(?:(?!{_any_of(shared | marks)}).)+", counts)


def _any_of(characters: Iterable[str]) -> str:
    """A pattern for one of the characters. With none, it never matches."""
    escaped = re.escape("".join(sorted(characters)))
    return f"[{escaped}]" if escaped else r"[^\s\S]"


def _cut_at(characters: set[str], counts: dict[str, int]) -> dict[str, int]:
    return _parts(f"(?:(?!{_any_of(characters)}).)+", counts) if characters else counts


def _parts(pattern: str, counts: Mapping[str, int]) -> dict[str, int]:
    find_all = re.compile(pattern, re.DOTALL).findall
    parts: Counter[str] = Counter()
    for word, count in counts.items():
        for part in find_all(word):
            parts[part] += count
    return dict(parts)
