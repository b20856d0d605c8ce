"""Warnings of what a GGUF file leaves out, whatever its model is."""

from tokfw import Tokenizer
from tokfw.specs import Spec, steps, warn
from tokfw_plugins.spm_gguf._gguf.keys import GGML
from tokfw_plugins.spm_gguf._gguf.token_types import CUT_OUT, added_tokens, overridden

_PIECE_DECODERS = {"Replace", "ByteFallback", "Fuse", "Strip", "Metaspace", "SentencePieceDecoder"}
_DECODERS = {"gpt2": {"ByteLevel", "Replace"}, "rwkv": {"ByteLevel", "Replace"}, "bert": {"WordPiece"}}


def warn_of_added_tokens(tok: Tokenizer, metadata: Spec) -> None:
    tokens, types = metadata[GGML + "tokens"], metadata[GGML + "token_type"]
    read = overridden(tokens, types, metadata)
    if changed := [t for t, old, new in zip(tokens, types, read, strict=True) if old != new]:
        warn(f"llama.cpp goes by the name, and changes whether these are special tokens: {_some(changed)}")
    strips = {t["content"]: (t["lstrip"], t["rstrip"]) for t in added_tokens(tokens, read, metadata)}
    added = tok.added_tokens
    contents = {token.content for token in added}
    if new := [t for t, kind in zip(tokens, types, strict=True) if kind in CUT_OUT and t not in contents]:
        warn(f"llama.cpp cuts these out of a text that spells them, and decodes them as spelt: {_some(new)}")
    if lost := [
        t.content
        for t in added
        if t.single_word or (t.lstrip, t.rstrip) != strips.get(t.content, (False, False))
    ]:
        warn(f"GGUF holds no lstrip, rstrip or single_word, which these added tokens have: {_some(lost)}")
    changes_text = tok.normalizer is not None and metadata[GGML + "model"] != "gpt2"
    if changes_text and (lost := [token.content for token in added if token.normalized]):
        warn(f"llama.cpp looks for added tokens in raw text, not in normalized text: {_some(lost)}")
    if spaces := [token.content for token in added if not token.content.strip("▁")]:
        warn(f"llama.cpp decodes added tokens as spelt, so these will not give spaces: {_some(spaces)}")


def warn_of_stages(spec: Spec, tok: Tokenizer, model: str, has_usual_decoder: bool) -> None:
    if tok.post_processor is not None and tok.post_processor.trims:
        warn("GGUF does not hold offset trimming")
    if not tok.model.cacheable:
        warn("GGUF does not hold the setting for sampling, so the copy will not sample")
    if tok.split_special_tokens:
        warn("GGUF does not hold split_special_tokens, so special tokens that are typed in a text will match")
    for option in ("truncation", "padding"):
        if spec.get(option):
            warn(f"GGUF does not hold the stored {option}")
    if has_usual_decoder:
        return
    decoders = steps(spec, "decoder")
    usual = bool(decoders) and {stage["type"] for stage in decoders} <= _DECODERS.get(model, _PIECE_DECODERS)
    if not usual or any(stage.get("cleanup") or stage.get("denormalizer") for stage in decoders):
        warn(
            f"GGUF holds no decoder: its readers decode every {model} vocabulary alike, and clean nothing up"
        )


def _some(tokens: list[str]) -> str:
    return ", ".join(map(repr, tokens[:4])) + (f" and {len(tokens) - 4} more" if len(tokens) > 4 else "")
