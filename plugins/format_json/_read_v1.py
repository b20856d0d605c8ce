"""tokenizer.json 1.0, with all its old spellings, as a spec."""

from typing import Any

from tokfw import LoadError, specs
from tokfw.specs import Spec
from tokfw_plugins.format_json._shapes import MEMBERS, as_list, as_object, require

KEYS = ("version", "truncation", "padding", "added_tokens", *MEMBERS, "model")

# What tokenizers demands of its own components. The classes have defaults for use from Python, but in
# a file a default would be a guess.
REQUIRED = {
    "normalizer": {
        "BertNormalizer": "clean_text handle_chinese_chars lowercase",
        "Strip": "strip_left strip_right",
        "Sequence": "normalizers",
        "Precompiled": "precompiled_charsmap",
        "Replace": "pattern content",
        "Prepend": "prepend",
    },
    "pre_tokenizer": {
        "ByteLevel": "add_prefix_space trim_offsets",
        "CharDelimiterSplit": "delimiter",
        "Digits": "individual_digits",
        "Metaspace": "replacement",
        "Sequence": "pretokenizers",
        "Split": "pattern behavior invert",
    },
    "model": {
        "BPE": "vocab merges",
        "Unigram": "vocab",
        "WordLevel": "vocab unk_token",
        "WordPiece": "vocab unk_token continuing_subword_prefix max_input_chars_per_word",
    },
    "post_processor": {
        "RobertaProcessing": "sep cls trim_offsets add_prefix_space",
        "BertProcessing": "sep cls",
        "TemplateProcessing": "single pair special_tokens",
        "ByteLevel": "add_prefix_space trim_offsets",
        "Sequence": "processors",
    },
    "decoder": {
        "BPEDecoder": "suffix",
        "WordPiece": "prefix cleanup",
        "CTC": "pad_token word_delimiter_token cleanup",
        "Replace": "pattern content",
        "Strip": "content start stop",
        "ByteLevel": "add_prefix_space trim_offsets",
        "Metaspace": "replacement",
        "Sequence": "decoders",
    },
}
# The other fields of the standard components. tokenizers ignores any that is in neither table.
OPTIONAL = {
    "normalizer": {
        **dict.fromkeys(("NFC", "NFD", "NFKC", "NFKD", "Nmt", "ByteLevel", "Lowercase", "StripAccents"), ""),
        "BertNormalizer": "strip_accents",
    },
    "pre_tokenizer": {
        **dict.fromkeys(("BertPreTokenizer", "UnicodeScripts", "Whitespace", "WhitespaceSplit"), ""),
        "ByteLevel": "use_regex",
        "FixedLength": "length",
        "Metaspace": "prepend_scheme split add_prefix_space str_rep",
        "Punctuation": "behavior",
    },
    "model": {
        "BPE": "dropout unk_token continuing_subword_prefix end_of_word_suffix fuse_unk byte_fallback "
        "ignore_merges",
        "Unigram": "unk_id byte_fallback float32 unmatched alpha",  # the last three are tokfw's own
    },
    "post_processor": {"ByteLevel": "use_regex"},
    "decoder": {
        **dict.fromkeys(("ByteFallback", "Fuse"), ""),
        "ByteLevel": "use_regex",
        "Metaspace": "prepend_scheme split add_prefix_space str_rep",
    },
}
# Without a "type", tokenizers takes the first of these whose required fields are all there.
_KNOWN_BY_FIELDS = {
    "normalizer": ("BertNormalizer", "Strip", "Sequence", "Precompiled", "Replace", "Prepend"),
    "post_processor": ("RobertaProcessing", "BertProcessing", "TemplateProcessing"),
    "decoder": ("BPEDecoder", "WordPiece", "CTC", "Replace", "Strip"),
}
_TRUNCATION = "max_length stride strategy"
_PADDING = "strategy direction pad_id pad_type_id pad_token"
_ADDED_TOKEN = "id content single_word lstrip rstrip normalized special"


def read(document: Spec) -> Spec:
    for key in document:
        if key in ("piece_normalizer", "role_to_token"):
            raise _hybrid(key)
        if key not in KEYS:
            raise LoadError(f'version 1.0 has no key "{key:.60}". Its keys are {", ".join(KEYS)}.')
    spec: Spec = {"model": _read_component(document["model"], "model", "model")}
    for slot in MEMBERS:
        spec[slot] = None if document.get(slot) is None else _read_component(document[slot], slot, slot)
    spec["added_tokens"] = read_added_tokens(document)
    if any("control" in token for token in spec["added_tokens"]):
        raise _hybrid('the field "control" of an added token')
    _drop_unknown(spec["added_tokens"], _ADDED_TOKEN, "added_tokens")
    options = read_options(document)
    _drop_unknown([options["truncation"] or {}], f"{_TRUNCATION} direction", "truncation")
    _drop_unknown([options["padding"] or {}], f"{_PADDING} pad_to_multiple_of", "padding")
    return spec | options | {"format": "tokenizer.json 1.0"}


def _drop_unknown(objects: list[Spec], fields: str, where: str) -> None:
    """Takes out the fields that tokenizers ignores. One may be a misspelt option, so the user is told."""
    unknown = set().union(*objects) - set(fields.split())
    if unknown:
        names = ", ".join(f"{field!r:.60}" for field in sorted(unknown))
        specs.warn(f"{where} has no use for {names:.300}. As in tokenizers, that is ignored.")
        for entry in objects:
            for field in unknown & entry.keys():
                del entry[field]


def read_added_tokens(document: Spec) -> list[Spec]:
    tokens = as_list(document.get("added_tokens", []), "added_tokens")
    fields = set(_ADDED_TOKEN.split())
    for index, token in enumerate(tokens):
        if not (isinstance(token, dict) and token.keys() >= fields):
            require(token, _ADDED_TOKEN, f"added_tokens[{index}]")
    return tokens


def read_options(document: Spec) -> Spec:
    truncation, padding = document.get("truncation"), document.get("padding")
    if truncation is not None:
        truncation = {"direction": "Right"} | require(truncation, _TRUNCATION, "truncation")
    if padding is not None:
        padding = {"pad_to_multiple_of": None} | require(padding, _PADDING, "padding")
    return {"truncation": truncation, "padding": padding}


def _read_component(value: Any, slot: str, where: str) -> Spec:
    component = as_object(value, where)
    name = type_of(component, where) if "type" in component else _type_by_fields(component, slot, where)
    _refuse_2_0(component, slot, where)
    if (slot, name) == ("normalizer", "Bert"):
        name = "BertNormalizer"
    require(component, REQUIRED[slot].get(name, ""), f"{where} ({name})")
    component = component | {"type": name}
    if name in REQUIRED[slot] or name in OPTIONAL[slot]:
        fields = f"type {REQUIRED[slot].get(name, '')} {OPTIONAL[slot].get(name, '')}"
        _drop_unknown([component], fields, f"{where} ({name})")
    if name == "Sequence" and slot in MEMBERS:
        field = MEMBERS[slot]
        parts = enumerate(as_list(component[field], f"{where}.{field}"))
        component[field] = [_read_component(part, slot, f"{where}.{field}[{i}]") for i, part in parts]
    elif name == "Metaspace" and name in REQUIRED[slot]:
        _renew_metaspace(component, where)
    elif (slot, name) == ("model", "BPE"):
        return renew_bpe(component)
    return component


def type_of(component: Spec, where: str) -> str:
    name = component["type"]
    if not isinstance(name, str):
        raise LoadError(f"{where}.type must be a string, not {name!r:.60}")
    return name


def _refuse_2_0(component: Spec, slot: str, where: str) -> None:
    match slot, component:
        case (
            ("model", {"type": "BPE", "byte_level": _})
            | ("normalizer", {"type": "MetaspaceNormalizer"})
            | (_, {"type": "Split" | "Replace", "pattern": {"Regex": {}}})
            | (_, {"type": "TemplateProcessing", "single": [{"seq": _} | {"ids": _}, *_]})
        ):
            raise _hybrid(where)


def _hybrid(where: str) -> LoadError:
    return LoadError(f'{where} is as in version 2.0, but "version" is not "2.0" (TOK-002: no hybrid is read)')


def _type_by_fields(component: Spec, slot: str, where: str) -> str:
    if slot == "model":
        if "merges" in component:
            return "BPE"
        if "continuing_subword_prefix" in component:
            return "WordPiece"
        return "Unigram" if isinstance(component.get("vocab"), list) else "WordLevel"
    for name in _KNOWN_BY_FIELDS.get(slot, ()):
        if component.keys() >= set(REQUIRED[slot][name].split()):
            return name
    raise LoadError(f'{where} lacks the field "type"')


def _renew_metaspace(component: Spec, where: str) -> None:
    component.pop("str_rep", None)
    marks = component.pop("add_prefix_space", None)
    if not isinstance(marks, bool | None):
        raise LoadError(f"{where}.add_prefix_space must be true or false, not {marks!r:.60}")
    scheme = component.setdefault("prepend_scheme", "never" if marks is False else "always")
    if marks is False:
        # The releases that wrote both fields looked at the scheme only when the flag was on.
        component["prepend_scheme"] = "never" if scheme in ("always", "first") else scheme
    if component.get("split") is None:
        component["split"] = True


def renew_bpe(model: Spec) -> Spec:
    for flag in ("fuse_unk", "byte_fallback", "ignore_merges"):
        if model.get(flag) is None:
            model[flag] = False
    for affix in ("continuing_subword_prefix", "end_of_word_suffix"):
        if model.get(affix) == "":
            model[affix] = None
    merges = as_list(model["merges"], "model.merges")
    if merges and isinstance(merges[0], str):
        model["merges"] = without_version_lines(merges)
    return model


def without_version_lines(merges: list[str]) -> list[str]:
    """The merges of a merges.txt, or of a file made from one. They stay strings, which BPE accepts."""
    try:
        if "#version" not in "".join(merges):
            return merges
    except TypeError:
        index = next(i for i, merge in enumerate(merges) if not isinstance(merge, str))
        raise LoadError(f"model.merges[{index}] must be a string, as the first merge is") from None
    return [merge for merge in merges if not merge.startswith("#version")]
