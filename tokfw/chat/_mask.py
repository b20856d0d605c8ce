"""Turns the text that the assistant says into a flag for each token."""

from collections.abc import Iterable

from tokfw._errors import InputError
from tokfw.chat._labels import GENERATED, flags_in
from tokfw.chat._markers import Span
from tokfw.chat._tokens import Tokens


def inexact(reason: str) -> InputError:
    return InputError(
        f"the assistant mask cannot be worked out exactly: {reason}. In a copy of the chat template, put "
        "{% generation %} and {% endgeneration %} around what the assistant says, and give it to Chat."
    )


def tagged_mask(tokens: Tokens) -> list[int]:
    """1 for each token that overlaps a `{% generation %}` block."""
    if tokens.rendering.tracer.generation_blurred:
        raise InputError(
            "the assistant mask cannot be worked out exactly: the chat template changes the text of a "
            "{% generation %} block together with the text around it. In a copy of the template, move "
            "that filter inside the block."
        )
    labels = tokens.rendering.labels
    return [
        int(bool(flags_in(labels[start : max(end, start + 1)]) & GENERATED)) for start, end in tokens.offsets
    ]


def covering_mask(tokens: Tokens, spans: Iterable[Span]) -> list[int]:
    """1 for the tokens of the spans. One may reach over an edge by white space, as "▁Hi" does."""
    text, said = tokens.rendering.text, bytearray(len(tokens.rendering.text))
    for start, end in spans:
        said[start:end] = b"\1" * (end - start)
    mask = []
    for id_, (start, end) in zip(tokens.ids, tokens.offsets, strict=True):
        flags = said[start : max(end, start + 1)]
        if 0 in flags and 1 in flags:
            visible = {said[i] for i in range(start, end) if not text[i].isspace()}
            if 0 in visible and (1 in visible or not tokens.is_added(id_)):
                raise inexact(f"the one token {text[start:end]!r} reaches into an assistant's turn")
            mask.append(int(0 not in visible))
        else:
            mask.append(int(1 in flags))
    return mask
