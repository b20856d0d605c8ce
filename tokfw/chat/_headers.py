"""Finds where an answer starts: at the end of the generation prompt, in the text before its words.

Each function searches `text[lower:upper]`, the gap that the template has filled before those words.
"""

import re

from tokfw.chat._framing import Ending
from tokfw.chat._tokens import Tokens

EMPTY_BLOCK = re.compile(r"\s*(?:[<\[][^\s/<>\[\]]+[>\]]\s*)?[<\[]/[^\s<>\[\]]+[>\]]\s*")
"""A pair of tags with nothing between them, or the second alone where the prompt has written the first."""

_UNFINISHED_TAG = re.compile(r"<[^\s<>]*\Z")


def end_of_prompt(prompt: Ending, text: str, lower: int, upper: int) -> int | None:
    """Where the prompt ends. None if the gap does not hold it."""
    if not prompt.text.strip():
        return lower + _shared_length(prompt.text, text, lower, upper)
    # The prompt begins with what closes the message before it. Here, that may differ, or be missing.
    cuts = {0, len(prompt.text) - len(prompt.after_loop), *(marker.start for marker in prompt.markers)}
    for cut in sorted(cuts):
        piece = prompt.text[cut:] if cut == 0 else prompt.text[cut:].lstrip()
        if piece and (found := text.find(piece.rstrip(), lower, upper)) >= 0:
            return found + _shared_length(piece, text, found, upper)
    return None


def end_of_header(prompt: Ending, tokens: Tokens, lower: int, upper: int) -> int:
    """Where the longest start of the prompt ends that the gap holds.

    A prompt may go on after the turn's header, as with "<think>", where a finished turn does not.
    """
    text, markers = tokens.rendering.text, tokens.markers_in(lower, upper)
    header = _without_empty_block(prompt.text)
    # Line the two texts up at their starts, and at each marker that both have.
    places = [(0, lower)] + [(p.start, m.start) for p in prompt.markers for m in markers if p.id == m.id]
    matches = [(_shared_length(header[cut:], text, start, upper), start) for cut, start in places]
    length, start = max(matches, key=lambda match: (match[0], -match[1]))
    end = start + length
    # "<think>" and "<tool_call>" have "<t" in common, which is no part of the header.
    end = next((marker.start for marker in markers if marker.start < end < marker.end), end)
    tag = _UNFINISHED_TAG.search(text, lower, end)
    return tag.start() if tag else end


def _without_empty_block(prompt: str) -> str:
    """A prompt that turns reasoning off ends with an empty block. A turn that reasons opens its own."""
    for block in EMPTY_BLOCK.finditer(prompt):
        if block.end() == len(prompt):
            return prompt.removesuffix(block[0].lstrip())
    return prompt


def _shared_length(piece: str, text: str, start: int, end: int) -> int:
    """How many characters at the start of `text[start:end]` are those of the piece."""
    other = text[start : min(end, start + len(piece))]
    return next((i for i, (a, b) in enumerate(zip(piece, other, strict=False)) if a != b), len(other))
