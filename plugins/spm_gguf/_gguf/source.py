"""What a GGUF file says that a tokenizer does not hold. It is kept in `metadata`, for a copy to say again."""

from typing import Any

from tokfw import Tokenizer
from tokfw.specs import Spec
from tokfw_plugins.spm_gguf._gguf.keys import GGML, Keys

# Many names of `pre` stand for the same patterns, but llama.cpp decodes by the name too.
_KIND_KEYS = {"model": str, "pre": str, "normalizer.lowercase": bool, "metaspace.prepend_scheme": str}
# These change no id, but llama.cpp needs them to run the model.
_OTHER_KEYS = {"token_type_count": int, "clean_spaces": bool, "suppress_tokens": list}
# llama.cpp lets <mask> swallow the space in front of it in these.
_ARCHITECTURES = ("nomic-bert-moe", "jina-bert-v3")


def notes_on(keys: Keys) -> Spec:
    """The metadata of a tokenizer that is read from these keys."""
    notes: Spec = {"token_count": len(keys.tokens)}
    for name, kind in (_KIND_KEYS | _OTHER_KEYS).items():
        if _is_writable(value := keys.metadata.get(GGML + name), kind):
            notes[name] = value
    if isinstance(model_name := keys.metadata.get("general.name"), str):
        notes["general.name"] = model_name
    if keys.metadata.get("general.architecture") in _ARCHITECTURES:
        notes["general.architecture"] = keys.metadata["general.architecture"]
    return {"gguf": notes}


def _is_writable(value: Any, kind: type) -> bool:
    """Whether a value has this type, and any numbers in it are such as ids and counts are."""
    numbers = value if kind is list else [value] if kind is int else []
    return type(value) is kind and value != [] and all(type(n) is int and 0 <= n < 1 << 31 for n in numbers)


def _noted(tok: Tokenizer, kinds: dict[str, Any]) -> Spec:
    notes = tok.metadata.get("gguf", {})
    return {name: notes[name] for name, kind in kinds.items() if _is_writable(notes.get(name), kind)}


def kind_keys(tok: Tokenizer) -> Spec:
    """The keys that gave the source its stages."""
    return _noted(tok, _KIND_KEYS)


def name_keys(tok: Tokenizer) -> Spec:
    """The source's `general.*` keys, in full."""
    return _noted(tok, {"general.name": str, "general.architecture": str})


def other_keys(tok: Tokenizer, token_count: int) -> Spec:
    """The keys that describe the model. They go stale with a new vocabulary."""
    return (
        _noted(tok, _OTHER_KEYS) if _noted(tok, {"token_count": int}) == {"token_count": token_count} else {}
    )
