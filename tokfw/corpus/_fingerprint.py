"""Two digests of a tokenizer: of what it does, and of how it is defined."""

import enum
import hashlib
import json
from array import array
from collections.abc import Mapping, Set
from functools import partial
from typing import Any

import attrs

from tokfw._components import Component
from tokfw._encoding.templates import template_of
from tokfw._pipeline.steps import steps_of
from tokfw._tokenizer import Tokenizer
from tokfw.corpus._megatron import packed
from tokfw.sequences import members
from tokfw.text import from_alphabet, to_alphabet

# These texts, and the way that `fingerprint` uses them, belong to the manifest's format. They never change.
# Their characters are all older than Unicode 6, so that no Python's tables disagree on them.
_PROBES = (
    "",
    " ",
    "Hello, World! It's 12:34, and WE'LL pay $1234567.89 (or 5%) -- won't we?",
    "  two  spaces\tand a tab \n\n  a line\r\nthe end \n",
    "def camelCase(snake_case, HTTPServer): return x[0]+=1 // path/to/file.txt\n\t}\n",
    "Caf\u00e9 cafe\u0301 Stra\u00dfe \u0130i \ufb01 \uff21 \u00bd \u03a3\u039f\u03a6\u039f\u03a3",
    "\u041c\u0438\u0440 \u4e2d\u6587\u3002\u304b\u306a\u30ab\u30ca \ud55c\uae00 \u0e44\u0e17\u0e22",
    "\u0633\u0644\u0627\u0645 \u0939\u093f\u0902\u0926\u0940 \U0001d11e \u2581 \u2603\ufe0f",
    "a\x00b\x1fc\x7fd\x85e\u00a0f\u200bg\u2028h\u3000i\ufeffj\ufffd",
    "".join(map(chr, range(0x20, 0x7F))),
    "a" * 150,
)
_TOKENS_IN_A_PROBE = 64


def fingerprint(tok: Tokenizer) -> str:
    """A digest of the vocabulary, and of the ids that fixed texts and the vocabulary's own tokens get.

    So it is the same for a tokenizer's every file format, and in every release that gives the same ids.
    """
    vocab = tok.get_vocab()
    ids = sorted(vocab.values())
    tokens = sorted(vocab if len(set(ids)) == len(ids) else sorted(vocab), key=vocab.__getitem__)
    digest = hashlib.sha256(json.dumps(tokens).encode() + packed(array("I", ids), "int32"))
    digest.update(_behaviour(tok, tokens) or definition(tok).encode())
    return f"sha256:{digest.hexdigest()}"


def _behaviour(tok: Tokenizer, tokens: list[str]) -> bytes | None:
    """None if the ids are random, or if a probe is refused, as by a model with no unknown token."""
    if tok._pipeline.is_random:
        return None
    added = [token.content for token in tok.added_tokens]
    short = [*_PROBES, *(f"{token}a {token} b{token.lower()}" for token in added)]
    byte_level = any(step.byte_level for step in steps_of(tok.pre_tokenizer))
    spelt = [
        _as_text(tokens[start : start + _TOKENS_IN_A_PROBE], byte_level)
        for start in range(0, len(tokens), _TOKENS_IN_A_PROBE)
    ]
    try:
        flats = [
            tok.encode_batch_flat(short + spelt, threads=1, split_special_tokens=False),
            tok.encode_batch_flat(short, threads=1, split_special_tokens=True),
        ]
    except Exception:  # a plugin's model may raise anything on text that it was not made for
        return None
    return b"".join(json.dumps(bounds.tolist()).encode() + packed(ids, "int32") for ids, bounds in flats)


def _as_text(tokens: list[str], byte_level: bool) -> str:
    """The tokens with a space between them."""
    if not byte_level:
        return " ".join(tokens).replace("\u2581", " ")
    at_once = from_alphabet(to_alphabet(b" ").join(tokens))
    return (at_once or b" ".join(filter(None, map(from_alphabet, tokens)))).decode(errors="ignore")


def definition(tok: Tokenizer) -> str:
    """A digest of all that can bear on ids, but for the vocabulary, which is in the fingerprint.

    Where both digests agree, so do the ids. Where this one differs, the ids may agree all the same.
    """
    parts = [
        tok.added_tokens,
        list(members(tok.normalizer)),
        list(members(tok.pre_tokenizer)),
        tok.model,
        template_of(tok.post_processor, pair=False),
    ]
    plain = partial(_plain, vocab=tok.model.get_vocab())
    text = json.dumps(parts, default=plain, sort_keys=True, check_circular=False)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _plain(value: Any, vocab: Mapping[str, int]) -> object:
    if attrs.has(type(value)):
        # Without the defaults, a field that a later release adds changes nothing.
        fields = [(field, getattr(value, field.name)) for field in attrs.fields(type(value)) if field.init]
        given = {field.alias: _keyed(held) for field, held in fields if held not in (vocab, field.default)}
        return [value.type_name if isinstance(value, Component) else "", given]
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(map(repr, value))
    return value.value if isinstance(value, enum.Enum) else str(value)


def _keyed(value: object) -> object:
    """JSON has no keys but strings, and a plugin's model may have pairs for keys."""
    if isinstance(value, Mapping) and not set(map(type, value)) <= {str}:
        return {repr(key): item for key, item in value.items()}
    return value
