"""The nearest that tokenizer.json's own components come to sentencepiece's ways."""

import re
from collections.abc import Callable

from tokfw import specs
from tokfw.specs import Spec

_NORMALIZER_DEFAULTS = {
    "precompiled_charsmap": "",
    "spared": (),
    "add_dummy_prefix": True,
    "remove_extra_whitespaces": True,
    "escape_whitespaces": True,
    "treat_whitespace_as_suffix": False,
}
_DECODER_DEFAULTS = {"strip": "once", "byte_fallback": True, "surfaces": {}, "denormalizer": ""}


def standardize(spec: Spec) -> Spec:
    return {
        **spec,
        "model": _standard_unigram(spec) if spec["model"]["type"] == "Unigram" else spec["model"],
        "normalizer": _swap(spec.get("normalizer"), "SentencePieceNormalizer", standard_normalizer),
        "decoder": _swap(spec.get("decoder"), "SentencePieceDecoder", _standard_decoder),
    }


def _standard_unigram(spec: Spec) -> Spec:
    model = dict(spec["model"])
    if model.pop("alpha", None) is not None:
        specs.warn("tokenizer.json does not hold Unigram's alpha, so the copy will not sample")
    if model.pop("float32", False):
        specs.warn(
            "tokenizer.json sums scores in float64, not in float32, which can decide a near tie the other way"
        )
    added = {token["content"] for token in spec.get("added_tokens", ())}
    pieces = (model["vocab"][id_][0] for id_ in model.pop("unmatched", ()))
    if loose := [piece for piece in pieces if piece not in added]:
        specs.warn(f"in tokenizer.json every Unigram piece matches text that spells it, even {loose[-1]!r}")
    return model


def _swap(stage: Spec | None, type_name: str, standard: Callable[[Spec], Spec | None]) -> Spec | None:
    if stage and stage["type"] == "Sequence":
        key = "normalizers" if "normalizers" in stage else "decoders"
        return {**stage, key: [new for member in stage[key] if (new := _swap(member, type_name, standard))]}
    return standard(stage) if stage and stage["type"] == type_name else stage


def standard_normalizer(given: Spec) -> Spec | None:
    options: Spec = _NORMALIZER_DEFAULTS | given
    space = "▁" if options["escape_whitespaces"] else " "
    prefix = options["add_dummy_prefix"] and not options["treat_whitespace_as_suffix"]
    steps = []
    if options["precompiled_charsmap"]:
        specs.warn("the charsmap becomes Precompiled, which treats combining marks and CR LF in its own way")
        steps += [{"type": "Precompiled", "precompiled_charsmap": options["precompiled_charsmap"]}]
    if options["remove_extra_whitespaces"]:
        steps += [specs.replace(specs.regex(r"\A +|(?<= ) +"), "")]
    if prefix:  # alone, as in Llama's tokenizer.json; else taking no room, as in SentencePieceNormalizer
        steps += [
            specs.replace(specs.regex(r"\A"), space) if steps else {"type": "Prepend", "prepend": space}
        ]
    if options["escape_whitespaces"]:
        steps += [specs.replace(" ", "▁")]
    if options["remove_extra_whitespaces"]:
        steps += [specs.replace(specs.regex(rf"(?<!{space}){space}+\z"), "")]
    if options["add_dummy_prefix"] and not prefix:
        steps += [specs.replace(specs.regex(r"\z"), space)]
    return specs.sequence("normalizer", steps)


def _standard_decoder(given: Spec) -> Spec:
    options: Spec = _DECODER_DEFAULTS | given
    if options["denormalizer"]:
        specs.warn("the denormalizer is lost, so decoded text stays in its normalized form")
    if kept := [token for token, text in options["surfaces"].items() if "▁" in text]:
        specs.warn(f"the ▁ in tokens such as {kept[0]!r} will decode to a space")
    tokens_of: dict[str, list[str]] = {}
    for token, text in options["surfaces"].items():
        if text != token:
            tokens_of.setdefault(text, []).append(re.escape(token))
    steps = [
        specs.replace(specs.regex(rf"\A(?:{'|'.join(tokens)})\z"), text) for text, tokens in tokens_of.items()
    ]
    steps += [specs.replace("▁", " ")]
    steps += [{"type": "ByteFallback"}] if options["byte_fallback"] else []
    steps += [{"type": "Fuse"}]
    if options["strip"] != "never":
        steps += [{"type": "Strip", "content": " ", "start": 1, "stop": 0}]
    return {"type": "Sequence", "decoders": steps}
