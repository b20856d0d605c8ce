"""From the keys of a GGUF file to a spec that gives llama.cpp's ids."""

import base64
import operator
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tokfw import InputError, LoadError
from tokfw_plugins.spm_gguf._gguf.container import read_metadata
from tokfw_plugins.spm_gguf._gguf.keys import GGML, ROLES, Keys
from tokfw_plugins.spm_gguf._gguf.split_patterns import PRES, pre_tokenizers
from tokfw_plugins.spm_gguf._gguf.token_types import (
    BYTE_TOKENS,
    CONTROL,
    CUT_OUT,
    NORMAL,
    UNKNOWN,
    UNUSED,
    USER_DEFINED,
    added_tokens,
)
from tokfw_plugins.spm_gguf._specs import (
    MARK_SPACES,
    PREFIX,
    T5_ONE_SPACE_A_WORD,
    T5_PREFIX,
    Json,
    replace,
    sequence,
    split,
    warn,
)


def read_gguf(path: Path, algorithm: str) -> Json:
    keys = Keys(
        read_metadata(path, (GGML, "tokenizer.chat_template", "general.name", "general.architecture"))
    )
    pre = f", pre {keys.get('pre', '') or 'default'}" if keys.model == "gpt2" else ""
    return {**spec_of(keys, algorithm), "format": f"GGUF ({keys.model}{pre})"}


def spec_of_lists(pieces: Any, scores: Any, token_types: Any, algorithm: str, add_space_prefix: bool) -> Json:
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
    return spec_of(keys, algorithm)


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


def spec_of(keys: Keys, algorithm: str) -> Json:
    if algorithm not in ("auto", "merge", "unigram"):
        raise InputError(f'algorithm must be "auto", "merge" or "unigram", not {algorithm!r:.60}')
    if keys.model == "llama":
        stages = _llama(keys, algorithm)
    elif algorithm == "auto":
        stages = {"gpt2": _gpt2, "bert": _bert, "t5": _t5, "gemma4": _gemma4}[keys.model](keys)
    else:
        raise InputError(f"algorithm is for GGUF's llama vocabularies, but this one is {keys.model}")
    return {
        **stages,
        **{role: keys.tokens[keys.ids[name]] for role, name in ROLES.items() if name in keys.ids},
        "added_tokens": added_tokens(keys.tokens, keys.types, keys.metadata),
        "chat_template": keys.chat_template(),
    }


def _llama(keys: Keys, algorithm: str) -> Json:
    if algorithm == "auto" and not all(map(float.is_integer, keys.scores)):
        algorithm = "unigram"
        warn(
            "this llama vocabulary has a Unigram model's scores, so tokfw runs Unigram, where llama.cpp "
            'would merge. algorithm="merge" gives llama.cpp\'s ids, and "unigram" stops this warning.'
        )
    model: Json = {
        "type": "MergeByScore",
        "vocab": list(zip(keys.tokens, keys.scores, strict=True)),
        "unk_id": keys.ids.get("unknown"),
        "byte_fallback": not BYTE_TOKENS.isdisjoint(keys.tokens),
    }
    if algorithm == "unigram":
        model |= {"type": "Unigram", "unmatched": [i for i, kind in enumerate(keys.types) if kind == UNUSED]}
        if model["unk_id"] is None and BYTE_TOKENS.issubset(keys.tokens):
            model["unk_id"] = keys.tokens.index("<0xFF>")  # Unigram needs one, though the bytes replace it
    prefix = keys.get("add_space_prefix", True)
    return {
        "model": model,
        "normalizer": sequence("normalizer", [PREFIX, MARK_SPACES] if prefix else [MARK_SPACES]),
        "post_processor": _template(keys, keys.get("add_bos_token", True), keys.get("add_eos_token", False)),
        "decoder": _piece_decoder(keys, prefix),
        "strip_segment_space": prefix and algorithm == "unigram",
    }


def _gpt2(keys: Keys) -> Json:
    name = keys.get("pre", "") or "default"
    if name not in PRES:
        raise LoadError(f"{GGML}pre {name!r:.60} is unknown. The known ones: {', '.join(sorted(PRES))}.")
    pre = PRES[name]
    unused = [re.escape(token) for token, kind in zip(keys.tokens, keys.types, strict=True) if kind == UNUSED]
    silence = [replace("Regex", rf"\A(?:{'|'.join(unused)})\z", "")] if unused else []
    byte_level = {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True, "use_regex": True}
    bos, eos = keys.get("add_bos_token", pre.add_bos), keys.get("add_eos_token", False)
    return {
        "model": _merge_list(keys) | {"ignore_merges": pre.ignore_merges},
        "pre_tokenizer": sequence("pre_tokenizer", pre_tokenizers(pre)),
        "post_processor": _template(keys, bos, eos, pre.add_sep),
        "decoder": sequence("decoder", [*silence, byte_level]),
    }


def _gemma4(keys: Keys) -> Json:
    # llama.cpp cuts at line ends, which matters only if a token reaches across one.
    crosses_lines = any("\n" in token and token.strip("\n") for token in keys.tokens)
    return {
        "model": _merge_list(keys) | {"byte_fallback": True},
        "normalizer": MARK_SPACES,
        "pre_tokenizer": split(r"\n+") if crosses_lines else None,
        "post_processor": _template(keys, True, keys.get("add_eos_token", False)),
        "decoder": _piece_decoder(keys, prefix=False),
    }


def _merge_list(keys: Keys) -> Json:
    # The halves are the vocabulary's own strings: copies of them would take 70 MB in Gemma's.
    merges, shared = [], dict(zip(keys.tokens, keys.tokens, strict=True)).get
    for merge in dict.fromkeys(keys.strings("merges")):  # a repeated pair keeps its first rank
        cut = merge.find(" ", 1)
        if cut < 0:
            raise LoadError(f"{GGML}merges holds {merge!r:.60}, which is not two tokens with a space between")
        left, right = merge[:cut], merge[cut + 1 :]
        merges.append((shared(left, left), shared(right, right)))
    return {"type": "BPE", "vocab": {token: id_ for id_, token in enumerate(keys.tokens)}, "merges": merges}


def _t5(keys: Keys) -> Json:
    prefix = keys.get("add_space_prefix", False)
    spaces = T5_ONE_SPACE_A_WORD if keys.get("remove_extra_whitespaces", False) else [T5_PREFIX] * prefix
    scores = [
        0.0 if kind == USER_DEFINED else score for score, kind in zip(keys.scores, keys.types, strict=True)
    ]
    # Unused tokens match too, but fillers with a very low score must not lower that of an unknown character.
    lowest = min((score for score, kind in zip(scores, keys.types, strict=True) if kind == NORMAL), default=0)
    matches = [
        kind in (NORMAL, USER_DEFINED) or (kind == UNUSED and score >= lowest)
        for score, kind in zip(scores, keys.types, strict=True)
    ]
    return {
        "model": {
            "type": "Unigram",
            "vocab": list(zip(keys.tokens, scores, strict=True)),
            "unk_id": _needed_id(keys, "unknown"),
            "unmatched": [id_ for id_, matched in enumerate(matches) if not matched],
        },
        "normalizer": sequence("normalizer", [*_charsmap(keys), *spaces, MARK_SPACES]),
        "post_processor": _template(keys, keys.get("add_bos_token", False), keys.get("add_eos_token", True)),
        "decoder": _piece_decoder(keys, prefix),
    }


def _charsmap(keys: Keys) -> list[Json]:
    charsmap = keys.get("precompiled_charsmap", b"")
    off = dict.fromkeys(("add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces"), False)
    normalizer = {
        "type": "SentencePieceNormalizer",
        "precompiled_charsmap": base64.b64encode(charsmap).decode(),
    }
    return [normalizer | off] if charsmap else []


def _bert(keys: Keys) -> Json:
    for id_, token in enumerate(keys.tokens):
        if token.startswith("▁") and keys.types[id_] == USER_DEFINED:
            keys.types[id_] = NORMAL  # with the converter's mark in front, it is found only as a word's start
    keys.tokens = list(map(_word_piece, keys.tokens, keys.types))
    vocab = {token: id_ for id_, token in enumerate(keys.tokens)}
    if len(vocab) < len(keys.tokens):
        twice = next(token for id_, token in enumerate(keys.tokens) if vocab[token] != id_)
        raise LoadError(f"{GGML}tokens has two spellings of the word piece {twice!r:.60}")
    cls, sep, unknown = (_needed_id(keys, role) for role in ("bos", "seperator", "unknown"))
    lowercase = keys.get("normalizer.lowercase", True)
    return {
        "model": {
            "type": "WordPiece",
            "vocab": vocab,
            "unk_token": keys.tokens[unknown],
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": keys.get("normalizer.strip_accents", lowercase),
            "lowercase": lowercase,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "BertProcessing",
            "cls": [keys.tokens[cls], cls],
            "sep": [keys.tokens[sep], sep],
        },
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": False},
    }


def _word_piece(token: str, kind: int) -> str:
    """GGUF marks the start of a word, and WordPiece the rest. Older files leave "[unused0]" as it is."""
    if kind in (*CUT_OUT, UNUSED) or (token.startswith("[") and token.endswith("]")):
        return token
    return token[1:] if token.startswith("▁") and token != "▁" else "##" + token


def _piece_decoder(keys: Keys, prefix: bool) -> Json | None:
    """Tokens that are cut out give their stored text, and unused ones nothing."""
    surfaces = {}
    for token, kind in zip(keys.tokens, keys.types, strict=True):
        # A run of marks is what the model makes of a run of spaces, as in Gemma.
        if kind == UNUSED or (kind in CUT_OUT and "▁" in token and token.strip("▁")):
            surfaces[token] = "" if kind == UNUSED else token
    stages = [replace("String", "▁", " "), {"type": "ByteFallback"}]
    if surfaces:
        stages = [{"type": "SentencePieceDecoder", "strip": "never", "surfaces": surfaces}]
    strip = [{"type": "Strip", "content": " ", "start": 1, "stop": 0}] if prefix else []
    return sequence("decoder", [*stages, {"type": "Fuse"}, *strip])


def _template(keys: Keys, add_bos: bool, add_eos: bool, add_sep: bool = False) -> Json | None:
    """A pair is two framed sequences, or with a separator, as llama.cpp's reranker has it."""
    bos = [_needed_id(keys, "bos")] if add_bos else []
    eos = [_needed_id(keys, "eos")] if add_eos else []
    sep = [keys.ids["seperator"]] if keys.get("add_sep_token", add_sep) and "seperator" in keys.ids else []

    def framed(before: list[int], name: str, type_id: int) -> list[Json]:
        front, back = (
            [{"SpecialToken": {"id": keys.tokens[i], "type_id": type_id}} for i in ids]
            for ids in (before, eos)
        )
        return [*front, {"Sequence": {"id": name, "type_id": type_id}}, *back]

    used = {keys.tokens[id_]: id_ for id_ in bos + eos + sep}
    template = {
        "type": "TemplateProcessing",
        "single": framed(bos, "A", 0),
        "pair": framed(bos, "A", 0) + (framed(sep, "B", 0) if sep else framed(bos, "B", 1)),
        "special_tokens": {
            token: {"id": token, "ids": [id_], "tokens": [token]} for token, id_ in used.items()
        },
    }
    return template if used else None


def _needed_id(keys: Keys, role: str) -> int:
    if role not in keys.ids:
        raise LoadError(f"{GGML}{role}_token_id is missing, and this {keys.model} vocabulary needs it")
    return keys.ids[role]
