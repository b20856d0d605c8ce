"""Makes edits that give tokenizers' offsets, in which each new character stands for one old character."""

from collections.abc import Callable, Iterable, Iterator

from tokfw import Edit

Step = tuple[str, int]
"""A new character, and how many old ones it uses up.

In offsets, it stands for the first old character that it uses up. If it uses up none, it stands for the
last one that an earlier step has used. Only the count matters, so marks that NFD reorders do not take their
offsets along. NFD turns "é" into the steps ("e", 1) and (U+0301, 0), and NFC turns those two into ("é", 2).
"""


def shares(steps: Iterable[Step]) -> Iterator[str]:
    """For each old character in turn, the new text that stands for it."""
    share: list[str] | None = None
    for char, used in steps:
        for _ in range(used):
            if share is not None:
                yield "".join(share)
            share, char = [char], ""
        if share is not None and char:
            share.append(char)
    if share is not None:
        yield "".join(share)


def edits(old: str, new: Iterable[str], start: int = 0) -> Iterator[Edit]:
    """An edit for each character that differs from its share of the new text. `old` stands at `start`."""
    for i, (char, share) in enumerate(zip(old, new, strict=True), start):
        if share != char:
            yield Edit(i, i + 1, share)


def changes(text: str, convert: Callable[[str], str]) -> dict[str, str]:
    """The characters of the text that `convert` changes, and what it makes of them."""
    return {char: new for char in set(text) if (new := convert(char)) != char}


def substitute(text: str, table: dict[str, str]) -> Iterable[Edit]:
    """An edit for each character that is in the table."""
    return (Edit(i, i + 1, table[char]) for i, char in enumerate(text) if char in table) if table else ()
