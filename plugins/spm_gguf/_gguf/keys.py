"""The `tokenizer.*` keys of a GGUF file, checked, with llama.cpp's defaults for those that are absent."""

import math
import re
from collections.abc import Mapping
from typing import Any, TypeVar

from tokfw import LoadError
from tokfw.specs import warn
from tokfw_plugins.spm_gguf._gguf.split_patterns import NO_DEFAULT_BOS
from tokfw_plugins.spm_gguf._gguf.token_types import BYTE, NORMAL, ends_by_name, overridden

_T = TypeVar("_T", str, bool, int, bytes)

GGML = "tokenizer.ggml."
CHAT_TEMPLATE = "tokenizer.chat_template"
# The key of the role NAME_token is NAME_token_id, but for these.
_KEY_NAMES = {"unk_token": "unknown", "pad_token": "padding", "sep_token": "seperator"}  # spelt so in GGUF
_ROLE_KEY = re.compile(rf"{re.escape(GGML)}(\w+)_token_id", re.ASCII)

_DEFAULT_IDS = {
    "llama": {"unknown": 0, "bos": 1, "eos": 2},
    "gpt2": {"bos": 11, "eos": 11},
    "whitespace": {"bos": 11, "eos": 11},
    "bert": {"padding": 0, "unknown": 100, "bos": 101, "seperator": 102},
    "t5": {"padding": 0, "eos": 1, "unknown": 2},
    "gemma4": {},
    "rwkv": {},
}
_NO_ID = (-1, 0xFFFFFFFF)  # how converters have spelt "none"
_TYPE_NAMES = {str: "a string", bool: "true or false", int: "a whole number", bytes: "an array of bytes"}


def key_name(role: str) -> str:
    """The NAME in the key NAME_token_id of a role such as "pad_token"."""
    return _KEY_NAMES.get(role, role.removesuffix("_token"))


def role_name(name: str) -> str:
    """The reverse of `key_name`."""
    return next((role for role in _KEY_NAMES if _KEY_NAMES[role] == name), f"{name}_token")


def holds_tokenizer(metadata: Mapping[str, Any]) -> bool:
    """A projector for images, an adapter and the later parts of a model hold none."""
    return metadata.get(GGML + "model", "none") not in ("none", "no_vocab")


class Keys:
    """A vocabulary's tokens, scores, types and role ids, and a typed way to its other keys."""

    def __init__(self, metadata: Mapping[str, Any]) -> None:
        self.metadata = metadata
        self.model = self.get("model", "none")
        if not holds_tokenizer(metadata):
            raise LoadError(
                f"this GGUF file holds no tokenizer ({GGML}model names none). Load the main model's file."
            )
        if self.model not in _DEFAULT_IDS:
            raise LoadError(
                f"{GGML}model {self.model!r:.60} cannot be read: no installed model runs its algorithm. "
                f"These kinds are read: {', '.join(_DEFAULT_IDS)}."
            )
        self.pre = "gemma4" if self.model == "gemma4" else self.get("pre", "") or "default"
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
        if self.model == "gpt2" and self.pre in NO_DEFAULT_BOS:
            ids.pop("bos", None)
        for name in (match[1] for key in self.metadata if (match := _ROLE_KEY.fullmatch(key))):
            id_ = self.get(f"{name}_token_id", 0)
            if self._is_id(id_, f"{name}_token_id"):
                ids[name] = id_
        return ids

    def _is_id(self, id_: int, key: str) -> bool:
        if id_ not in range(len(self.tokens)) and id_ not in _NO_ID:
            warn(f"{GGML}{key} is {id_}, which no token has. llama.cpp ignores it too.")
        return id_ in range(len(self.tokens))

    def needed_id(self, name: str) -> int:
        if name not in self.ids:
            raise LoadError(f"{GGML}{name}_token_id is missing, and this {self.model} vocabulary needs it")
        return self.ids[name]

    def stop_ids(self) -> list[int]:
        """The ids that end an answer: those in the keys, or else those that llama.cpp knows by name."""
        listed = self.metadata.get(GGML + "eos_token_ids", [])  # Ollama's key
        if not (isinstance(listed, list) and set(map(type, listed)) <= {int}):
            raise LoadError(f"{GGML}eos_token_ids must be an array of whole numbers, not {listed!r:.60}")
        ids = [self.ids[name] for name in ("eot", "eom") if name in self.ids]
        ids += [id_ for id_ in dict.fromkeys(listed) if self._is_id(id_, "eos_token_ids")]
        if not ids:
            # In Qwen's vocabulary "</s>" is ordinary text, at which an answer must not end.
            stored = self._column("token_type", NORMAL, {int})
            named = ends_by_name(self.tokens, self.types, self.metadata)
            ids = [id_ for id_ in named if (self.tokens[id_], stored[id_]) != ("</s>", NORMAL)]
        return [id_ for id_ in dict.fromkeys(ids) if id_ != self.ids.get("eos")]
