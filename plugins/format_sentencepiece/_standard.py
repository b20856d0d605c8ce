"""The nearest that tokenizer.json's own components come to sentencepiece's ways."""

import re
import warnings
from collections.abc import Callable
from typing import Any

from tokfw import TokfwWarning

Json = dict[str, Any]

_NORMALIZER_DEFAULTS = {
    "precompiled_charsmap": "",
    "spared": (),
    "add_dummy_prefix": True,
    "remove_extra_whitespaces": True,
    "escape_whitespaces": True,
    "treat_whitespace_as_suffix": False,
}
_DECODER_DEFAULTS = {"strip": "once", "byte_fallback": True, "surfaces": {}, "denormalizer": ""}


def standardize(spec: Json) -> Json:
    return {
        **spec,
        "model": _standard_unigram(spec) if spec["model"]["type"] == "Unigram" else spec["model"],
        "normalizer": _swap(spec.get("normalizer"), "SentencePieceNormalizer", standard_normalizer),
        "decoder": _swap(spec.get("decoder"), "SentencePieceDecoder", _standard_decoder),
    }


def _standard_unigram(spec: Json) -> Json:
    model = dict(spec["model"])
    if model.pop("float32", False):
        _warn(
            "tokenizer.json sums scores in float64, not in float32, which can decide a near tie the other way"
        )
    added = {token["content"] for token in spec.get("added_tokens", ())}
    pieces = (model["vocab"][id_][0] for id_ in model.pop("unmatched", ()))
    if loose := [piece for piece in pieces if piece not in added]:
        _warn(f"in tokenizer.json every Unigram piece matches text that spells it, even {loose[-1]!r}")
    return model


def _swap(stage: Json | None, type_name: str, standard: Callable[[Json], Json | None]) -> Json | None:
    if stage and stage["type"] == "Sequence":
        key = "normalizers" if "normalizers" in stage else "decoders"
        return {**stage, key: [new for member in stage[key] if (new := _swap(member, type_name, standard))]}
    return standard(stage) if stage and stage["type"] == type_name else stage


def standard_normalizer(given: Json) -> Json | None:
    options: Json = _NORMALIZER_DEFAULTS | given
    space = "▁" if options["escape_whitespaces"] else " "
    prefix = options["add_dummy_prefix"] and not options["treat_whitespace_as_suffix"]
    steps = []
    if options["precompiled_charsmap"]:
        _warn("the charsmap becomes Precompiled, which treats combining marks and CR LF in its own way")
        steps += [{"type": "Precompiled", "precompiled_charsmap": options["precompiled_charsmap"]}]
    if options["remove_extra_whitespaces"]:
        steps += [_replace("Regex", r"\A +|(?<= ) +", "")]
    if prefix:  # alone, as in Llama's tokenizer.json; else taking no room, as in SentencePieceNormalizer
        steps += [_replace("Regex", r"\A", space) if steps else {"type": "Prepend", "prepend": space}]
    if options["escape_whitespaces"]:
        steps += [_replace("String", " ", "▁")]
    if options["remove_extra_whitespaces"]:
        steps += [_replace("Regex", rf"(?<!{space}){space}+\z", "")]
    if options["add_dummy_prefix"] and not prefix:
        steps += [_replace("Regex", r"\z", space)]
    return {"type": "Sequence", "normalizers": steps} if len(steps) > 1 else next(iter(steps), None)


def _standard_decoder(given: Json) -> Json:
    options: Json = _DECODER_DEFAULTS | given
    if options["denormalizer"]:
        _warn("the denormalizer is lost, so decoded text stays in its normalized form")
    if kept := [token for token, text in options["surfaces"].items() if "▁" in text]:
        _warn(f"the ▁ in tokens such as {kept[0]!r} will decode to a space")
    tokens_of: dict[str, list[str]] = {}
    for token, text in options["surfaces"].items():
        if text != token:
            tokens_of.setdefault(text, []).append(re.escape(token))
    steps = [_replace("Regex", rf"\A(?:{'|'.join(tokens)})\z", text) for text, tokens in tokens_of.items()]
    steps += [_replace("String", "▁", " ")]
    steps += [{"type": "ByteFallback"}] if options["byte_fallback"] else []
    steps += [{"type": "Fuse"}]
    if options["strip"] != "never":
        steps += [{"type": "Strip", "content": " ", "start": 1, "stop": 0}]
    return {"type": "Sequence", "decoders": steps}


def _replace(kind: str, pattern: str, content: str) -> Json:
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


def _warn(message: str) -> None:
    warnings.warn(message, TokfwWarning, stacklevel=3)
