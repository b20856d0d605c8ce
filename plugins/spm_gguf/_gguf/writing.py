"""From a spec to the keys of a GGUF file. What it cannot hold is an error, or a warning if it is small."""

import base64
import math
from array import array

from tokfw import LoadError, Tokenizer
from tokfw.specs import Spec, byte_level, sequence, steps, warn
from tokfw.text import from_alphabet
from tokfw_plugins.spm_gguf._gguf import source
from tokfw_plugins.spm_gguf._gguf.container import write_metadata
from tokfw_plugins.spm_gguf._gguf.keys import GGML, Keys
from tokfw_plugins.spm_gguf._gguf.kinds import NO_WORD_LIMIT, stages_of
from tokfw_plugins.spm_gguf._gguf.losses import warn_of_added_tokens, warn_of_stages
from tokfw_plugins.spm_gguf._gguf.roles import chat_template_keys, role_keys, stop_keys
from tokfw_plugins.spm_gguf._gguf.split_patterns import ALWAYS_ADD_BOS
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

# Each gap costs a filler token, and the largest vocabularies in use have 262,144 ids.
_MAX_GAPS = 1 << 20


def write_gguf(spec: Spec) -> bytes:
    tok = Tokenizer.from_spec(spec)
    spec = tok.to_spec()  # with every default filled in
    tokens, types = _tokens_and_types(spec, tok)
    keys: Spec = {"tokens": tokens, "token_type": types, "pre": "default"}
    own_keys = _keys_as_in_source(spec, tok, keys)
    keys |= own_keys or _model_keys(spec, tok, tokens, types)
    keys |= role_keys(tok, keys)
    keys = source.other_keys(tok, len(tokens)) | infill_keys(keys["tokens"], types) | keys
    keys |= stop_keys(tok, keys)
    metadata = {
        # llama.cpp wants an architecture even of a file that has no weights.
        "general.architecture": keys["model"] if keys["model"] in ("bert", "t5") else "llama",
        **{GGML + key: value for key, value in keys.items()},
        **chat_template_keys(tok),
    }
    metadata |= _name_keys(tok, tokens, types, metadata)
    warn_of_added_tokens(tok, metadata)
    warn_of_stages(spec, tok, keys["model"], has_usual_decoder=bool(own_keys))
    return write_metadata(metadata)


def _keys_as_in_source(spec: Spec, tok: Tokenizer, columns: Spec) -> Spec | None:
    """The kind and the `pre` of the file that a list of merges came from, if they still describe it."""
    kind, model = source.kind_keys(tok), spec["model"]
    if model["type"] != "BPE" or kind.get("model") not in ("gpt2", "gemma4", "whitespace"):
        return None
    if (unknown := _unknown_id(model)) is not None:
        kind["unknown_token_id"] = unknown
    trial = {GGML + key: value for key, value in (columns | kind | {"merges": [], "bos_token_id": 0}).items()}
    try:
        stages = stages_of(keys := Keys(trial))
    except LoadError:
        return None
    options = {key: value for key, value in model.items() if value and key not in ("vocab", "merges")}
    is_same = options == {key: value for key, value in stages["model"].items() if value and key != "vocab"}
    is_same &= all(
        steps(spec, slot) == steps(stages, slot) for slot in ("normalizer", "pre_tokenizer", "decoder")
    )
    gains_bos = keys.pre in ALWAYS_ADD_BOS and not tok.encode("", truncation=None, padding=None).ids
    return kind | {"merges": _merges(model)} if is_same and not gains_bos else None


def _tokens_and_types(spec: Spec, tok: Tokenizer) -> tuple[list[str], list[int]]:
    model, vocab = spec["model"], tok.get_vocab()
    if len(vocab) < tok.vocab_size or "" in vocab or not vocab:
        raise cannot_hold("a vocabulary with no token, with an empty token, or with a token that has two ids")
    size = max(vocab.values()) + 1
    if size - len(vocab) > _MAX_GAPS:
        raise cannot_hold(f"the id {size - 1} in a vocabulary of {len(vocab)} tokens")
    size = _filled_size(size, tok.metadata.get("vocab_size"))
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


def _filled_size(size: int, rows: object) -> int:
    """llama.cpp wants a token for each row of the model's embeddings, whose number config.json gives."""
    if type(rows) is not int or rows == size:
        return size
    if size < rows <= min(2 * size, size + _MAX_GAPS):
        return rows
    warn(
        f"the file has {size} tokens, but config.json has the vocab_size {rows}. llama.cpp needs them equal."
    )
    return size


def _unknown_id(model: Spec) -> int | None:
    id_: int | None = model["vocab"].get(model["unk_token"]) if "unk_token" in model else model.get("unk_id")
    return id_


def _model_keys(spec: Spec, tok: Tokenizer, tokens: list[str], types: list[int]) -> Spec:
    model = spec["model"]
    if model["type"] not in ("BPE", "MergeByScore", "Unigram", "WordPiece"):
        raise cannot_hold(f"a {model['type']} model")
    unknown = {} if (id_ := _unknown_id(model)) is None else {"unknown_token_id": id_}
    if model["type"] == "WordPiece" and not model["continuing_subword_prefix"]:
        return _rwkv(spec, tokens, types)
    if model["type"] == "WordPiece":
        return _bert(spec, tokens, types) | unknown
    if model["type"] == "BPE":
        for option in ("dropout", "continuing_subword_prefix", "end_of_word_suffix"):
            if model[option]:
                raise cannot_hold(f"a BPE model's {option}")
        if any(stage["type"] == "ByteLevel" for stage in steps(spec, "pre_tokenizer")):
            return {"model": "gpt2", "pre": pre_name(spec), "merges": _merges(model)} | unknown
    if model["type"] == "Unigram" and not model["byte_fallback"]:
        return _t5(spec, tokens) | unknown
    return _llama(spec, tok, tokens) | unknown


def _merges(model: Spec) -> list[str]:
    # The model never sees a space, so a merge with one never applies. Of a repeated pair the last counts.
    merges = [" ".join(pair) for pair in model["merges"]]
    return [merge for merge in dict.fromkeys(reversed(merges)) if merge.count(" ") == 1][::-1]


def _rwkv(spec: Spec, tokens: list[str], types: list[int]) -> Spec:
    stages = [*steps(spec, "normalizer"), *steps(spec, "pre_tokenizer")]
    is_one_word = [stage | {"trim_offsets": True} for stage in stages] == [byte_level(use_regex=False)]
    if not is_one_word or spec["model"]["max_input_chars_per_word"] < NO_WORD_LIMIT or spec["post_processor"]:
        raise cannot_hold("a WordPiece model with no continuing_subword_prefix, unless it has RWKV's stages")

    def spelt(token: str, kind: int) -> str:
        data = None if kind in CUT_OUT else from_alphabet(token)
        return token if data is None else repr(data)[2:-1]

    return {"model": "rwkv", "tokens": list(map(spelt, tokens, types))}


def _bert(spec: Spec, tokens: list[str], types: list[int]) -> Spec:
    prefix = spec["model"]["continuing_subword_prefix"]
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


def _t5(spec: Spec, tokens: list[str]) -> Spec:
    if spec["model"]["unk_id"] is None:
        raise cannot_hold("a Unigram model with no unk_id")
    normalizers = steps(spec, "normalizer")
    has_nfc = normalizers[:1] == [{"type": "NFC"}]
    spaces = spaces_of(spec | {"normalizer": sequence("normalizer", normalizers[has_nfc:])})
    return {
        "model": "t5",
        **({"normalizer.nfc": True} if has_nfc else {}),
        "scores": _column(_unigram_scores(spec["model"]), tokens),
        "add_space_prefix": spaces.prefix,
        "remove_extra_whitespaces": spaces.squeezed,
        **({"precompiled_charsmap": base64.b64decode(spaces.charsmap)} if spaces.charsmap else {}),
    }


def _llama(spec: Spec, tok: Tokenizer, tokens: list[str]) -> Spec:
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


def _unigram_scores(model: Spec) -> dict[str, float]:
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


def _name_keys(tok: Tokenizer, tokens: list[str], types: list[int], metadata: Spec) -> dict[str, str]:
    """llama.cpp knows only by a model's name or architecture that tokens swallow the spaces beside them."""
    wanted = {(t.content, t.lstrip, t.rstrip) for t in tok.added_tokens if t.lstrip or t.rstrip}
    choices = [source.name_keys(tok), {"general.name": "modern-bert"}]
    if {"<unk>", "<s>", "</s>", "<|endoftext|>"} <= {
        *tokens
    }:  # under this name, llama.cpp fails without them
        choices.append({"general.name": "phi-3"})
    for names in choices:
        read = added_tokens(tokens, types, metadata | names)
        if wanted == {(t["content"], t["lstrip"], t["rstrip"]) for t in read if t["lstrip"] or t["rstrip"]}:
            return names
    return {}
