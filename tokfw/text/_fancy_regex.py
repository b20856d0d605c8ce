"""Rewrites a pattern of fancy_regex, tiktoken's dialect, for Oniguruma, the dialect of specs."""

import re
from typing import NoReturn

from tokfw._errors import LoadError
from tokfw.text._patterns import as_pattern, compile_pattern

_WORD_MEMBERS = r"\p{Word}\p{Join_Control}"
_WORD = f"[{_WORD_MEMBERS}]"
_BOUNDARIES = {
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
}
_ESCAPE = r"\\[pPxuU]\{[^}]*\}|\\[pP].|\\x\w\w|\\u\w{4}|\\U\w{8}|\\."
_QUANTIFIER = r"([?*+]|\{[0-9]+\}|\{[0-9]*,[0-9]*\})(\??)(\+?)"


def to_oniguruma(pattern: str) -> str:
    """Translates a pattern from tiktoken's dialect to Oniguruma's. Raises a LoadError if it cannot."""
    rewritten = _Rewriter(as_pattern({"Regex": pattern})["Regex"]).rewrite()
    compile_pattern({"Regex": rewritten})
    return rewritten


class _Rewriter:
    """Copies a pattern, item by item. What is malformed in both dialects is left for the compiler."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.position = 0
        self.items: list[str] = []
        self.flags: frozenset[str] = frozenset()
        self.open_groups: list[tuple[int, frozenset[str]]] = []
        self.atom: int | None = None  # the index of the first item that a quantifier would repeat

    def refuse(self, construct: str) -> NoReturn:
        raise LoadError(
            f"the regex {self.pattern!r:.80} cannot be run: {construct} has no exact translation "
            f"from tiktoken's dialect. Spell it another way (at {self.position})"
        )

    def take(self, syntax: str) -> re.Match[str] | None:
        if found := re.compile(syntax, re.DOTALL).match(self.pattern, self.position):
            self.position = found.end()
        return found

    def rewrite(self) -> str:
        while self.position < len(self.pattern):
            if found := self.take(_QUANTIFIER):
                self._repeat(*found.groups())
            elif found := self.take(r"\(\?([a-zA-OQ-Z]*)(?:-([a-zA-Z]*))?([:)])"):
                self._set_flags(found[1], found[2] or "", scoped=found[3] == ":")
            elif found := self.take(r"\((?:\?(?:[=!>]|<[=!]|P?<\w+>)|(?![?*]))"):
                self._open(found[0].replace("?P", "?"))
            elif self.open_groups and self.take(r"\)"):
                self.atom, self.flags = self.open_groups.pop()
                self.items.append(")")
            else:
                item = self._item()
                self.atom = None if item == "|" else len(self.items)
                self.items.append(item)
        return "".join(self.items)

    def _open(self, opening: str) -> None:
        self.open_groups.append((len(self.items), self.flags))
        self.items.append(opening)
        self.atom = None

    def _repeat(self, count: str, lazy: str, possessive: str) -> None:
        if self.atom is None or (lazy and possessive):
            self.refuse(f"{count}{lazy}{possessive} in this place")
        if count[0] == "{" and "," not in count:
            lazy = ""  # it changes nothing here, but makes the whole repeat optional in Oniguruma
        if count[0] == "{" and possessive:  # Oniguruma would repeat the repeat
            self.items[self.atom] = "(?>" + self.items[self.atom]
            possessive = ")"
        self.items.append(count.replace("{,}", "{0,}") + lazy + possessive)
        self.atom = None

    def _set_flags(self, on: str, off: str, scoped: bool) -> None:
        if unknown := set(on + off) - set("ims"):
            self.refuse(f"the flag {min(unknown)}")
        # Oniguruma's m is what s is here. Its anchors take no flag, so _item spells them out.
        added, removed = (letters.replace("m", "").replace("s", "m") for letters in (on, off))
        letters = added + (f"-{removed}" if removed else "")
        if scoped:
            self._open(f"(?{letters}:")
        elif self.open_groups or (self.items and self.items[-1] != "|"):
            self.refuse("a flag that is set inside a group or an alternative")
        elif letters:
            self.items.append(f"(?{letters})")
        self.flags = self.flags.union(on).difference(off)

    def _item(self) -> str:
        if self.take(r"\^"):
            return r"(?<![^\n])" if "m" in self.flags else r"\A"
        if self.take(r"\$"):
            return "$" if "m" in self.flags else r"\z"
        if found := self.take(r"\\[bB](?!\{)"):
            return _BOUNDARIES[found[0]]
        if found := self.take(r"\\[Az1-9]"):
            return found[0]
        if found := self.take(r"\[\^?\]?"):
            return found[0] + self._brackets()
        if found := self.take(r"\([?*].?"):
            self.refuse(f"the group {found[0]}")
        return self._character()

    def _brackets(self) -> str:
        """Copies up to the `]` that closes the class."""
        items, depth = [], 1
        while depth and self.position < len(self.pattern):
            # POSIX classes are ASCII here, and the two engines fold case at different levels of nesting.
            if found := self.take(r"--|~~|\[:\^?\w+:\]" + (r"|&&|\[" if "i" in self.flags else "")):
                self.refuse(f"{found[0]} in this class")
            if found := self.take(r"\[\^?\]?|\]"):
                depth += -1 if found[0] == "]" else 1
            items.append(found[0] if found else self._character())
        return "".join(items)

    def _character(self) -> str:
        found = self.take(_ESCAPE + "|.")
        assert found
        item = found[0]
        letter, argument = item[1:2], item[2:].strip("{}")
        if not letter or letter in "dDsShHaefnrtv" or not (letter.isalnum() or letter in "<>"):
            return item
        if letter in "wW":
            return _WORD if letter == "w" else f"[^{_WORD_MEMBERS}]"
        if letter in "pP" and "i" not in self.flags:
            return f"\\{letter}{{{self._property(argument)}}}"
        if letter in "xuU" and re.fullmatch("[0-9a-fA-F]+", argument):
            is_same = re.fullmatch(r"\\x[0-7].|\\u\w{4}", item)  # \x80 and above are raw bytes in Oniguruma
            return item if is_same else f"\\x{{{argument}}}"
        return self.refuse(f"{item:.40} with case ignored" if letter in "pP" else f"{item:.40}")

    def _property(self, name: str) -> str:
        if re.sub("[ _-]", "", name).lower() in ("alnum", "blank", "graph", "print", "word", "xdigit"):
            self.refuse(f"the property {name}")
        return re.sub("(?i)^(?:script|sc|general_category|gc)[=:]", "", name)
