"""From a spec to the keys of a GGUF file. What it cannot hold is an error, or a warning if it is small."""

import base64
import math
from array import array

from tokfw import Tokenizer
from tokfw_plugins.spm_gguf._gguf.container import write_metadata
from tokfw_plugins.spm_gguf._gguf.keys import GGML
from tokfw_plugins.spm_gguf._gguf.losses import warn_of_added_tokens, warn_of_stages
from tokfw_plugins.spm_gguf._gguf.roles import chat_template_keys, role_keys
from tokfw_plugins.spm_gguf._gguf.stages import bert_keys, cannot_hold, pre_name, spaces_of
from tokfw_plugins.spm_gguf._gguf.token_types import (
    BYTE,
    BYTE_TOKENS,
    CONTROL,
    CUT_OUT,
    NORMAL,
    UNKNOWN,
    UNUSED,
    USER_DEFINED,
    added_tokens,
    infill_keys,
)
from tokfw_plugins.spm_gguf._merges import scores_of_merges
from tokfw_plugins.spm_gguf._specs import Json, stages_of, warn

# Each gap costs a filler token, and the largest vocabularies in use have 262,144 ids.
_MAX_GAPS = 1 << 20


def write_gguf(spec: Json) -> bytes:
    tok = Tokenizer.from_spec(spec)
    spec = tok.to_spec()  # with every default filled in
    tokens, types = _tokens_and_types(spec, tok)
    keys = {"tokens": tokens, "token_type": types, "pre": "default", **_model_keys(spec, tok, tokens, types)}
    keys |= role_keys(tok, keys) | infill_keys(keys["tokens"], types)
    metadata = {
        # llama.cpp wants an architecture even of a file that has no weights.
        "general.architecture": keys["model"] if keys["model"] in ("bert", "t5") else "llama",
        **{GGML + key: value for key, value in keys.items()},
        **chat_template_keys(tok),
    }
    metadata |= _name_key(tok, tokens, types)
    warn_of_added_tokens(tok, metadata)
    warn_of_stages(spec, tok, keys["model"])
    return write_metadata(metadata)


def _tokens_and_types(spec: Json, tok: Tokenizer) -> tuple[list[str], list[int]]:
    model, vocab = spec["model"], tok.get_vocab()
    if len(vocab) < tok.vocab_size or "" in vocab or not vocab:
        raise cannot_hold("a vocabulary with no token, with an empty token, or with a token that has two ids")
    size = max(vocab.values()) + 1
    if size - len(vocab) > _MAX_GAPS:
        raise cannot_hold(f"the id {size - 1} in a vocabulary of {len(vocab)} tokens")
    tokens, types = [f"[PAD{id_}]" for id_ in range(size)], [UNUSED] * size
    byte_tokens = BYTE_TOKENS if model.get("byte_fallback") else ()
    for token, id_ in vocab.items():
        tokens[id_], types[id_] = token, BYTE if token in byte_tokens else NORMAL
    if len(set(tokens)) < size:
        raise cannot_hold("a vocabulary with gaps, in which a token has the name of a gap's filler")
    for key, kind in (("unmatched", UNUSED), ("unused", UNUSED), ("whole", USER_DEFINED)):
        for id_ in model.get(key, ()):
            types[id_] = kind if types[id_] == NORMAL else types[id_]
    for added in tok.added_tokens:
        types[vocab[added.content]] = CONTROL if added.special else USER_DEFINED
    unknown = None if model["type"] == "WordPiece" else _unknown_id(model)
    if unknown is not None and types[unknown] != BYTE:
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


def _name_key(tok: Tokenizer, tokens: list[str], types: list[int]) -> dict[str, str]:
    """Only by the model's name does llama.cpp know that Phi-3's tokens swallow the spaces after them."""
    name = {"general.name": "phi-3"}
    swallowing = {token["content"] for token in added_tokens(tokens, types, name) if token["rstrip"]}
    is_phi3 = swallowing == {token.content for token in tok.added_tokens if token.rstrip}
    return name if is_phi3 and "</s>" in swallowing and {"<unk>", "<s>", "<|endoftext|>"} <= {*tokens} else {}
