"""An encoding as a row of cells to show, in the terminal or in a page."""

import codecs
import re
from collections.abc import Iterable, Iterator
from html import escape
from itertools import chain, takewhile
from typing import NamedTuple, Protocol

from tokfw._components import Slot
from tokfw._display import counted, escaped, quoted, with_signs
from tokfw._encoding.frames import Frame
from tokfw._encoding.sources import Excerpt, Reader
from tokfw.text import from_alphabet

_BYTE_TOKEN = re.compile(r"<0x([0-9A-Fa-f]{2})>")


# A notebook stores what it shows in its file, so showing a very long encoding would freeze it.
_NOTEBOOK_TOKENS = 5000
_COLOURS = ("#afd7ff", "#ffd7af", "#afffd7", "#ffd7ff", "#ffffaf")

_STYLE = """
.tokfw { font: 15px/1.8 ui-monospace, Menlo, Consolas, monospace; overflow-wrap: anywhere }
.tokfw span { color: #111; padding: 2px 0; border-radius: 3px }
.tokfw span[title]:hover { outline: 2px solid #d70; position: relative }
.tokfw .special { background: #444; color: #fff }
.tokfw .between { color: #888 }
.tokfw sub { font-size: 10px; line-height: 0; padding: 0 2px; opacity: .7; unicode-bidi: isolate }
""" + "".join(f".tokfw .c{i} {{ background: {colour} }}\n" for i, colour in enumerate(_COLOURS))

_PAGE_STYLE = """
:root { color-scheme: light dark }
body { font: 15px system-ui, sans-serif; max-width: 60rem; margin: 2rem auto 4rem; padding: 0 1rem }
h1 { font-size: 1.2rem; overflow-wrap: anywhere }
.tokfw span[title]:hover::after {
  content: attr(title); position: fixed; inset: auto 0 0; padding: .4rem 1rem; pointer-events: none;
  background: #222; color: #fff; white-space: pre-wrap
}
"""


class Cell(NamedTuple):
    """What to show for the encoding's token number `token`. With None, it is text between two tokens."""

    text: str
    token: int | None = None
    special: bool = False

    @property
    def lines(self) -> list[str]:
        """What to print, with a line break between any two."""
        *ended, last = self.text.split("\n")
        return [*(with_signs(line + "\n") for line in ended), with_signs(last)]


class Viewed(Protocol):
    """The fields of an `Encoding` that a view shows."""

    ids: list[int]

    @property
    def tokens(self) -> list[str]: ...
    @property
    def offsets(self) -> list[tuple[int, int]]: ...
    @property
    def special_tokens_mask(self) -> list[int]: ...
    def __len__(self) -> int: ...


def cells_of(encoding: Viewed) -> Iterator[Cell]:
    """Each token in order, as the text that it covers, and the text that lies between tokens."""
    tokens, added = encoding.tokens, encoding.special_tokens_mask
    frame: Frame | None = getattr(encoding, "_frame", None)  # one that was pickled has only its fields
    index = 0

    def spelt(count: int) -> Iterator[Cell]:
        return (Cell(tokens[i], i, bool(added[i])) for i in range(index, index + count))

    if frame is not None:
        frame = frame.full()
        padding = len(encoding) - frame.length if frame.layout.pads_left else 0
        yield from spelt(padding)
        index = padding
        for part in frame.template:
            if isinstance(part, Slot):
                yield from _Sequence(frame.reader, frame.excerpts[part.sequence]).cells(index)
                index += frame.kept[part.sequence]
            else:
                yield from spelt(1)
                index += 1
    yield from spelt(len(encoding) - index)


class _Sequence:
    """The cells of one text. They follow the offsets before trimming, where a token covers its space too."""

    def __init__(self, reader: Reader, excerpt: Excerpt) -> None:
        self._reader, self._excerpt, self._pipeline = reader, excerpt, reader.pipeline
        self._text = excerpt.source.text if isinstance(excerpt.source.text, str) else None
        self._byte_level = any(step.byte_level for step in self._pipeline.pre_tokenizers)
        self._utf8 = codecs.getincrementaldecoder("utf-8")("ignore")

    def cells(self, index: int) -> Iterator[Cell]:
        """`index` is the position of the text's first token in the encoding."""
        text, trace, window = self._text, self._excerpt.source.trace, self._excerpt.window
        spans = trace.part(window).offsets
        done = spans[0][0] if spans and window.start else 0
        next_starts = chain((start for start, _ in spans[1:]), [len(text or "")])
        rows = zip(window, self._reader.tokens(self._excerpt), spans, next_starts, strict=False)
        for i, (position, token, (start, end), next_start) in enumerate(rows, index):
            if text is not None and done < start:
                yield Cell(text[done:start])
            added = self._pipeline.vocabulary.added.get(trace.ids[position])
            if added is not None and added.special:
                yield from _special(added.content, i, (text or "")[max(start, done) : end])
            elif text is not None and done <= start < end <= next_start:
                yield Cell(text[start:end], i)
            else:  # it shares a character with a neighbour, or stands for none
                yield from self._by_spelling(token, i, added is not None)
            done = max(done, end)
        if text is not None and done < len(text) and window.stop == len(trace.ids):
            yield Cell(text[done:])

    def _by_spelling(self, token: str, index: int, is_added: bool) -> list[Cell]:
        """Shows a token by its bytes. If they finish a character that earlier tokens began, that follows."""
        byte = _BYTE_TOKEN.fullmatch(token)
        data = bytes.fromhex(byte[1]) if byte else from_alphabet(token) if self._byte_level else None
        if data is None or is_added:
            return [Cell(token, index)]
        cell = Cell(data.decode(errors="backslashreplace"), index)
        was_open, characters = self._utf8.getstate()[0], self._utf8.decode(data)
        if not (was_open and characters):
            return [cell]
        goes_on = len(characters) > 1 or self._utf8.getstate()[0]
        return [Cell(characters[0]), cell] if goes_on else [cell, Cell(characters[0])]


def _special(content: str, index: int, covered: str) -> list[Cell]:
    """A special token, and what else it covers: the space that it swallowed, or the unknown text."""
    before, found, after = covered.partition(content)
    if not found:
        before, after = "", covered
    return [cell for cell in (Cell(before), Cell(content, index, True), Cell(after)) if cell.text]


def _spans(encoding: Viewed, cells: Iterable[Cell], with_ids: bool) -> str:
    spans = []
    for cell in cells:
        text, i = "<br>".join(map(escape, cell.lines)), cell.token
        if i is None:
            spans.append(f'<span class="between">{text}</span>')
            continue
        id_, (start, end) = encoding.ids[i], encoding.offsets[i]
        title = escape(f"id {id_}, offsets ({start}, {end}), token {quoted(encoding.tokens[i])}")
        kind = "special" if cell.special else f"c{i % len(_COLOURS)}"
        text, line_end = text.removesuffix("<br>"), "<br>" * text.endswith("<br>")
        label = f"<sub>{id_}</sub>" * with_ids
        spans.append(f'<span class="{kind}" title="{title}">{text}{label}</span>{line_end}')
    return f'<div class="tokfw">{"<wbr>".join(spans)}</div>'


def notebook_view(encoding: Viewed) -> str:
    cells = takewhile(lambda cell: (cell.token or 0) < _NOTEBOOK_TOKENS, cells_of(encoding))
    cut = f"; the first {_NOTEBOOK_TOKENS:,} are shown" * (len(encoding) > _NOTEBOOK_TOKENS)
    count = counted(len(encoding), "token")
    return f"<style>{_STYLE}</style>{_spans(encoding, cells, with_ids=False)}<div>{count}{cut}</div>"


def page(encoding: Viewed, cells: Iterable[Cell], title: str, summary: str, with_ids: bool) -> str:
    title = escape(escaped(title))
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{_STYLE}{_PAGE_STYLE}</style>
</head>
<body>
<h1>{title}</h1>
<p>{escape(summary)}. Point at a token for its id and offsets.</p>
{_spans(encoding, cells, with_ids)}
</body>
</html>
"""
