"""The view of an encoding in HTML. It has no script and loads nothing."""

from collections.abc import Iterable
from html import escape
from itertools import takewhile

from tokfw._display import counted, escaped, quoted
from tokfw._encoding.encoding import Encoding
from tokfw._encoding.view import Cell, cells_of

# A notebook keeps its outputs in its file, and a stray variable must not freeze it.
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


def _spans(encoding: Encoding, cells: Iterable[Cell], with_ids: bool) -> str:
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


def notebook_view(encoding: Encoding) -> str:
    cells = takewhile(lambda cell: (cell.token or 0) < _NOTEBOOK_TOKENS, cells_of(encoding))
    cut = f"; the first {_NOTEBOOK_TOKENS:,} are shown" * (len(encoding) > _NOTEBOOK_TOKENS)
    count = counted(len(encoding), "token")
    return f"<style>{_STYLE}</style>{_spans(encoding, cells, with_ids=False)}<div>{count}{cut}</div>"


def page(encoding: Encoding, title: str, summary: str, with_ids: bool) -> str:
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
{_spans(encoding, cells_of(encoding), with_ids)}
</body>
</html>
"""
