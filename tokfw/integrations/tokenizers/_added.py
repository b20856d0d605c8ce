"""Added tokens as tokenizers spells them, and their conversion to tokfw's."""

from typing import Any

import attrs

import tokfw
from tokfw.integrations.tokenizers._errors import WrongType

_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


class AddedToken:
    """A string that becomes one token. The flags are those of `tokfw.AddedToken`, but they can be changed."""

    def __init__(
        self,
        content: str = "",
        *,
        single_word: bool = False,
        lstrip: bool = False,
        rstrip: bool = False,
        normalized: bool | None = None,
        special: bool = False,
    ) -> None:
        self.content, self.special = content, special
        self.single_word, self.lstrip, self.rstrip = single_word, lstrip, rstrip
        self._normalized = normalized

    @property
    def normalized(self) -> bool:
        """Whether it is sought in the normalized text. Unless it was stated, a special token is not."""
        return not self.special if self._normalized is None else self._normalized

    def __getstate__(self) -> dict[str, Any]:
        return fields_of(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        AddedToken.__init__(self, **state)

    def __eq__(self, other: object) -> bool:
        return _is_token(other) and fields_of(self) == fields_of(other)

    def __hash__(self) -> int:
        return hash(self.content)

    def __str__(self) -> str:
        return self.content

    def __repr__(self) -> str:
        order = ("rstrip", "lstrip", "single_word", "normalized", "special")
        return f'AddedToken("{self.content}", {", ".join(f"{flag}={getattr(self, flag)}" for flag in order)})'


def _is_token(value: object) -> bool:
    return all(hasattr(value, name) for name in ("content", *_FLAGS))


def fields_of(token: Any) -> dict[str, Any]:
    """The content and the flags of an added token of any of the libraries."""
    return {name: getattr(token, name) for name in ("content", *_FLAGS)}


def as_added_token(token: Any, special: bool) -> tokfw.AddedToken:
    """tokfw's token for a str, or for an added token of any of the libraries. `special` makes it special."""
    if isinstance(token, str):
        return tokfw.AddedToken(token, special=special)
    if isinstance(token, tokfw.AddedToken):
        return attrs.evolve(token, id=None, special=special or token.special)
    if not _is_token(token):
        raise WrongType(f"a token to add must be a str or an AddedToken, not {token!r:.60}")
    if special:
        token.special = True  # tokenizers changes the caller's token too, and so its default for `normalized`
    return tokfw.AddedToken(**fields_of(token))
