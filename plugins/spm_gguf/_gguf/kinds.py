"""The stages of each kind of vocabulary that the key `tokenizer.ggml.model` can name."""

import base64
import re

from tokfw import InputError, LoadError, specs
from tokfw.specs import Spec, regex, replace, sequence, warn
from tokfw.text import BYTE_ALPHABET, to_alphabet
from tokfw_plugins.spm_gguf._gguf import split_patterns
from tokfw_plugins.spm_gguf._gguf.keys import GGML, Keys
from tokfw_plugins.spm_gguf._gguf.split_patterns import PRES, Pre
from tokfw_plugins.spm_gguf._gguf.token_types import BYTE_TOKENS, CUT_OUT, NORMAL, UNUSED, USER_DEFINED
from tokfw_plugins.spm_gguf._specs import MARK_SPACES, PREFIX, T5_ONE_SPACE_A_WORD, T5_PREFIX

_FILLER = r"\[PAD[0-9]+\]"
_RWKV_ESCAPES = {b"t": b"\t", b"n": b"\n", b"r": b"\r"}
NO_WORD_LIMIT = (1 << 31) - 1


def stages_of(keys: Keys, algorithm: str = "auto") -> Spec:
    """The model and the stages around it."""
    if algorithm not in ("auto", "merge", "unigram"):
        raise InputError(f'algorithm must be "auto", "merge" or "unigram", not {algorithm!r:.60}')
    if keys.model == "llama":
        return _llama(keys, algorithm)
    if algorithm != "auto":
        raise InputError(f"algorithm is for GGUF's llama vocabularies, but this one is {keys.model}")
    return {"bert": _bert, "t5": _t5, "rwkv": _rwkv}.get(keys.model, _list_of_merges)(keys)


def _llama(keys: Keys, algorithm: str) -> Spec:
    if algorithm == "auto" and not all(map(float.is_integer, keys.scores)):
        algorithm = "unigram"
        warn(
            "this llama vocabulary has a Unigram model's scores, so tokfw runs Unigram, where llama.cpp "
            'would merge. algorithm="merge" gives llama.cpp\'s ids, and "unigram" stops this warning.'
        )
    model: Spec = {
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


def _list_of_merges(keys: Keys) -> Spec:
    """The kinds gpt2, gemma4 and whitespace, which differ mainly in what `pre` names."""
    if keys.pre not in PRES:
        raise LoadError(f"{GGML}pre {keys.pre!r:.60} is unknown. The known ones: {', '.join(sorted(PRES))}.")
    pre = PRES[keys.pre]
    scheme = keys.get("metaspace.prepend_scheme", "never")
    if scheme != "never" and not (scheme == "first" and MARK_SPACES in pre.normalizers):
        raise LoadError(f"{GGML}metaspace.prepend_scheme cannot be {scheme!r:.60} where pre is {keys.pre}")
    stages = (
        _over_bytes(keys, pre) if pre.symbols == "bytes" else _over_characters(keys, pre, scheme == "first")
    )
    normalizers = list(pre.normalizers)
    if keys.model == "whitespace":
        normalizers += [{"type": "Lowercase"}] * keys.get("normalizer.lowercase", keys.pre != "whitespace")
        others = [] if keys.pre == "whitespace" else specs.steps(stages, "pre_tokenizer")
        stages["pre_tokenizer"] = sequence("pre_tokenizer", [{"type": "WhitespaceSplit"}, *others])
    add_bos = keys.get("add_bos_token", pre.add_bos) or keys.pre in split_patterns.ALWAYS_ADD_BOS
    return stages | {
        "normalizer": sequence("normalizer", normalizers),
        "post_processor": _template(keys, add_bos, keys.get("add_eos_token", False), pre.add_sep),
    }


def _over_bytes(keys: Keys, pre: Pre) -> Spec:
    return {
        "pre_tokenizer": sequence("pre_tokenizer", split_patterns.byte_level_steps(pre)),
        "model": _merge_list(keys) | {"ignore_merges": pre.ignore_merges},
        "decoder": _byte_decoder(keys),
    }


def _byte_decoder(keys: Keys) -> Spec | None:
    """Unused tokens give nothing."""
    unused = [token for token, kind in zip(keys.tokens, keys.types, strict=True) if kind == UNUSED]
    # One short pattern for the converter's hundreds of fillers is several times as fast as a list of them.
    are_fillers = bool(unused) and unused == list(filter(re.compile(_FILLER).fullmatch, keys.tokens))
    pattern = _FILLER if are_fillers else "|".join(map(re.escape, unused))
    silence = replace(regex(rf"\A(?:{pattern})\z"), "") if unused else None
    return sequence("decoder", [silence, specs.byte_level(add_prefix_space=True)])


def _over_characters(keys: Keys, pre: Pre, prefix: bool) -> Spec:
    patterns = pre.patterns
    if patterns == (split_patterns.LINE_ENDS,) and not any("\n" in t and t.strip("\n") for t in keys.tokens):
        patterns = ()  # a cut at line ends matters only if a token reaches across one
    mark = specs.metaspace("first", split=False) if prefix else None
    fallback: Spec = {"byte_fallback": True}
    if keys.pre == "soprano":
        fallback = {"unk_token": keys.tokens[keys.needed_id("unknown")]}
    decoder = _piece_decoder(keys, prefix) if MARK_SPACES in pre.normalizers else {"type": "Fuse"}
    return {
        "pre_tokenizer": sequence("pre_tokenizer", [mark, *split_patterns.splits(patterns)]),
        "model": _merge_list(keys) | fallback,
        # The kind whitespace drops the spaces, so its tokens are joined by new ones, as with no decoder.
        "decoder": None if keys.pre == "whitespace" else decoder,
    }


def _merge_list(keys: Keys) -> Spec:
    vocab = {token: id_ for id_, token in enumerate(keys.tokens)}
    if keys.pre == "kimi-k2" and GGML + "merges" not in keys.metadata:  # its ids are tiktoken's ranks
        ranks = {token: id_ for token, id_ in vocab.items() if keys.types[id_] == NORMAL}
        return {"type": "BPE", "vocab": vocab, "merges": specs.merges_of_ranks(ranks)}
    # The halves are the vocabulary's own strings: copies of them would take 70 MB in Gemma's.
    merges, shared = [], dict(zip(keys.tokens, keys.tokens, strict=True)).get
    for merge in dict.fromkeys(keys.strings("merges")):  # a repeated pair keeps its first rank
        cut = merge.find(" ", 1)
        if cut < 0:
            raise LoadError(f"{GGML}merges holds {merge!r:.60}, which is not two tokens with a space between")
        left, right = merge[:cut], merge[cut + 1 :]
        merges.append((shared(left, left), shared(right, right)))
    return {"type": "BPE", "vocab": vocab, "merges": merges}


def _rwkv(keys: Keys) -> Spec:
    """The longest match over bytes. That is WordPiece with no prefix, on a text that is one word."""
    keys.tokens = [
        token if kind in CUT_OUT else to_alphabet(_unescaped(token))
        for token, kind in zip(keys.tokens, keys.types, strict=True)
    ]
    vocab = _distinct(keys.tokens)
    if not vocab.keys() >= {*BYTE_ALPHABET}:
        raise LoadError("an rwkv vocabulary needs a token for each of the 256 bytes")
    return {
        "pre_tokenizer": specs.byte_level(trim_offsets=False, use_regex=False),
        "model": {
            "type": "WordPiece",
            "vocab": vocab,
            "unk_token": keys.tokens[0],  # it is never needed, as every byte is a token
            "continuing_subword_prefix": "",
            "max_input_chars_per_word": NO_WORD_LIMIT,
        },
        "decoder": _byte_decoder(keys),
    }


def _unescaped(token: str) -> bytes:
    """RWKV's tokens are spelt as in Python's literals of bytes."""

    def byte(escape: re.Match[bytes]) -> bytes:
        return bytes([int(escape[1], 16)]) if escape[1] else _RWKV_ESCAPES.get(escape[2], escape[2])

    return re.sub(rb"(?s)\\(?:x([0-9a-f]{2})|(.))", byte, token.encode())


def _distinct(tokens: list[str]) -> dict[str, int]:
    """The vocabulary of tokens that were spelt anew."""
    vocab = {token: id_ for id_, token in enumerate(tokens)}
    if len(vocab) < len(tokens):
        twice = next(token for id_, token in enumerate(tokens) if vocab[token] != id_)
        raise LoadError(f"{GGML}tokens has two spellings of the token {twice!r:.60}")
    return vocab


def _t5(keys: Keys) -> Spec:
    prefix = keys.get("add_space_prefix", False)
    spaces = T5_ONE_SPACE_A_WORD if keys.get("remove_extra_whitespaces", False) else [T5_PREFIX] * prefix
    nfc = {"type": "NFC"} if keys.get("normalizer.nfc", False) else None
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
            "unk_id": keys.needed_id("unknown"),
            "unmatched": [id_ for id_, matched in enumerate(matches) if not matched],
        },
        "normalizer": sequence("normalizer", [nfc, *_charsmap(keys), *spaces, MARK_SPACES]),
        "post_processor": _template(keys, keys.get("add_bos_token", False), keys.get("add_eos_token", True)),
        "decoder": _piece_decoder(keys, prefix),
    }


def _charsmap(keys: Keys) -> list[Spec]:
    charsmap = keys.get("precompiled_charsmap", b"")
    off = dict.fromkeys(("add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces"), False)
    normalizer = {
        "type": "SentencePieceNormalizer",
        "precompiled_charsmap": base64.b64encode(charsmap).decode(),
    }
    return [normalizer | off] if charsmap else []


def _bert(keys: Keys) -> Spec:
    for id_, token in enumerate(keys.tokens):
        if token.startswith("▁") and keys.types[id_] == USER_DEFINED:
            keys.types[id_] = NORMAL  # with the converter's mark in front, it is found only as a word's start
    keys.tokens = list(map(_word_piece, keys.tokens, keys.types))
    vocab = _distinct(keys.tokens)
    cls, sep, unknown = (keys.needed_id(role) for role in ("bos", "seperator", "unknown"))
    keys.ids.setdefault("cls", cls)
    if "[MASK]" in vocab:
        keys.ids.setdefault("mask", vocab["[MASK]"])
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


def _piece_decoder(keys: Keys, prefix: bool) -> Spec | None:
    """Tokens that are cut out give their stored text, and unused ones nothing."""
    surfaces = {}
    for token, kind in zip(keys.tokens, keys.types, strict=True):
        # A run of marks is what the model makes of a run of spaces, as in Gemma.
        if kind == UNUSED or (kind in CUT_OUT and "▁" in token and token.strip("▁")):
            surfaces[token] = "" if kind == UNUSED else token
    stages = [replace("▁", " "), {"type": "ByteFallback"}]
    if surfaces:
        stages = [{"type": "SentencePieceDecoder", "strip": "never", "surfaces": surfaces}]
    strip = [{"type": "Strip", "content": " ", "start": 1, "stop": 0}] if prefix else []
    return sequence("decoder", [*stages, {"type": "Fuse"}, *strip])


def _template(keys: Keys, add_bos: bool, add_eos: bool, add_sep: bool = False) -> Spec | None:
    """A pair is two framed sequences, or with a separator, as llama.cpp's reranker has it."""
    bos = [keys.needed_id("bos")] if add_bos else []
    eos = [keys.needed_id("eos")] if add_eos else []
    sep = [keys.ids["seperator"]] if keys.get("add_sep_token", add_sep) and "seperator" in keys.ids else []

    def framed(before: list[int], text: int, type_id: int) -> list[tuple[str | int, int]]:
        parts: list[str | int] = [*(keys.tokens[i] for i in before), text, *(keys.tokens[i] for i in eos)]
        return [(part, type_id) for part in parts]

    used = {keys.tokens[id_]: id_ for id_ in bos + eos + sep}
    first, second = framed(bos, 0, 0), framed(sep, 1, 0) if sep else framed(bos, 1, 1)
    return specs.template(first, first + second, used) if used else None
