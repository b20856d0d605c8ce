"""Checks the arguments of a `Tokenizer` and of its calls. Each `as_` function gives the value to keep."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from tokfw._added import AddedToken
from tokfw._components import Model, Special
from tokfw._components.fields import fits
from tokfw._errors import InputError
from tokfw._inputs import as_list, as_text, is_text
from tokfw._options import ROLES, Options, Padding
from tokfw._pipeline.vocabulary import Vocabulary

_T = TypeVar("_T")


def as_model(value: object) -> Model:
    if not isinstance(value, Model):
        raise InputError(f"model must be a tokfw.Model, not {value!r:.60}. To read a file, use tokfw.load.")
    return value


def as_slot(value: Any, sequence: Any) -> Any:
    """What is in a slot. A list becomes a sequence."""
    if isinstance(value, list | tuple):
        return sequence([as_slot(member, sequence) for member in value if member is not None])
    if (value is not None and getattr(value, "kind", None) != sequence.kind) or isinstance(value, type):
        raise InputError(f"{sequence.kind} must be a {sequence.kind} or a list of them, not {value!r:.60}")
    return value


def as_added_tokens(tokens: object) -> tuple[AddedToken, ...]:
    return tuple(
        token if isinstance(token, AddedToken) else AddedToken(as_text(token, f"added token {i}"))
        for i, token in enumerate(as_list(tokens, "the added tokens"))
    )


def as_role(token: str | None, role: str, vocabulary: Vocabulary) -> str | None:
    if token is not None and (not is_text(token) or vocabulary.id(token) is None):
        raise InputError(f"{role} {token!r:.60} is not in the vocabulary. with_added_tokens adds a token.")
    return token


def as_mapping(value: Mapping[str, _T] | None, name: str) -> dict[str, _T]:
    if not fits(value, dict[str, Any] | None):
        raise InputError(f"{name} must be a dict whose keys are strings, not {value!r:.60}")
    return dict(value or {})


def as_extra_roles(value: Mapping[str, str] | None, vocabulary: Vocabulary) -> dict[str, str]:
    roles = as_mapping(value, "extra_roles")
    for role, token in roles.items():
        if role in ROLES:
            raise InputError(f"{role} is an argument of its own, so it cannot be in extra_roles")
        as_role(as_text(token, role), role, vocabulary)
    return roles


def as_stop_tokens(value: Iterable[str], vocabulary: Vocabulary) -> tuple[str, ...]:
    tokens = tuple(as_text(token, "a stop token") for token in as_list(value, "stop_tokens"))
    for token in tokens:
        as_role(token, "the stop token", vocabulary)
    return tokens


def as_chat_template(value: str | Mapping[str, str] | None) -> str | Mapping[str, str] | None:
    if not fits(value, str | dict[str, str] | None):
        raise InputError(f"chat_template must be a str or a dict of them, not {value!r:.60}")
    return value


def as_option(value: object, kind: type[_T], stored: _T | None = None) -> _T | None:
    """A `Truncation` or a `Padding`. `...` stands for the stored one."""
    if value is ...:
        return stored
    if value is not None and not isinstance(value, kind):
        name = kind.__name__
        raise InputError(f"{name.lower()} must be a tokfw.{name} or None, not {value!r:.60}")
    return value


def check_names(options: Options) -> None:
    """Raises what Python would for a misspelt keyword."""
    if unknown := options.keys() - Options.__optional_keys__:
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}. The options are: {known}.")


def as_second(text: _T | None) -> _T:
    if text is None:
        raise InputError("the second text of a pair must not be None")
    return text


def pad_token_of(padding: Padding, vocabulary: Vocabulary, own_id: int | None) -> Special:
    """What `padding` fills with. `own_id` is that of the tokenizer's own pad token."""
    id_, token = padding.pad_id, padding.pad_token
    if id_ is None and token is None:
        id_ = 0 if own_id is None and vocabulary.id("[PAD]") == 0 else own_id  # the default of tokenizers
        if id_ is None:
            raise InputError(
                "the tokenizer has no pad token. Give Padding a pad_token or a pad_id, "
                "or name one, as in tok.replace(pad_token=tok.eos_token)."
            )
    id_ = vocabulary.id(token) if id_ is None and token is not None else id_
    token = vocabulary.token(id_) if token is None and id_ is not None else token
    if id_ is None or token is None:
        raise InputError(f"the pad token {id_ if token is None else token!r:.60} is not in the vocabulary")
    return Special(id_, token, padding.pad_type_id)
