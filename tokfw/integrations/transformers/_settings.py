"""The settings of a tokenizer in transformers: those read off a tokfw tokenizer, and those of files."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from transformers.models.auto.tokenization_auto import TOKENIZER_MAPPING_NAMES, tokenizer_class_from_name
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from tokfw._components import PostProcessor, Special
from tokfw._errors import InputError
from tokfw._pipeline.steps import normalize, steps_of
from tokfw._tokenizer import Tokenizer, load
from tokfw.files import read_json

# Only a special token is taken for a role, and only for one that the tokenizer leaves open.
_USUAL_SPELLINGS = {
    "bos_token": ("<s>", "<bos>"),
    "eos_token": ("</s>", "<eos>"),
    "unk_token": ("[UNK]", "<unk>"),
    "pad_token": ("[PAD]", "<pad>"),
    "mask_token": ("[MASK]", "<mask>"),
}
# With these, the classes of transformers rebuild their pipelines. To ignore one would give wrong ids.
PIPELINE_OPTIONS = {
    "add_prefix_space": "pre_tokenizer",
    "do_lower_case": "normalizer",
    "strip_accents": "normalizer",
    "tokenize_chinese_chars": "normalizer",
    "trim_offsets": "post_processor",
}
END_OPTIONS = ("add_bos_token", "add_eos_token")
# What `from_pretrained` passes along for the loaders of transformers. tokfw reads the same files itself.
_LOADER_KEYS = (
    "added_tokens_decoder",
    "backend",
    "is_local",
    "local_files_only",
    "origin",
    "pipeline_options",
)
_ORIGIN_OPTIONS = ("subfolder", "revision", "token", "cache_dir", "local_files_only")


def origin_of(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of `from_pretrained` that say where a tokenizer lies, as `tokfw.load` takes them."""
    origin = {name: options[name] for name in _ORIGIN_OPTIONS if options.get(name) not in (None, "")}
    return origin | ({"revision": str(origin["revision"])} if "revision" in origin else {})


def take(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Removes the named options, and returns those that are not None."""
    return {name: value for name in names if (value := options.pop(name, None)) is not None}


def refuse_pipeline_options(options: Mapping[str, Any]) -> None:
    """Raises if an option asks for another pipeline than that of the tokfw tokenizer."""
    for name in PIPELINE_OPTIONS.keys() & options.keys():
        raise InputError(
            f"TokfwTokenizer has no {name}: the tokfw tokenizer decides that. "
            f"Give it to from_pretrained, or wrap one made with tok.replace({PIPELINE_OPTIONS[name]}=...)."
        )


def arguments_of(found: dict[str, Any]) -> dict[str, Any]:
    """The constructor's arguments, from the files and settings that `from_pretrained` has found."""
    source = found["name_or_path"]
    file = found.get("tokenizer_file") or found.get("vocab_file")
    is_one_file = os.path.isfile(source) or found.get("gguf_file")
    origin = found["origin"]
    if file:  # its folder, in the hub's cache too, has the side files
        source, origin = file if is_one_file else Path(file).parent, {}
    elif found["is_local"]:
        source, origin = Path(source, origin.get("subfolder", "")), {}
    tok = load(source, **origin)
    changes = dict(found["pipeline_options"])
    # Programs pass do_lower_case=False whatever the model is, and most families have no such option.
    if changes.get("do_lower_case") == ("A" not in normalize(steps_of(tok.normalizer), "A")):
        del changes["do_lower_case"]
    if changes:
        tok = load(source, **origin, **changes)
    any_file = None if is_one_file else file or found.get("config_file")
    defaults = _class_defaults(tok, Path(any_file).parent) if any_file else {}
    spent = (*_LOADER_KEYS, *PIPELINE_OPTIONS, *END_OPTIONS)
    stated = {key: value for key, value in found.items() if key not in spent and not key.endswith("_file")}
    return {"tok": tok} | defaults | stated


def _class_defaults(tok: Tokenizer, folder: Path) -> dict[str, Any]:
    """What the folder's own class sets in its code, and no file says: Llama's pads on the left."""
    own, model = _config_in(folder / "tokenizer_config.json"), _config_in(folder / "config.json")
    name = own.get("tokenizer_class") or model.get("tokenizer_class")
    name = name or TOKENIZER_MAPPING_NAMES.get(model.get("model_type", ""))
    cls = tokenizer_class_from_name(name.removesuffix("Fast")) if isinstance(name, str) else None
    # A class whose library is not installed is a placeholder. It is no subclass, and reading it raises.
    if cls is None or PreTrainedTokenizerBase not in type.mro(cls):
        return {}
    # Truncation and padding that are stored in tokenizer.json outrank the class, as in transformers.
    stored = {"model_input_names": None, "padding_side": tok.padding, "truncation_side": tok.truncation}
    inherited = vars(PreTrainedTokenizerBase)
    defaults = {key: getattr(cls, key) for key in stored if not stored[key]}
    return {key: value for key, value in defaults.items() if value is not inherited[key]}


def _config_in(path: Path) -> Any:
    return read_json(path) if path.is_file() else {}


def template_ends(tok: Tokenizer) -> list[str | None]:
    """The tokens that the template puts first and last around a text, or None where it puts none."""
    template = (tok.post_processor or PostProcessor()).template(False)
    return [part.token if isinstance(part, Special) else None for part in (template[0], template[-1])]


def defaults_of(tok: Tokenizer) -> dict[str, Any]:
    """Keywords for `PreTrainedTokenizerBase`."""
    special = dict.fromkeys(token.content for token in tok.added_tokens if token.special)
    roles: dict[str, str | None] = {
        role: next(filter(special.__contains__, spellings), None)
        for role, spellings in _USUAL_SPELLINGS.items()
    }
    if tok.pad_token_id is not None and tok.pad_token is None:
        roles["pad_token"] = tok.id_to_token(tok.pad_token_id)
    # An encoder such as BERT has a token at each end, and only such a model takes type ids.
    ends = [token for token in template_ends(tok) if token in special]
    roles["cls_token"], roles["sep_token"] = ends if len(ends) == 2 else (None, None)
    roles |= tok.named_tokens
    typed = len(ends) == 2 and any(
        part.type_id for part in (tok.post_processor or PostProcessor()).template(True)
    )
    template = tok.chat_template
    config = tok.metadata.get("tokenizer_config", {})  # that of the folder which `tok` was loaded from
    return {
        **roles,
        "extra_special_tokens": [token for token in special if token not in roles.values()],
        "model_input_names": ["input_ids", *["token_type_ids"] * typed, "attention_mask"],
        "model_max_length": tok.truncation and tok.truncation.max_length,
        "truncation_side": tok.truncation.direction
        if tok.truncation
        else config.get("truncation_side", "right"),
        "padding_side": tok.padding.direction if tok.padding else config.get("padding_side", "right"),
        "chat_template": template if template is None or isinstance(template, str) else dict(template),
        # Listed so that `save_pretrained` writes their values.
        "clean_up_tokenization_spaces": False,
        "split_special_tokens": tok.split_special_tokens,
        "strip_segment_space": tok.strip_segment_space,
    }
