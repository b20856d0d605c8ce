"""tiktoken's rules for special tokens in a text.

An allowed token becomes its id. A disallowed one is an error. One that is neither is plain text.
"""

import functools
import re
from collections.abc import Collection
from typing import Literal, NamedTuple

import tokfw

Choice = Collection[str] | Literal["all"]


class Rules(NamedTuple):
    """Patterns that find the allowed and the disallowed tokens. Each is None if there are none."""

    allowed: re.Pattern[str] | None
    disallowed: re.Pattern[str] | None

    def split(self, text: str) -> list[str]:
        """Plain text and allowed tokens in turn. Plain text, which may be empty, comes first and last."""
        if self.disallowed and (found := self.disallowed.search(text)):
            token = found.group()
            raise tokfw.InputError(
                f"Encountered text corresponding to disallowed special token {token!r}. To get its id, pass "
                f"allowed_special={{{token!r}}}. To encode it as plain text, pass disallowed_special=()."
            )
        return self.allowed.split(text) if self.allowed else [text]


def rules_of(tokens: frozenset[str], allowed: Choice, disallowed: Choice) -> Rules:
    """The rules of one call, for an encoding that has these special tokens."""
    chosen = tokens if allowed == "all" else frozenset(allowed)
    return _rules(tokens, chosen, None if disallowed == "all" else frozenset(disallowed or ()))


@functools.lru_cache(maxsize=128)
def _rules(tokens: frozenset[str], allowed: frozenset[str], disallowed: frozenset[str] | None) -> Rules:
    return Rules(_any_of(tokens & allowed), _any_of(tokens - allowed if disallowed is None else disallowed))


def _any_of(tokens: frozenset[str]) -> re.Pattern[str] | None:
    longest_first = sorted(tokens, key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, longest_first))})") if tokens else None
