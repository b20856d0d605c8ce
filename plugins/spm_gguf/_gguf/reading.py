"""From a GGUF file, or from the lists that one holds, to a spec that gives llama.cpp's ids."""

import operator
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tokfw import LoadError
from tokfw.files import Folder
from tokfw.specs import Spec, warn
from tokfw_plugins.spm_gguf._gguf import ollama, source
from tokfw_plugins.spm_gguf._gguf.container import read_header
from tokfw_plugins.spm_gguf._gguf.finding import first_part
from tokfw_plugins.spm_gguf._gguf.keys import GGML, Keys, holds_tokenizer, role_name
from tokfw_plugins.spm_gguf._gguf.kinds import stages_of
from tokfw_plugins.spm_gguf._gguf.token_types import CONTROL, UNKNOWN, added_tokens

_MAIN_ROLES = ("bos_token", "eos_token", "pad_token", "unk_token")


def read_gguf(path: Path, folder: Folder, algorithm: str) -> Spec:
    header = read_header(path)
    if not holds_tokenizer(header.metadata) and (first := first_part(path, folder)):
        header = read_header(first)
    keys = Keys(ollama.repaired(header))
    spec = spec_of(keys, algorithm)
    if keys.model == "gpt2" and keys.pre == "default":
        warn(
            f"{GGML}pre does not say how this model cuts words, so llama.cpp's default is used, and the ids "
            "may not be those that it was trained on. Load the model's folder, or a newer GGUF file."
        )
    kind = f"{keys.model}, pre {keys.pre}" if keys.model == "gpt2" else keys.model
    return spec | {"format": f"GGUF ({kind})", "metadata": source.notes_on(keys)}


def spec_of(keys: Keys, algorithm: str) -> Spec:
    stop_ids = keys.stop_ids()
    stages = stages_of(keys, algorithm)  # some kinds spell their tokens anew here
    roles = {role_name(name): keys.tokens[id_] for name, id_ in keys.ids.items()}
    return {
        **stages,
        **{role: roles.get(role) for role in _MAIN_ROLES},
        "extra_roles": {role: token for role, token in roles.items() if role not in _MAIN_ROLES},
        "stop_tokens": [keys.tokens[id_] for id_ in stop_ids],
        "added_tokens": added_tokens(keys.tokens, keys.types, keys.metadata),
        "chat_template": keys.chat_template(),
    }


def spec_of_lists(pieces: Any, scores: Any, token_types: Any, algorithm: str, add_space_prefix: bool) -> Spec:
    columns = {
        "tokens": _listed(pieces, "pieces", "strings", _as_text),
        "scores": _listed(scores, "scores", "numbers", float),
        "token_type": _listed(token_types, "token_types", "whole numbers", operator.index),
    }
    lengths = [len(column) for column in columns.values()]
    if len(set(lengths)) > 1:
        raise LoadError(
            f"pieces, scores and token_types must be equally long, but their lengths are {lengths}"
        )
    options = {"model": "llama", "add_space_prefix": add_space_prefix, "add_bos_token": False}
    keys = Keys({GGML + key: value for key, value in (columns | options).items()})
    # The default ids are Llama's, which say nothing of this vocabulary.
    keys.ids = {
        role: keys.tokens.index(t) for role, t in (("bos", "<s>"), ("eos", "</s>")) if t in keys.tokens
    }
    keys.ids = {role: id_ for role, id_ in keys.ids.items() if keys.types[id_] == CONTROL}
    if UNKNOWN in keys.types:
        keys.ids["unknown"] = keys.types.index(UNKNOWN)
    return spec_of(keys, algorithm) | {"stop_tokens": []}


def _listed(values: Iterable[Any], name: str, items: str, convert: Callable[[Any], Any]) -> list[Any]:
    try:
        if not isinstance(values, str | bytes):
            return list(map(convert, values))
    except (TypeError, ValueError, OverflowError) as error:
        raise LoadError(f"{name} must be a list of {items}: {error}") from None
    raise LoadError(f"{name} must be a list of {items}, not {values!r:.60}")


def _as_text(piece: str) -> str:
    """A plain str, also of NumPy's. A lone surrogate raises."""
    return str.encode(piece).decode()
