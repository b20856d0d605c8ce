"""The settings of a tokenizer in transformers: those read off a tokfw tokenizer, and those of files."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tokfw._components import Special
from tokfw._encoding.encoder import template_of
from tokfw._errors import InputError
from tokfw._tokenizer import Tokenizer, load

# Only a special token is taken for a role, and only for one that the tokenizer leaves open.
_USUAL_SPELLINGS = {
    "bos_token": ("<s>", "<bos>"),
    "eos_token": ("</s>", "<eos>"),
    "unk_token": ("[UNK]", "<unk>"),
    "pad_token": ("[PAD]", "<pad>"),
    "mask_token": ("[MASK]", "<mask>"),
}
# With these, the classes of transformers rebuild their pipelines. To ignore one would give wrong ids.
_PIPELINE_OPTIONS = {
    "add_bos_token": "post_processor",
    "add_eos_token": "post_processor",
    "add_prefix_space": "pre_tokenizer",
    "do_lower_case": "normalizer",
    "strip_accents": "normalizer",
    "tokenize_chinese_chars": "normalizer",
    "trim_offsets": "post_processor",
}
# What `from_pretrained` passes along for the loaders of transformers. tokfw reads the same files itself.
_LOADER_KEYS = ("added_tokens_decoder", "backend", "is_local", "local_files_only", "origin")


class Origin(NamedTuple):
    """The options of `from_pretrained` that say where a tokenizer lies."""

    subfolder: str | None
    revision: str | None


def refuse_pipeline_options(options: Mapping[str, Any]) -> None:
    for name in _PIPELINE_OPTIONS.keys() & options.keys():
        raise InputError(
            f"TokfwTokenizer has no {name}: the tokfw tokenizer decides that. "
            f"Wrap one made with tok.replace({_PIPELINE_OPTIONS[name]}=...)."
        )


def arguments_of(found: dict[str, Any]) -> dict[str, Any]:
    """The constructor's arguments, from the files and settings that `from_pretrained` has found."""
    source, (subfolder, revision) = found["name_or_path"], found["origin"]
    file = found.get("tokenizer_file") or found.get("vocab_file")
    if file:  # its folder, in the hub's cache too, has the side files
        tok = load(file if os.path.isfile(source) or found.get("gguf_file") else Path(file).parent)
    else:
        revision = None if found["is_local"] or revision is None else str(revision)
        tok = load(f"{source}/{subfolder}" if subfolder else source, revision=revision)
    spent = (*_LOADER_KEYS, *_PIPELINE_OPTIONS)
    return {"tok": tok} | {k: v for k, v in found.items() if k not in spent and not k.endswith("_file")}


def defaults_of(tok: Tokenizer) -> dict[str, Any]:
    """Keywords for `PreTrainedTokenizerBase`."""
    special = dict.fromkeys(token.content for token in tok.added_tokens if token.special)
    roles: dict[str, str | None] = {
        role: getattr(tok, role, None) or next(filter(special.__contains__, spellings), None)
        for role, spellings in _USUAL_SPELLINGS.items()
    }
    if tok.pad_token_id is not None and tok.pad_token is None:
        roles["pad_token"] = tok.id_to_token(tok.pad_token_id)
    # An encoder such as BERT has a token at each end, and only such a model takes type ids.
    first, *_, last = 2 * template_of(tok.post_processor, pair=False)
    ends = [part.token for part in (first, last) if isinstance(part, Special) and part.token in special]
    roles["cls_token"], roles["sep_token"] = ends if len(ends) == 2 else (None, None)
    typed = len(ends) == 2 and any(part.type_id for part in template_of(tok.post_processor, pair=True))
    template = tok.chat_template
    return {
        **roles,
        "extra_special_tokens": [token for token in special if token not in roles.values()],
        "model_input_names": ["input_ids", *["token_type_ids"] * typed, "attention_mask"],
        "model_max_length": tok.truncation and tok.truncation.max_length,
        "truncation_side": tok.truncation.direction if tok.truncation else "right",
        "padding_side": tok.padding.direction if tok.padding else "right",
        "chat_template": template if template is None or isinstance(template, str) else dict(template),
        # Listed so that `save_pretrained` writes their values.
        "clean_up_tokenization_spaces": False,
        "split_special_tokens": False,
        "strip_segment_space": tok.strip_segment_space,
    }
