"""The `tokenizer.*` keys of a GGUF file, checked, with llama.cpp's defaults for those that are absent."""

import math
from collections.abc import Mapping
from typing import Any, TypeVar

from tokfw import LoadError
from tokfw_plugins.spm_gguf._gguf.token_types import BYTE, NORMAL, overridden
from tokfw_plugins.spm_gguf._specs import warn

_T = TypeVar("_T", str, bool, int, bytes)

GGML = "tokenizer.ggml."
CHAT_TEMPLATE = "tokenizer.chat_template"
ROLES = {"bos_token": "bos", "eos_token": "eos", "unk_token": "unknown", "pad_token": "padding"}

_DEFAULT_IDS = {
    "llama": {"unknown": 0, "bos": 1, "eos": 2},
    "gpt2": {"bos": 11, "eos": 11},
    "bert": {"padding": 0, "unknown": 100, "bos": 101, "seperator": 102},  # the format's own spelling
    "t5": {"padding": 0, "eos": 1, "unknown": 2},
    "gemma4": {},
}
_TYPE_NAMES = {str: "a string", bool: "true or false", int: "a whole number", bytes: "an array of bytes"}


class Keys:
    """A vocabulary's tokens, scores, types and role ids, and a typed way to its other keys."""

    def __init__(self, metadata: Mapping[str, Any]) -> None:
        self.metadata = metadata
        self.model = self.get("model", "none")
        if self.model in ("none", "no_vocab"):
            raise LoadError(
                f"this GGUF file holds no tokenizer ({GGML}model names none). Load the main model's file, "
                "or its first part if it is split."
            )
        if self.model not in _DEFAULT_IDS:
            raise LoadError(f"{GGML}model {self.model!r:.60} cannot be read, only {', '.join(_DEFAULT_IDS)}")
        self.tokens = self._tokens()
        self.scores = self._scores()
        self.types = self._types()
        self.ids = self._ids()

    def get(self, key: str, default: _T) -> _T:
        """The value of `tokenizer.ggml.<key>`, which must have the type of its default."""
        value: _T = self.metadata.get(GGML + key, default)
        if type(value) is not type(default):
            raise LoadError(f"{GGML}{key} must be {_TYPE_NAMES[type(default)]}, not {value!r:.60}")
        return value

    def strings(self, key: str) -> list[str]:
        values = self.metadata.get(GGML + key)
        if values is None:
            raise LoadError(f"{GGML}{key} is missing, and a {self.model} vocabulary needs it")
        if not isinstance(values, list) or not set(map(type, values)) <= {str}:
            raise LoadError(f"{GGML}{key} must be an array of strings, not {values!r:.60}")
        return values

    def chat_template(self) -> str | dict[str, str] | None:
        templates = {}
        for key, template in self.metadata.items():
            if key == CHAT_TEMPLATE or key.startswith(CHAT_TEMPLATE + "."):
                if not isinstance(template, str):
                    raise LoadError(f"{key} must be a string, not {template!r:.60}")
                templates[key[len(CHAT_TEMPLATE) + 1 :] or "default"] = template
        return templates.get("default") if templates.keys() <= {"default"} else templates

    def _tokens(self) -> list[str]:
        tokens = [token or f"[EMPTY_{id_}]" for id_, token in enumerate(self.strings("tokens"))]
        if not tokens:
            raise LoadError(f"{GGML}tokens is empty")
        if len(set(tokens)) < len(tokens):
            last = {token: id_ for id_, token in enumerate(tokens)}
            id_, token = next((id_, token) for id_, token in enumerate(tokens) if last[token] != id_)
            raise LoadError(f"{GGML}tokens has {token!r:.60} twice, as the ids {id_} and {last[token]}")
        return tokens

    def _column(self, key: str, default: float, allowed: set[type]) -> list[Any]:
        """An array with a number for each token. Like llama.cpp, it passes over any numbers after those."""
        values = self.metadata.get(GGML + key, [default] * len(self.tokens))
        if not isinstance(values, list) or not set(map(type, values)) <= allowed:
            raise LoadError(f"{GGML}{key} must be an array of numbers like {default}, not {values!r:.60}")
        if len(values) < len(self.tokens):
            raise LoadError(f"{GGML}{key} has {len(values)} numbers for {len(self.tokens)} tokens")
        return values[: len(self.tokens)]

    def _scores(self) -> list[float]:
        scores = list(map(float, self._column("scores", 0.0, {float, int})))
        if not all(map(math.isfinite, scores)):
            id_ = next(id_ for id_, score in enumerate(scores) if not math.isfinite(score))
            raise LoadError(f"{GGML}scores[{id_}] must be finite, not {scores[id_]}")
        return scores

    def _types(self) -> list[int]:
        types = self._column("token_type", NORMAL, {int})
        if strange := set(types) - set(range(NORMAL, BYTE + 1)):
            kind = min(strange)
            raise LoadError(f"{GGML}token_type[{types.index(kind)}] must be from 1 to 6, not {kind}")
        return overridden(self.tokens, types, self.metadata)

    def _ids(self) -> dict[str, int]:
        ids = {role: id_ for role, id_ in _DEFAULT_IDS[self.model].items() if id_ < len(self.tokens)}
        if self.model == "gpt2" and self.get("pre", "") in ("glm4", "chatglm-bpe"):
            ids.pop("bos", None)
        for role in (*ROLES.values(), "seperator"):
            if f"{GGML}{role}_token_id" in self.metadata:
                id_ = self.get(f"{role}_token_id", 0)
                if 0 <= id_ < len(self.tokens):
                    ids[role] = id_
                else:
                    warn(f"{GGML}{role}_token_id is {id_}, which no token has. llama.cpp ignores it too.")
        return ids
