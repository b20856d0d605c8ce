"""OpenAI's encodings by name, and the models that use each."""

from typing import Any

import tokfw
from tokfw import specs
from tokfw.integrations.tiktoken._encoding import Encoding

_NAMES = ("gpt2", "r50k_base", "p50k_base", "p50k_edit", "cl100k_base", "o200k_base", "o200k_harmony")
# "gpt2" has no rank file of its own. tokfw loads each of the others by its name.
_SOURCES = {"gpt2": "openai-community/gpt2"}
# A tokfw tokenizer has one name for each id, and this encoding has a second one for <|endofprompt|>.
_SECOND_NAMES = {"o200k_harmony": {"<|reserved_200018|>": 200018}}

_GPT3 = ("ada", "babbage", "curie", "davinci")
_MODELS = {
    "gpt2": ["gpt2", "gpt-2"],
    "r50k_base": [
        *_GPT3,
        *(f"text-{size}-001" for size in _GPT3),
        *(f"text-similarity-{size}-001" for size in _GPT3),
        *(f"text-search-{size}-doc-001" for size in _GPT3),
        *(f"code-search-{size}-code-001" for size in _GPT3[:2]),
    ],
    "p50k_base": [
        *("text-davinci-002", "text-davinci-003", "davinci-codex", "cushman-codex"),
        *("code-davinci-001", "code-davinci-002", "code-cushman-001", "code-cushman-002"),
    ],
    "p50k_edit": ["text-davinci-edit-001", "code-davinci-edit-001"],
    "cl100k_base": [
        *("gpt-4", "gpt-3.5", "gpt-3.5-turbo", "gpt-35-turbo", "davinci-002", "babbage-002"),
        *("text-embedding-ada-002", "text-embedding-3-small", "text-embedding-3-large"),
    ],
    "o200k_base": ["o1", "o3", "o4-mini", "gpt-4o", "gpt-4.1"],
}
# For dated and fine-tuned models. The first match counts, so "ft:gpt-4o" stands before "ft:gpt-4".
_MODEL_PREFIXES = {
    "o200k_base": (
        *("o1-", "o3-", "o4-mini-", "gpt-5", "gpt-4.5-", "gpt-4.1-", "gpt-4o-", "chatgpt-4o-"),
        "ft:gpt-4o",
    ),
    "o200k_harmony": ("gpt-oss-",),
    "cl100k_base": (
        *("gpt-4-", "gpt-3.5-turbo-", "gpt-35-turbo-"),
        *("ft:gpt-4", "ft:gpt-3.5-turbo", "ft:davinci-002", "ft:babbage-002"),
    ),
}

_loaded: dict[str, Encoding] = {}


class UnknownModel(tokfw.TokfwError, KeyError):
    """No encoding is known for a model."""


class _NamedEncoding(Encoding):
    def __init__(self, name: str) -> None:
        tok = tokfw.load(_SOURCES.get(name, name))
        special_tokens = {token.content: token.id or 0 for token in tok.added_tokens}
        pattern = tok.metadata.get("pat_str", specs.GPT2_PATTERN)
        self._set_up(name, tok, pattern, special_tokens | _SECOND_NAMES.get(name, {}))

    def __reduce__(self) -> tuple[Any, ...]:
        return get_encoding, (self.name,)


def list_encoding_names() -> list[str]:
    """The names that `get_encoding` takes."""
    return list(_NAMES)


def get_encoding(encoding_name: str) -> Encoding:
    """The encoding of this name, such as "cl100k_base". It is loaded once, from tiktoken's cache folder."""
    if encoding_name not in _NAMES:
        raise tokfw.InputError(f"Unknown encoding {encoding_name!s:.60}. The names are {', '.join(_NAMES)}.")
    if encoding_name not in _loaded:
        _loaded.setdefault(encoding_name, _NamedEncoding(encoding_name))
    return _loaded[encoding_name]


def encoding_name_for_model(model_name: str) -> str:
    """The name of the encoding that a model of OpenAI uses. An unknown model is a `KeyError`."""
    exact = (name for name, models in _MODELS.items() if model_name in models)
    by_prefix = (name for name, prefixes in _MODEL_PREFIXES.items() if model_name.startswith(prefixes))
    if name := next(exact, None) or next(by_prefix, None):
        return name
    raise UnknownModel(
        f"Could not automatically map {model_name} to an encoding. Name one with get_encoding."
    )


def encoding_for_model(model_name: str) -> Encoding:
    """The encoding that a model of OpenAI uses."""
    return get_encoding(encoding_name_for_model(model_name))
