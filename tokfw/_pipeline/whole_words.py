"""Words that the caller has cut already, and that no pre-tokenizer may cut further."""

import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokfw._components import Place
from tokfw._growth import Budget
from tokfw._pipeline.aligned import Aligned
from tokfw._pipeline.pipeline import Pipeline, TextPass, Word, record
from tokfw._pipeline.steps import in_alphabet, normalize
from tokfw._pipeline.traces import Trace


class Joined(NamedTuple):
    """The tokens of whole words."""

    trace: Trace
    text: str
    """What the offsets count in: the normalized words, without marks, joined by spaces."""
    marks: dict[int, int]
    """By position, how many characters at the front of a token are a mark."""


def trace_whole_words(pipeline: Pipeline, words: Sequence[str], split_special: bool, seed: int) -> Joined:
    """Normalizes each word and gives it its word mark, and hands it to the model uncut."""
    trace, marks = Trace.empty(), {}
    parts: list[str] = []
    at = 0
    for word_id, text in enumerate(words):
        for plain, segment in _segments(pipeline, text, split_special, at):
            for word in segment:
                tokens = pipeline.tokens_of(word, seed)
                seed += word.added_id is None
                for i, token in enumerate(tokens, len(trace.ids)):
                    covered = word.piece.cut(token.start, token.end)
                    marks[i] = sum(map(operator.eq, covered.starts, covered.ends))
                record(trace, word_id, word, tokens)
            parts.append(plain)
            at += len(plain)
        parts.append(" ")
        at += 1
    return Joined(trace, "".join(parts[:-1]), marks)


def _segments(
    pipeline: Pipeline, text: str, split_special: bool, at: int
) -> Iterator[tuple[str, list[Word]]]:
    """Each stretch of a word between raw added tokens: its plain normalized text, and its pieces."""
    reading = TextPass(split_special)
    for segment in pipeline.words(text, reading, [pipeline.vocabulary.raw]):
        plain, place = segment.piece.text, reading.place(segment.piece)
        if segment.added_id is not None:
            pieces = [Word(Aligned.of(plain, at), segment.added_id)]
        else:
            marked = normalize(pipeline.normalizers, plain, place)
            plain = normalize(pipeline.normalizers, plain, Place.CONTINUING)
            piece = _behind_mark(marked, Aligned.of(plain, at), at)
            found = reading.match([Word(piece)] if marked else [], pipeline.vocabulary.normalized)
            pieces = [
                _rewritten(pipeline, word, Place.INSIDE if i else place) for i, word in enumerate(found)
            ]
        yield plain, [word for word in pieces if word.piece.text]
        at += len(plain)


def _rewritten(pipeline: Pipeline, word: Word, place: Place) -> Word:
    """The word with the pre-tokenizers' rewrites, such as a word mark, and none of their cuts."""
    if word.added_id is not None:
        return word
    piece, at = word.piece, word.piece.starts[0]
    for step in pipeline.pre_tokenizers:
        marked = step.rewrite(piece, place, Budget(word.piece.text)).text
        piece = _behind_mark(marked, step.rewrite(piece, Place.CONTINUING, Budget(word.piece.text)), at)
        piece = in_alphabet(piece) if step.byte_level else piece
    return Word(piece)


def _behind_mark(marked: str, plain: Aligned, at: int) -> Aligned:
    """Gives text with a word mark the origins of the same text without it.

    The two are matched from their ends. What is left over in front is the mark, and gets an empty span.
    """
    extra = len(marked) - len(plain.text)
    if extra <= 0:
        return Aligned(marked, plain.starts[-extra:], plain.ends[-extra:], at)
    return Aligned(marked, [*[at] * extra, *plain.starts], [*[at] * extra, *plain.ends], at)
