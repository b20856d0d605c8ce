"""From a spec to the keys of a GGUF file. What it cannot hold is an error, or a warning if it is small."""

import base64
import math
from array import array
from collections.abc import Sequence
from typing import Any

from tokfw import PostProcessor, Slot, Special, Tokenizer
from tokfw_plugins.spm_gguf._container import write_metadata
from tokfw_plugins.spm_gguf._keys import CHAT_TEMPLATE, GGML, ROLES
from tokfw_plugins.spm_gguf._merges import scores_of_merges
from tokfw_plugins.spm_gguf._specs import Json, stages_of, warn
from tokfw_plugins.spm_gguf._stages import bert_keys, cannot_hold, pre_name, spaces_of
from tokfw_plugins.spm_gguf._token_types import (
    BYTE,
    BYTE_TOKENS,
    CONTROL,
    CUT_OUT,
    NORMAL,
    UNKNOWN,
    UNUSED,
    USER_DEFINED,
    added_tokens,
    overridden,
)

_PIECE_DECODERS = {"Replace", "ByteFallback", "Fuse", "Strip", "Metaspace", "SentencePieceDecoder"}
_DECODERS = {"gpt2": {"ByteLevel", "Replace"}, "bert": {"WordPiece"}}
# Each gap costs a filler token, and the largest vocabularies in use have 262,144 ids.
_MAX_GAPS = 1 << 20


def write_gguf(spec: Json) -> bytes:
    tok = Tokenizer.from_spec(spec)
    spec = tok.to_spec()  # with every default filled in
    tokens, types = _tokens_and_types(spec, tok)
    keys = {"tokens": tokens, "token_type": types, "pre": "default", **_model_keys(spec, tok, tokens, types)}
    keys |= _role_keys(tok, keys)
    metadata = {
        # llama.cpp wants an architecture even of a file that has no weights.
        "general.architecture": keys["model"] if keys["model"] in ("bert", "t5") else "llama",
        **{GGML + key: value for key, value in keys.items()},
        **_template_keys(tok),
    }
    metadata |= _name_key(tok, tokens, types)
    _warn_of_added_tokens(tok, metadata)
    _warn_of_stages(spec, tok, keys["model"])
    return write_metadata(metadata)


def _tokens_and_types(spec: Json, tok: Tokenizer) -> tuple[list[str], list[int]]:
    model, vocab = spec["model"], tok.get_vocab()
    if len(vocab) < tok.vocab_size or "" in vocab or not vocab:
        raise cannot_hold("a vocabulary with no token, with an empty token, or with a token that has two ids")
    size = max(vocab.values()) + 1
    if size - len(vocab) > _MAX_GAPS:
        raise cannot_hold(f"the id {size - 1} in a vocabulary of {len(vocab)} tokens")
    tokens, types = [f"[PAD{id_}]" for id_ in range(size)], [UNUSED] * size
    for token, id_ in vocab.items():
        tokens[id_], types[id_] = (
            token,
            BYTE if model.get("byte_fallback") and token in BYTE_TOKENS else NORMAL,
        )
    if len(set(tokens)) < size:
        raise cannot_hold("a vocabulary with gaps, in which a token has the name of a gap's filler")
    for key, kind in (("unmatched", UNUSED), ("unused", UNUSED), ("whole", USER_DEFINED)):
        for id_ in model.get(key, ()):
            types[id_] = kind if types[id_] == NORMAL else types[id_]
    for added in tok.added_tokens:
        types[vocab[added.content]] = CONTROL if added.special else USER_DEFINED
    if (
        model["type"] != "WordPiece"
        and (unknown := _unknown_id(model)) is not None
        and types[unknown] != BYTE
    ):
        types[unknown] = UNKNOWN
    return tokens, types


def _unknown_id(model: Json) -> int | None:
    id_: int | None = model["vocab"].get(model["unk_token"]) if "unk_token" in model else model.get("unk_id")
    return id_


def _model_keys(spec: Json, tok: Tokenizer, tokens: list[str], types: list[int]) -> Json:
    model = spec["model"]
    if model["type"] not in ("BPE", "MergeByScore", "Unigram", "WordPiece"):
        raise cannot_hold(f"a {model['type']} model")
    unknown = {} if (id_ := _unknown_id(model)) is None else {"unknown_token_id": id_}
    if model["type"] == "WordPiece":
        return _bert(spec, tokens, types) | unknown
    if model["type"] == "BPE":
        for option in ("dropout", "continuing_subword_prefix", "end_of_word_suffix"):
            if model[option]:
                raise cannot_hold(f"a BPE model's {option}")
        if any(stage["type"] == "ByteLevel" for stage in stages_of(spec, "pre_tokenizer")):
            return _gpt2(spec) | unknown
    if model["type"] == "Unigram" and not model["byte_fallback"]:
        return _t5(spec, tokens) | unknown
    return _llama(spec, tok, tokens) | unknown


def _gpt2(spec: Json) -> Json:
    # Byte-level text holds no space, so a merge with one never applies. Of a repeated pair the last counts.
    merges = [" ".join(pair) for pair in spec["model"]["merges"]]
    merges = [merge for merge in dict.fromkeys(reversed(merges)) if merge.count(" ") == 1][::-1]
    return {"model": "gpt2", "pre": pre_name(spec), "merges": merges}


def _bert(spec: Json, tokens: list[str], types: list[int]) -> Json:
    prefix = spec["model"]["continuing_subword_prefix"]
    if not prefix:
        raise cannot_hold("a WordPiece model with no continuing_subword_prefix")
    if (limit := spec["model"]["max_input_chars_per_word"]) != 100:
        warn(f"GGUF does not hold max_input_chars_per_word, which is {limit}")

    def spelt(token: str, kind: int) -> str:
        if kind in (*CUT_OUT, UNUSED):
            return token
        return token[len(prefix) :] if token.startswith(prefix) and token != prefix else "▁" + token

    spellings = list(map(spelt, tokens, types))
    if len(set(spellings)) < len(spellings):
        raise cannot_hold("word pieces that differ only in a ▁ in front, which is its mark of a word's start")
    return {"model": "bert", "tokens": spellings, **bert_keys(spec)}


def _t5(spec: Json, tokens: list[str]) -> Json:
    if spec["model"]["unk_id"] is None:
        raise cannot_hold("a Unigram model with no unk_id")
    spaces = spaces_of(spec)
    return {
        "model": "t5",
        "scores": _column(_unigram_scores(spec["model"]), tokens),
        "add_space_prefix": spaces.prefix,
        "remove_extra_whitespaces": spaces.squeezed,
        **({"precompiled_charsmap": base64.b64decode(spaces.charsmap)} if spaces.charsmap else {}),
    }


def _llama(spec: Json, tok: Tokenizer, tokens: list[str]) -> Json:
    model, spaces = spec["model"], spaces_of(spec)
    if spaces.charsmap or spaces.squeezed:
        raise cannot_hold("a charsmap or the removal of extra spaces, but for Unigram with no byte fallback")
    if not (model["byte_fallback"] and BYTE_TOKENS.issubset(tokens)):
        if model["type"] == "BPE":
            raise cannot_hold("a BPE model over characters that cannot fall back on all 256 bytes")
        warn("llama.cpp fails on a character that this vocabulary lacks, as it cannot fall back on bytes")
    if model.get("whole") or model.get("unused") or model.get("ignore_merges"):
        warn("llama.cpp cuts user-defined pieces out before it marks spaces, and merges all the others alike")
    if model["type"] == "BPE":
        scores = scores_of_merges(spec, tok.model)
    elif model["type"] == "MergeByScore":
        scores = _whole_scores(dict(model["vocab"]))
    else:
        scores = _unigram_scores(model)
        if all(score.is_integer() for score in scores.values()):
            raise cannot_hold("a Unigram model with byte fallback whose scores are whole, as ranks are")
        warn(
            "llama.cpp has no Unigram with byte fallback and will merge by score. tokfw reads it as Unigram."
        )
    return {"model": "llama", "scores": _column(scores, tokens), "add_space_prefix": spaces.prefix}


def _whole_scores(scores: dict[str, float]) -> dict[str, float]:
    """Scores in the same order that float32 holds, and that no reader takes for a Unigram model's."""
    if all(score == int(score) == _float32(score) for score in scores.values()):
        return scores
    ranks = {score: -rank for rank, score in enumerate(sorted(set(scores.values()), reverse=True))}
    return {piece: ranks[score] for piece, score in scores.items()}


def _unigram_scores(model: Json) -> dict[str, float]:
    scores = {piece: _float32(score) for piece, score in model["vocab"]}
    if not all(map(math.isfinite, scores.values())):
        raise cannot_hold("scores beyond the range of float32")
    if model.get("float32"):
        warn(
            "GGUF's readers sum scores in float64, not in float32, which can decide a near tie the other way"
        )
    elif any(scores[piece] != score for piece, score in model["vocab"]):
        warn("GGUF rounds scores to float32, which can decide a near tie the other way")
    return scores


def _float32(score: float) -> float:
    return array("f", [score])[0]


def _column(scores: dict[str, float], tokens: list[str]) -> list[float]:
    lowest = min(scores.values(), default=0)
    return [float(scores.get(token, lowest)) for token in tokens]


def _role_keys(tok: Tokenizer, keys: Json) -> Json:
    """The role ids, and the template, which can only put one token before a text and one after it."""
    processor = tok.post_processor or PostProcessor()
    single, pair = list(processor.template(pair=False)), list(processor.template(pair=True))
    at = next((i for i, part in enumerate(single) if isinstance(part, Slot)), 0)
    before, after = (
        [part.id for part in parts if isinstance(part, Special)] for parts in (single[:at], single[at + 1 :])
    )
    is_bert = keys["model"] == "bert"
    if len(before) > 1 or len(after) > 1 or len(before + after) != len(single) - 1:
        raise cannot_hold("a template that does more than put one token before the text and one after it")
    if is_bert and not (before and after):
        raise cannot_hold("a WordPiece model whose template does not put a token on each side of the text")

    ids = {name: id_ for role, name in ROLES.items() if (id_ := getattr(tok, f"{role}_id")) is not None}
    needed = {"bos": before, "seperator" if is_bert else "eos": after}
    needed["unknown"] = [keys["unknown_token_id"]] if "unknown_token_id" in keys else []
    for name, (id_,) in ((name, found) for name, found in needed.items() if found):
        if ids.get(name, id_) != id_:
            warn(f"GGUF's {name} token must be the one that encoding adds, {tok.id_to_token(id_)!r}")
        ids[name] = id_
    # RoBERTa's pair has the end token twice in the middle.
    add_sep = is_bert or (bool(after) and _layout(pair) == [*before, "A", *after, *after, "B", *after])
    if add_sep:
        ids["seperator"] = after[0]
    middle, second_type = ([] if is_bert else after, int(is_bert)) if add_sep else (before, 1)
    types = [0] * len(single) + [second_type] * (len(middle) + 1 + len(after))
    if _layout(pair) != [*before, "A", *after, *middle, "B", *after] or [p.type_id for p in pair] != types:
        warn("GGUF holds no template for pairs, so a pair will get other special tokens or type ids")
    flags = {
        "add_bos_token": bool(before),
        "add_eos_token": bool(after) and not is_bert,
        "add_sep_token": add_sep,
    }
    return {f"{name}_token_id": id_ for name, id_ in ids.items()} | flags


def _layout(template: Sequence[Special | Slot]) -> list[int | str]:
    return ["AB"[part.sequence] if isinstance(part, Slot) else part.id for part in template]


def _template_keys(tok: Tokenizer) -> dict[str, Any]:
    if tok.chat_template is None or isinstance(tok.chat_template, str):
        return {} if tok.chat_template is None else {CHAT_TEMPLATE: tok.chat_template}
    named = [name for name in tok.chat_template if name != "default"]
    keys = {
        CHAT_TEMPLATE + ("" if name == "default" else f".{name}"): text
        for name, text in tok.chat_template.items()
    }
    return keys | ({"tokenizer.chat_templates": named} if named else {})


def _name_key(tok: Tokenizer, tokens: list[str], types: list[int]) -> dict[str, str]:
    """Only by the model's name does llama.cpp know that Phi-3's tokens swallow the spaces after them."""
    name = {"general.name": "phi-3"}
    swallowing = {token["content"] for token in added_tokens(tokens, types, name) if token["rstrip"]}
    is_phi3 = swallowing == {token.content for token in tok.added_tokens if token.rstrip}
    return name if is_phi3 and "</s>" in swallowing and {"<unk>", "<s>", "<|endoftext|>"} <= {*tokens} else {}


def _warn_of_added_tokens(tok: Tokenizer, metadata: Json) -> None:
    tokens, types = metadata[GGML + "tokens"], metadata[GGML + "token_type"]
    read = overridden(tokens, types, metadata)
    if changed := [t for t, old, new in zip(tokens, types, read, strict=True) if old != new]:
        warn(f"llama.cpp goes by the name, and changes whether these are special tokens: {_some(changed)}")
    rstrip = {token["content"] for token in added_tokens(tokens, read, metadata) if token["rstrip"]}
    added = tok.added_tokens
    if lost := [
        t.content for t in added if t.lstrip or t.single_word or (t.rstrip and t.content not in rstrip)
    ]:
        warn(f"GGUF holds no lstrip, rstrip or single_word, which these added tokens have: {_some(lost)}")
    changes_text = tok.normalizer is not None and metadata[GGML + "model"] != "gpt2"
    if changes_text and (lost := [token.content for token in added if token.normalized]):
        warn(f"llama.cpp looks for added tokens in raw text, not in normalized text: {_some(lost)}")
    if spaces := [token.content for token in added if not token.content.strip("▁")]:
        warn(
            f"llama.cpp decodes added tokens as they are spelt, so these will not give spaces: {_some(spaces)}"
        )


def _warn_of_stages(spec: Json, tok: Tokenizer, model: str) -> None:
    if tok.post_processor is not None and tok.post_processor.trims:
        warn("GGUF does not hold offset trimming")
    for option in ("truncation", "padding"):
        if spec.get(option):
            warn(f"GGUF does not hold the stored {option}")
    decoders = list(stages_of(spec, "decoder"))
    usual = bool(decoders) and {stage["type"] for stage in decoders} <= _DECODERS.get(model, _PIECE_DECODERS)
    if not usual or any(stage.get("cleanup") or stage.get("denormalizer") for stage in decoders):
        warn(
            f"GGUF holds no decoder: its readers decode every {model} vocabulary alike, and clean nothing up"
        )


def _some(tokens: list[str]) -> str:
    return ", ".join(map(repr, tokens[:4])) + (f" and {len(tokens) - 4} more" if len(tokens) > 4 else "")
