"""The types of a GGUF vocabulary's tokens, and the rules by which llama.cpp overrides them."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokfw.specs import Spec, added_token

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
CUT_OUT = (UNKNOWN, CONTROL, USER_DEFINED)
"""These hold plain text, and are found in the input before the model runs."""
BYTE_TOKENS = frozenset(f"<0x{byte:02X}>" for byte in range(256))

_ENDS_OF_TEXT = [
    "</s>",
    "<eos>",
    "[EOS]",
    "<EOT>",
    "_<EOT>",
    "[EOT]",
    "[e~[",
    "<end_of_turn>",
    "<end_of_utterance>",
    "<turn|>",
    "<|tool_response>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|im_end|>",
    "<|end|>",
    "<|return|>",
    "<|call|>",
    "<|calls|>",
    "<|flush|>",
    "<｜end▁of▁sentence｜>",
    "<|eot|>",
    "<|ifm|im_end|>",
]
# Each of these shows a vocabulary in which "</s>" is an HTML tag.
_SIGNS_OF_PLAIN_END_TAG = ("<|tool_response>", "<|plamo:eos|>", '<rfl:parameter name="')
# Markers for filling in the middle, by the keys whose absence makes llama.cpp look for them.
_INFILL = {
    "fim_pre prefix": (
        "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> <|code_prefix|> <|prefix|>"
    ),
    "fim_suf suffix": (
        "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> <|code_suffix|> <|suffix|>"
    ),
    "fim_mid middle": (
        "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> <|code_middle|> <|middle|>"
    ),
    "fim_pad": "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    "fim_rep": "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    "fim_sep": "<|file_sep|>",
}
_HARMONY = ("<|start|>", "<|channel|>", "<|message|>", "<|constrain|>")


def _ends_of_text(metadata: Mapping[str, Any]) -> list[str]:
    is_flint = metadata.get("tokenizer.ggml.pre") == "flint"
    return _ENDS_OF_TEXT + (["<|user|>", "<|observation|>"] if is_flint else [])


def ends_by_name(tokens: Sequence[str], types: Sequence[int], metadata: Mapping[str, Any]) -> list[int]:
    """The ids at which llama.cpp stops because of their names. The types are those of `overridden`."""
    names = set(_ends_of_text(metadata))
    return [id_ for id_, kind in enumerate(types) if kind == CONTROL and tokens[id_] in names]


def overridden(tokens: Sequence[str], types: Sequence[int], metadata: Mapping[str, Any]) -> list[int]:
    """The types that llama.cpp goes by: for some well-known tokens, the name decides."""
    by_name = dict.fromkeys(_ends_of_text(metadata), CONTROL)
    for keys, names in _INFILL.items():
        if not any(f"tokenizer.ggml.{key}_token_id" in metadata for key in keys.split()):
            by_name |= dict.fromkeys(names.split(), CONTROL)
    by_name |= dict.fromkeys(_HARMONY, USER_DEFINED)
    present = {*by_name, *_SIGNS_OF_PLAIN_END_TAG}.intersection(tokens)
    if present & {"<|call|>", "<|calls|>"} and present & {"<|return|>", "<|flush|>"}:
        by_name["<|end|>"] = USER_DEFINED  # in gpt-oss it ends a message, not the text
    if present.intersection(_SIGNS_OF_PLAIN_END_TAG):
        by_name["</s>"] = NORMAL
    return [
        kind if kind == UNKNOWN else by_name.get(token, kind)
        for token, kind in zip(tokens, types, strict=True)
    ]


def infill_keys(tokens: Sequence[str], types: Sequence[int]) -> dict[str, int]:
    """Names the markers for filling in the middle, so that llama.cpp leaves their types as they are."""
    ids = {token: id_ for id_, token in enumerate(tokens) if types[id_] != CONTROL}
    return {
        f"{keys.split()[0]}_token_id": ids[name]
        for keys, names in _INFILL.items()
        for name in names.split()
        if name in ids
    }


def added_tokens(tokens: Sequence[str], types: Sequence[int], metadata: Mapping[str, Any]) -> list[Spec]:
    """The tokens that are cut out. No key says which swallow spaces, so the model's name decides."""
    name, architecture, pre = (
        str(metadata.get(key, "")) for key in ("general.name", "general.architecture", "tokenizer.ggml.pre")
    )
    mask = "[MASK]" if "modern-bert" in name.lower() else None
    if pre.startswith("jina-v2-") or pre == "mmbert" or architecture in ("nomic-bert-moe", "jina-bert-v3"):
        mask = "<mask>"
    is_phi3 = "phi-3" in name.lower() or "phi3" in name.lower()
    return [
        added_token(
            token,
            id_,
            special=kind != USER_DEFINED,
            lstrip=token == mask,
            rstrip=is_phi3 and token not in ("<unk>", "<s>", "<|endoftext|>"),
        )
        for id_, (token, kind) in enumerate(zip(tokens, types, strict=True))
        if kind in CUT_OUT
    ]
