"""What Oniguruma means by the names of classes, and by ignoring case."""

import functools
from bisect import bisect_right
from operator import itemgetter

from tokfw.text._category_table import CATEGORIES
from tokfw.text._property_table import ALIASES, CASE_GROUPS, PROPERTIES
from tokfw.text._unicode import Ranges, ranges_of, union, unpack

POSIX_NAMES = [
    "alnum",
    "alpha",
    "ascii",
    "blank",
    "cntrl",
    "digit",
    "graph",
    "lower",
    "print",
    "punct",
    "space",
    "upper",
    "word",
    "xdigit",
]


def named(name: str) -> Ranges | None:
    r"""The members of `\p{name}`. Case, spaces, hyphens and underscores in the name do not count."""
    key = "".join(character for character in name if character not in " -_").lower()
    key = ALIASES.get(key, key)
    return _members(key) if name.isascii() and (key in CATEGORIES or key in PROPERTIES) else None


def posix(name: str) -> Ranges:
    """The members of `[[:name:]]`, for one of POSIX_NAMES."""
    if name == "punct":
        return union(_members("P"), _members("S"))
    return _members(ALIASES.get(name, name))


def shorthand(letter: str, in_brackets: bool) -> Ranges:
    r"""The members of `\d`, `\h`, `\s` or `\w`."""
    if letter == "w" and not in_brackets:
        return _bare_word()
    return _members({"d": "Nd", "h": "xdigit", "s": "White_Space", "w": "word"}[letter])


@functools.cache
def _members(key: str) -> Ranges:
    return unpack(CATEGORIES.get(key) or PROPERTIES[key])


@functools.cache
def _bare_word() -> Ranges:
    # Outside brackets, Oniguruma looks the first 256 code points up in a table made for Latin-1.
    return union(_members("word"), ranges_of("²³¹¼½¾"))


@functools.cache
def _case_groups() -> dict[str, str]:
    groups = ["".join(chr(int(code, 16)) for code in group.split(",")) for group in CASE_GROUPS.split()]
    return {character: group for group in groups for character in group}


@functools.cache
def long_folds() -> dict[str, str]:
    """The characters that fold to several, as ß does to ss. Unicode has added none since version 5.1."""
    cased = (chr(code) for first, last in _members("cased") for code in range(first, last + 1))
    return {character: character.casefold() for character in cased if len(character.casefold()) > 1}


def holds(members: Ranges, character: str) -> bool:
    index = bisect_right(members, ord(character), key=itemgetter(0))
    return index > 0 and ord(character) <= members[index - 1][1]


def in_any_case(members: Ranges) -> Ranges:
    """The members, and the characters that differ from one of them only in case."""
    groups = _case_groups()
    if sum(last - first + 1 for first, last in members) < len(groups):
        found = [chr(code) for first, last in members for code in range(first, last + 1)]
    else:
        found = [character for character in groups if holds(members, character)]
    return union(members, ranges_of("".join(groups.get(character, "") for character in found)))
