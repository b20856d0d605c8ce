"""Mistral's tekken.json: ranks, a pattern and control tokens in one JSON file.

The control tokens take the first ids, so the id of any other token is its rank plus their number.
"""

import binascii
from pathlib import Path
from typing import Any

from tokfw import LoadError, files, specs
from tokfw.specs import Spec
from tokfw.text import to_alphabet
from tokfw_plugins.format_tiktoken import _building
from tokfw_plugins.format_tiktoken._encodings import Encoding

# Files up to version 7 may leave out their control tokens, and then have these.
_EARLY_VERSIONS = ("v1", "v2", "v3", "v7")
_EARLY_CONTROL_TOKENS = """
    <unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] [/TOOL_RESULTS]
    [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT]
    [TOOL_CONTENT]
"""
_ROLES = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
_MAX_CONTROL_TOKENS = 1 << 16  # real files have 1,000


def read_tekken(path: Path) -> Spec:
    match files.read_json(path):
        case {
            "config": {
                "pattern": str(pattern),
                "default_vocab_size": int(size),
                "default_num_special_tokens": int(control_count),
                "version": str(version),
            },
            "vocab": list(vocab),
            **others,
        } if 0 <= control_count <= min(size, _MAX_CONTROL_TOKENS):
            controls = _control_tokens(others.get("special_tokens"), control_count, version)
            ranks = _shifted_ranks(vocab, size - control_count, control_count)
        case _:
            raise LoadError(
                f"{path.name} is no whole Tekken file. It needs a vocab, and a config with a pattern, "
                "a version, a default_vocab_size and a smaller default_num_special_tokens."
            )
    if clash := controls.keys() & ranks.keys():
        raise LoadError(f"the control token {min(clash)!r:.60} is an ordinary token too")
    spec = _building.spec_of(ranks, Encoding("", pattern, controls, _ROLES), path.name)
    if "<s>" in controls:
        first, second = ([("<s>", text), (text, text)] for text in (0, 1))
        spec["post_processor"] = specs.template(first, first + second, controls)
    # To mistral-common, a control token that is typed in a text is plain text.
    return spec | {"split_special_tokens": True, "format": f"Tekken ({version:.8})"}


def _control_tokens(listed: Any, count: int, version: str) -> dict[str, int]:
    if listed is None and version not in _EARLY_VERSIONS:
        raise LoadError(f"a Tekken file of version {version!r:.20} must list its special_tokens")
    names = (
        _EARLY_CONTROL_TOKENS.split() if listed is None else _column(listed, "special_tokens", "token_str")
    )
    names += [f"<SPECIAL_{id_}>" for id_ in range(len(names), count)]
    if len(names) > count or len(set(names) - {""}) < count:
        raise LoadError(f"special_tokens must hold at most {count} tokens, and none twice or empty")
    return {name: id_ for id_, name in enumerate(names)}


def _shifted_ranks(vocab: list[Any], count: int, first_id: int) -> dict[str, int]:
    """The file lists more tokens than the model has, and only the first `count` are in use."""
    ranks = {}
    for rank, encoded in enumerate(_column(vocab[:count], "vocab", "token_bytes")):
        try:
            ranks[to_alphabet(binascii.a2b_base64(encoded, strict_mode=True))] = first_id + rank
        except ValueError:
            raise LoadError(f"vocab[{rank}].token_bytes is not base64: {encoded!r:.60}") from None
    if len(ranks) < count:
        raise LoadError(f"vocab has {len(ranks)} different tokens, but default_vocab_size asks for {count}")
    return ranks


def _column(entries: Any, where: str, key: str) -> list[str]:
    """One field of each entry in a list that is in the order of its ranks."""
    if not isinstance(entries, list):
        raise LoadError(f"{where} must be a list, not {entries!r:.60}")
    for rank, entry in enumerate(entries):
        if not (isinstance(entry, dict) and entry.get("rank") == rank and isinstance(entry.get(key), str)):
            raise LoadError(f"{where}[{rank}] must have the rank {rank} and a {key}, but is {entry!r:.60}")
    return [entry[key] for entry in entries]
