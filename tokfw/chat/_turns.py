"""Remembers the ids of turns, so that a conversation that grows costs little more than its new turn.

A pipeline first cuts its text at the added tokens, and encodes each stretch by itself. So a text that
is cut just before an added token has the ids of its parts, end to end, if that token is sure to be found
there whatever stands around it. Such a token is an opener here, as "<|im_start|>" is.
"""

import re
from typing import NamedTuple

from tokfw._pipeline.matcher import is_word_character
from tokfw._pipeline.pipeline import Pipeline
from tokfw.chat._labels import UNLABELLED
from tokfw.chat._markers import Marker, Span
from tokfw.chat._template import Rendering

MOST_CHARACTERS = 1 << 22
# What an entry takes beside its text and its ids, counted in characters.
_ENTRY_COST = 256


class Turn(NamedTuple):
    """The tokens of a part of a chat, with every marker taken as a token."""

    ids: list[int]
    markers: list[Marker]
    labels: str | None
    """The part's labels when it was encoded, if the template had written all of its markers."""


class TurnMemory:
    """Threads may share it: each step is one operation on a dict, and the count only has to be close."""

    def __init__(self, pipeline: Pipeline, known: str) -> None:
        """`known` is text that the template can write. If the pipeline samples, nothing is remembered."""
        self._opener = None if pipeline.is_random else _opener_pattern(pipeline, known)
        self._turns: dict[str, Turn] = {}
        self._size = 0
        self.recall = self._turns.get

    def remember(self, text: str, turn: Turn) -> None:
        cost = len(text) + _ENTRY_COST
        if self._opener is None or cost > MOST_CHARACTERS // 4:
            return
        if self._size + cost > MOST_CHARACTERS:
            self._turns.clear()
            self._size = 0
        self._turns[text] = turn
        self._size += cost

    def parts(self, rendering: Rendering) -> list[Span]:
        """The rendering, cut wherever the template began a message with an opener."""
        if self._opener is None:
            return [(0, len(rendering.text))]
        text, labels, cuts = rendering.text, rendering.labels, [0]
        for position, _ in rendering.rounds:
            if position > cuts[-1] and (opener := self._opener.match(text, position)):
                end = opener.end()
                if labels.count(UNLABELLED, position, end) == end - position:
                    cuts.append(position)
        return list(zip(cuts, [*cuts[1:], len(text)], strict=True))


def _opener_pattern(pipeline: Pipeline, known: str) -> re.Pattern[str] | None:
    """Matches the added tokens that no neighbour can hide, extend or change."""
    tokens = pipeline.vocabulary.raw.tokens
    inner_characters = set("".join([spelling[1:] for spelling in tokens]))
    # A token that ends before the opener must not care whether the opener or the end of the text follows.
    minds_words = any(token.single_word for token in tokens.values())
    spellings = sorted(tokens)
    openers = [
        spelling
        for spelling, following in zip(spellings, [*spellings[1:], ""], strict=False)
        if spelling in known
        and not (tokens[spelling].lstrip or tokens[spelling].single_word or following.startswith(spelling))
        and not (spelling[0] in inner_characters or spelling[0].isspace())
        and not (minds_words and is_word_character(ord(spelling[0])))
    ]
    return re.compile("|".join(map(re.escape, openers))) if openers else None
