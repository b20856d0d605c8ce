"""Repairs the keys that files in Ollama's library have wrong.

Ollama mends them as it loads a file, in `llama/compat/llama-ollama-compat.cpp` of its source. The signs and
the repairs here are the same, so that the ids are those that the model gets in Ollama.
"""

import binascii
import contextlib
from typing import Any

from tokfw_plugins.spm_gguf._gguf.container import Header
from tokfw_plugins.spm_gguf._gguf.keys import GGML
from tokfw_plugins.spm_gguf._gguf.token_types import BYTE, BYTE_TOKENS, NORMAL

_Keys = dict[str, Any]
"""Keys without their prefix `tokenizer.ggml.`."""

_LLAMA3_END_OF_TEXT, _LLAMA3_HEADER, _LLAMA3_END_OF_TURN = 128001, 128006, 128009
_GEMMA_END_OF_TURN = 106


def repaired(header: Header) -> dict[str, Any]:
    """The file's metadata, with the repairs for its architecture."""
    keys = {key.removeprefix(GGML): value for key, value in header.metadata.items() if key.startswith(GGML)}
    return header.metadata | {GGML + key: value for key, value in _repairs(header, keys).items()}


def _repairs(header: Header, keys: _Keys) -> _Keys:
    match header.metadata.get("general.architecture"):
        case "gptoss":
            return {"pre": "gpt-4o"}
        case "glmocr":
            return {"pre": "chatglm-bpe"}
        case "glm4moelite":
            ends = dict(zip(("eot_token_id", "eom_token_id"), _list(keys, "eos_token_ids")[1:], strict=False))
            return {key: id_ for key, id_ in ends.items() if key not in keys} | {"pre": "glm4"}
        case "lfm2" if (
            "output_norm.weight" in header.tensors and "token_embd_norm.weight" not in header.tensors
        ):
            return {"pre": "lfm2"}
        case "mistral3" if _lacks_pre(keys) and _is_ollamas_mistral3(header):
            return {"pre": "tekken"}
        case "gemma4" if keys.get("model") == "llama":
            return {"model": "gemma4"}
        case "gemma3" if _is_ollamas_gemma3(header, keys) and (rows := _rows(header, "token_embd.weight")):
            return {"tokens": _list(keys, "tokens")[:rows]}
        case "gemma3n":
            return _gemma3n(header, keys)
        case "llama":
            return _llama3(header, keys)
        case "bert" if keys.get("model") == "t5" and (letters := _list(keys, "precompiled_charsmap")):
            with contextlib.suppress(
                TypeError, ValueError
            ):  # the charsmap is in base64, a string for each letter
                return {"precompiled_charsmap": binascii.a2b_base64("".join(letters))}
    return {}


def _list(keys: _Keys, key: str) -> list[Any]:
    """The value of a key that should be an array. A wrong type is left for the reader to name."""
    value = keys.get(key)
    return value if isinstance(value, list) else []


def _lacks_pre(keys: _Keys) -> bool:
    return keys.get("pre", "") in ("", "default")


def _rows(header: Header, tensor: str) -> int:
    """The number of tokens in an embedding, or 0 if there is no such tensor."""
    shape = header.tensors.get(tensor, [])
    return shape[1] if len(shape) == 2 else 0


def _sees_images(header: Header) -> bool:
    """llama.cpp's own converter puts these tensors into a file of their own."""
    return any(name.startswith(("v.", "mm.")) for name in header.tensors)


def _is_ollamas_mistral3(header: Header) -> bool:
    signs = ("rope.scaling.beta_fast", "rope.scaling.mscale_all_dim", "rope.scaling_beta")
    return _sees_images(header) or any(f"mistral3.{sign}" in header.metadata for sign in signs)


def _is_ollamas_gemma3(header: Header, keys: _Keys) -> bool:
    signs = ("mm.tokens_per_image", "rope.global.freq_base", "rope.local.freq_base")
    return (
        _sees_images(header)
        or any(f"gemma3.{sign}" in header.metadata for sign in signs)
        or not keys.keys().isdisjoint({"add_padding_token", "add_unknown_token"})
        or "gemma3.attention.layer_norm_rms_epsilon" not in header.metadata
    )


def _gemma3n(header: Header, keys: _Keys) -> _Keys:
    """The tokens for images and sound, at the end, have no rows in the embeddings for each layer."""
    rows = _rows(header, "per_layer_token_embd.weight")
    if not rows or _rows(header, "token_embd.weight") in (0, rows):
        return {}
    tokens = _list(keys, "tokens")[:rows]
    types = [
        BYTE if token in BYTE_TOKENS else NORMAL if str(token).startswith("<unused") else kind
        for token, kind in zip(tokens, _list(keys, "token_type"), strict=False)
    ]
    ends = [*(_list(keys, "eos_token_ids") or [1]), _GEMMA_END_OF_TURN]
    return {"model": "llama", "tokens": tokens, "eos_token_ids": ends} | (
        {"token_type": types} if types else {}
    )


def _llama3(header: Header, keys: _Keys) -> _Keys:
    """Early files of Llama 3 have no `pre`, and an eos that its answers never end with."""
    tokens, template = _list(keys, "tokens"), str(header.metadata.get("tokenizer.chat_template"))
    if len(tokens) <= _LLAMA3_END_OF_TURN or tokens[_LLAMA3_END_OF_TURN] != "<|eot_id|>":
        return {}
    has_markers = "<|start_header_id|>" in template or "<|eot_id|>" in template
    if not (has_markers or tokens[_LLAMA3_HEADER] == "<|start_header_id|>"):
        return {}
    # Unlike Ollama, this spares a file with add_sep_token, a key that is younger than the fault. Such a file
    # means its eos: it may be a base model, or one that tokfw wrote.
    has_wrong_eos = keys.get("eos_token_id") == _LLAMA3_END_OF_TEXT and "add_sep_token" not in keys
    if not (_lacks_pre(keys) or has_wrong_eos):
        return {}
    ends = [key for key in ("eos_token_id", "eot_token_id") if keys.get(key) in (None, _LLAMA3_END_OF_TEXT)]
    # llama.cpp still stops at <|end_of_text|>, by its name.
    repairs: _Keys = {"eos_token_ids": [_LLAMA3_END_OF_TURN, _LLAMA3_END_OF_TEXT]}
    return (
        repairs
        | dict.fromkeys(ends, _LLAMA3_END_OF_TURN)
        | ({"pre": "llama-bpe"} if _lacks_pre(keys) else {})
    )
