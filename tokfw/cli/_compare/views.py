"""Shows the figures as a table for the terminal, or as a page with a chart."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.cells import cell_len, set_cell_size

from tokfw._display import counted, escaped

Group = tuple[str, dict[str, Any]]
"""The name of an input, and the figures for it."""

# Each figure's key, with its heading and its format.
_COLUMNS = {
    "tokens": ("tokens", ","),
    "bytes_per_token": ("bytes/token", ".2f"),
    "tokens_per_word": ("tokens/word", ".2f"),
    "unknown_rate": ("unknown", ".2%"),
    "byte_fallback_rate": ("byte fallback", ".2%"),
    "vocabulary_used": ("vocabulary used", ".2%"),
}
_HEADINGS = ["tokenizer", *(heading for heading, _ in _COLUMNS.values())]


def _size(figures: dict[str, Any]) -> str:
    return ", ".join(counted(figures[f"{noun}s"], noun) for noun in ("document", "byte", "word"))


def _cells(row: dict[str, Any]) -> list[str]:
    return [escaped(row["source"]), *(_cell(row[key], form) for key, (_, form) in _COLUMNS.items())]


def _cell(value: float | None, form: str) -> str:
    if value is None:
        return "-"
    # A few unknown tokens are not the same as none.
    return "<0.01%" if value and format(value, form) == "0.00%" else format(value, form)


def table_lines(groups: list[Group]) -> Iterator[str]:
    tables = [[_HEADINGS, *map(_cells, figures["tokenizers"])] for _, figures in groups]
    columns = zip(*(row for table in tables for row in table), strict=True)
    name_width, *widths = (max(map(cell_len, column)) for column in columns)
    for number, ((name, figures), table) in enumerate(zip(groups, tables, strict=True)):
        yield "\n" * bool(number) + f"{escaped(name)}: {_size(figures)}"
        for source, *cells in table:
            yield "  ".join([set_cell_size(source, name_width), *map(str.rjust, cells, widths)])


def page(groups: list[Group]) -> str:
    """One file that loads nothing and runs no script. All its bars have one scale."""
    import jinja2

    source = Path(__file__).with_name("page.html.jinja").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(source)
    longest = max(row["bytes_per_token"] or 0 for _, figures in groups for row in figures["tokenizers"]) or 1

    def shown(row: dict[str, Any]) -> dict[str, Any]:
        # One unknown token can swallow a sentence, so the longest bar may be that of the worst tokenizer.
        caveat = f" ({row['unknown_rate']:.0%} unknown)" if (row["unknown_rate"] or 0) >= 0.01 else ""
        label = _cell(row["bytes_per_token"], ".2f") + caveat
        return {"cells": _cells(row), "label": label, "length": (row["bytes_per_token"] or 0) / longest}

    sections = [
        {"name": escaped(name), "size": _size(figures), "rows": list(map(shown, figures["tokenizers"]))}
        for name, figures in groups
    ]
    return template.render(sections=sections, headings=_HEADINGS) + "\n"
