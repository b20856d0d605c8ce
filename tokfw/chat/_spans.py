"""Cuts a conversation's ids between its messages."""

from bisect import bisect_right
from collections.abc import Mapping
from operator import itemgetter

from tokfw.chat._layout import Layout
from tokfw.chat._markers import Span
from tokfw.chat._tokens import Tokens


def message_spans(
    tokens: Tokens, layout: Layout, count: int, answers: Mapping[int, Span], bos_id: int | None
) -> list[Span]:
    """Each message's range of ids. `answers` has the assistant's turns, if they are known."""
    written = _written_in_order(layout, count, answers)
    starts: list[int] = []
    for k, (i, words_start) in enumerate(written):
        if k == 0:
            starts.append(min(layout.blocks.get(i, (0, 0))[0], words_start))
        else:
            starts.append(
                max(_cut_after(written[k - 1][0], i, words_start, tokens, layout, answers), starts[-1])
            )
    if written:
        starts.append(
            max(_cut_after(written[-1][0], None, layout.length, tokens, layout, answers), starts[-1])
        )
    cuts = [_token_at(tokens, start) for start in starts]
    if cuts and cuts[0] == 0 and tokens.ids[:1] == [bos_id] and _is_only_bos(tokens, cuts):
        cuts[0] = 1

    spans: list[Span] = []
    places = {i: k for k, (i, _) in enumerate(written)}
    done = cuts[0] if cuts else 0
    for i in range(count):
        if i in places:
            spans.append((cuts[places[i]], done := cuts[places[i] + 1]))
        elif words := layout.words_of(i):  # the template has moved it into another turn
            spans.append((_token_at(tokens, words[0].start), _token_at(tokens, words[-1].end)))
        else:
            spans.append((done, done))
    return spans


def _is_only_bos(tokens: Tokens, cuts: list[int]) -> bool:
    """Whether the BOS opens the whole text. For some models it is the marker that opens each turn."""
    return cuts[1] > 0 and not any(tokens.ids[cut : cut + 1] == tokens.ids[:1] for cut in cuts[1:])


def _written_in_order(layout: Layout, count: int, answers: Mapping[int, Span]) -> list[tuple[int, int]]:
    """The messages that the text has one after another, in order, each with the start of its words."""
    starts: list[tuple[int, int]] = []
    answer = range(0)
    for i in range(count):
        words = layout.words_of(i)
        place = layout.blocks.get(i) or answers.get(i)
        start = words[0].start if words else place[0] if place else None
        # A tool's result may stand within the answer that has called for it.
        if start is not None and not (words and start in answer):
            starts.append((i, start))
        answer = range(*answers[i]) if i in answers else answer
    written: list[tuple[int, int]] = []
    for i, start in reversed(starts):
        if not written or start <= written[-1][1]:
            written.append((i, start))
    return written[::-1]


def _cut_after(
    i: int, following: int | None, upper: int, tokens: Tokens, layout: Layout, answers: Mapping[int, Span]
) -> int:
    """Where message `i` ends. The words of the following message start at `upper`."""
    text = tokens.rendering.text
    ends = [words.end for words in layout.words_of(i) if words.end <= upper] or layout.blocks.get(i, (0,))[:1]
    lower = min(answers[i][1] if i in answers else ends[-1], upper)
    # The loop over the messages shows it best.
    next_block = layout.blocks.get(following) if following is not None else None
    for cut in (next_block[0] if next_block else -1, layout.blocks.get(i, (0, -1))[1]):
        if lower <= cut <= upper:
            return cut
    # Otherwise, a message ends with the first marker after its words, and the white space after that.
    if i not in answers and (markers := tokens.markers_in(lower, upper, most=1)):
        lower = markers[0].end
    return upper - len(text[lower:upper].lstrip())


def _token_at(tokens: Tokens, position: int) -> int:
    """The first token after a cut. One that reaches over the cut goes with its first visible character."""
    i = bisect_right(tokens.offsets, position, key=itemgetter(1))
    while i < len(tokens.offsets) and tokens.rendering.text[tokens.offsets[i][0] : position].strip():
        i += 1
    return i
