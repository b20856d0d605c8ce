"""The keys for role tokens and stop tokens, for the tokens that frame a text, and for chat templates."""

import re
from collections.abc import Sequence

from tokfw import PostProcessor, Slot, Special, Tokenizer
from tokfw.specs import Spec, warn
from tokfw_plugins.spm_gguf._gguf.keys import CHAT_TEMPLATE, GGML, key_name
from tokfw_plugins.spm_gguf._gguf.stages import cannot_hold
from tokfw_plugins.spm_gguf._gguf.token_types import ends_by_name, overridden


def role_keys(tok: Tokenizer, keys: Spec) -> Spec:
    """The role ids, and the template, which can only put one token before a text and one after it."""
    processor, is_bert = tok.post_processor or PostProcessor(), keys["model"] == "bert"
    before, after = _ends(processor.template(pair=False))
    if is_bert and not (before and after):
        raise cannot_hold("a WordPiece model whose template does not put a token on each side of the text")
    ids = _role_ids(tok)
    needed = {"bos": before, "seperator" if is_bert else "eos": after}
    needed["unknown"] = [keys["unknown_token_id"]] if "unknown_token_id" in keys else []
    for name, (id_,) in ((name, found) for name, found in needed.items() if found):
        if ids.get(name, id_) != id_:
            warn(f"GGUF's {name} token must be the one that encoding adds, {tok.id_to_token(id_)!r}")
        ids[name] = id_
    if add_sep := _separates_pairs(processor.template(pair=True), before, after, is_bert):
        ids["seperator"] = after[0]
    flags = {"add_bos_token": bool(before), "add_eos_token": bool(after) and not is_bert}
    return {f"{name}_token_id": id_ for name, id_ in ids.items()} | flags | {"add_sep_token": add_sep}


def _role_ids(tok: Tokenizer) -> dict[str, int]:
    """The id of each role, by its name in GGUF."""
    # A role that the tokenizer leaves open takes the id of config.json, or readers would use their default.
    roles = {**tok.metadata.get("model_roles", {}), **tok.named_tokens}
    ids = {}
    for role, token in roles.items():
        if not re.fullmatch(r"\w+_token", role, re.ASCII):
            warn(f"GGUF has no key for the role {role!r:.60}")
        elif (id_ := tok.token_to_id(token)) is not None:
            ids[key_name(role)] = id_
    return ids | ({} if tok.pad_token_id is None else {"padding": tok.pad_token_id})


def stop_keys(tok: Tokenizer, keys: Spec) -> Spec:
    """Ollama and tokfw read the list `eos_token_ids`. llama.cpp knows some names, and has two more keys."""
    if not tok.stop_token_ids:
        return {}
    metadata = {GGML + key: value for key, value in keys.items()}
    tokens, types = keys["tokens"], overridden(keys["tokens"], keys["token_type"], metadata)
    slots = ("eot_token_id", "eom_token_id")
    known = {*ends_by_name(tokens, types, metadata), *(keys.get(key) for key in ("eos_token_id", *slots))}
    unknown = [id_ for id_ in tok.stop_token_ids if id_ not in known]
    named = dict(zip((key for key in slots if key not in keys), unknown, strict=False))
    if lost := [tokens[id_] for id_ in unknown[len(named) :]]:
        warn(f"llama.cpp has keys for only three stop tokens, so it will not stop at {lost!r:.200}")
    return named | {"eos_token_ids": list(tok.stop_token_ids)}


def _ends(single: Sequence[Special | Slot]) -> tuple[list[int], list[int]]:
    """The ids in front of a text, and those behind it."""
    at = next((i for i, part in enumerate(single) if isinstance(part, Slot)), 0)
    before, after = (
        [part.id for part in parts if isinstance(part, Special)] for parts in (single[:at], single[at + 1 :])
    )
    if len(before) > 1 or len(after) > 1 or len(before + after) != len(single) - 1:
        raise cannot_hold("a template that does more than put one token before the text and one after it")
    return before, after


def _separates_pairs(
    pair: Sequence[Special | Slot], before: list[int], after: list[int], is_bert: bool
) -> bool:
    """Whether a pair is laid out with a separator: as BERT's, or as RoBERTa's, which has its end twice."""
    layout = ["AB"[part.sequence] if isinstance(part, Slot) else part.id for part in pair]
    first = [*before, "A", *after]
    add_sep = is_bert or (bool(after) and layout == [*first, *after, "B", *after])
    second = [*([] if is_bert else after if add_sep else before), "B", *after]
    type_ids = [0] * len(first) + [int(is_bert or not add_sep)] * len(second)
    if layout != first + second or [part.type_id for part in pair] != type_ids:
        warn("GGUF holds no template for pairs, so a pair will get other special tokens or type ids")
    return add_sep


def chat_template_keys(tok: Tokenizer) -> Spec:
    if tok.chat_template is None or isinstance(tok.chat_template, str):
        return {} if tok.chat_template is None else {CHAT_TEMPLATE: tok.chat_template}
    named = [name for name in tok.chat_template if name != "default"]
    keys = {
        CHAT_TEMPLATE + ("" if name == "default" else f".{name}"): text
        for name, text in tok.chat_template.items()
    }
    return keys | ({"tokenizer.chat_templates": named} if named else {})
