"""Tells which of GGUF's few fixed pipelines a tokenizer's normalizers and pre-tokenizers amount to."""

from dataclasses import dataclass

from tokfw import InputError
from tokfw.specs import GPT2_PATTERN, Spec, regex, replace, steps, warn
from tokfw_plugins.spm_gguf._gguf import split_patterns
from tokfw_plugins.spm_gguf._specs import MARK_SPACES, PREFIX, T5_ONE_SPACE_A_WORD, T5_PREFIX

_PREFIXES = [
    PREFIX,
    T5_PREFIX,
    T5_ONE_SPACE_A_WORD[0],
    *(replace(regex(p), "▁") for p in (r"\A", r"(?<!\n)^")),
]
_MARKS = [MARK_SPACES, replace(regex(" "), "▁")]
_SQUEEZES = [*T5_ONE_SPACE_A_WORD[1:], *(replace(regex(p), "") for p in (r"\A +|(?<= ) +", r"(?<!▁)▁+\z"))]


def cannot_hold(what: str) -> InputError:
    return InputError(f'GGUF cannot hold {what}. Save the tokenizer as "json" instead.')


def _refuse(slot: str, stage: Spec, model: str) -> InputError:
    pattern = f" on {next(iter(stage['pattern'].values()))!r:.80}" if "pattern" in stage else ""
    return cannot_hold(f"the {slot} {stage['type']}{pattern} with a {model} model")


def _normalizers(spec: Spec) -> list[Spec]:
    stages = steps(spec, "normalizer")
    if {"type": "NFC"} in stages:
        warn("GGUF holds no NFC normalizer, so text that is not in NFC already will get other ids")
    return [stage for stage in stages if stage["type"] != "NFC"]


def pre_name(spec: Spec) -> str:
    """The value of `tokenizer.ggml.pre` for a byte-level BPE."""
    for stage in _normalizers(spec):
        raise _refuse("normalizer", stage, "byte-level")
    *splits, last = steps(spec, "pre_tokenizer")
    if last["type"] != "ByteLevel" or last["add_prefix_space"]:
        raise cannot_hold("a ByteLevel pre-tokenizer that adds a space, or that other pre-tokenizers follow")
    patterns = (*map(_pattern, splits), *([GPT2_PATTERN] if last["use_regex"] else []))
    names = [
        name
        for name, pre in split_patterns.PRES.items()
        if (pre.patterns, pre.symbols, pre.normalizers) == (patterns, "bytes", ())
    ]
    if not names:
        raise cannot_hold(f"the split patterns {list(patterns)!r:.200}, for which llama.cpp has no name")
    ignore_merges = spec["model"]["ignore_merges"]
    name = next(
        (name for name in names if split_patterns.PRES[name].ignore_merges == ignore_merges), names[0]
    )
    if split_patterns.PRES[name].ignore_merges != ignore_merges:
        warn(
            f"GGUF's pre-tokenizer {name} turns ignore_merges {'off' if ignore_merges else 'on'}, "
            "which matters if the merges do not lead to some token"
        )
    return name


def _pattern(stage: Spec) -> str:
    if stage["type"] == "Digits":
        return split_patterns.DIGIT if stage["individual_digits"] else split_patterns.NUMBER
    if stage["type"] == "Split" and (pattern := stage["pattern"].get("Regex")):
        if pattern in split_patterns.NEAR_SPELLINGS:
            warn(
                "GGUF has only Llama 3's form of this pattern, which cuts final white space after a line end"
            )
        pattern = (split_patterns.OTHER_SPELLINGS | split_patterns.NEAR_SPELLINGS).get(pattern, pattern)
        keeps_matches = stage["behavior"] == "Removed" and stage["invert"]
        if stage["behavior"] == "Isolated" or (keeps_matches and pattern in split_patterns.GAPLESS):
            return str(pattern)
    raise _refuse("pre-tokenizer", stage, "byte-level")


def bert_keys(spec: Spec) -> Spec:
    """The keys of a WordPiece model's normalizer."""
    stages = [*steps(spec, "normalizer"), *steps(spec, "pre_tokenizer")]
    if [stage["type"] for stage in stages] != ["BertNormalizer", "BertPreTokenizer"]:
        raise cannot_hold("a WordPiece model with other stages than BertNormalizer and BertPreTokenizer")
    normalizer = stages[0]
    if not (normalizer["clean_text"] and normalizer["handle_chinese_chars"]):
        raise cannot_hold("a BertNormalizer with clean_text or handle_chinese_chars off")
    lowercase, strip_accents = normalizer["lowercase"], normalizer["strip_accents"]
    return {
        "normalizer.lowercase": lowercase,
        "normalizer.strip_accents": lowercase if strip_accents is None else strip_accents,
    }


@dataclass
class Spaces:
    """What is done to a text before a model of SentencePiece's kind sees it."""

    marked: bool = False
    prefix: bool = False
    squeezed: bool = False
    charsmap: str = ""


def spaces_of(spec: Spec) -> Spaces:
    spaces = Spaces()
    for stage in _normalizers(spec):
        if not _note_normalizer(spaces, stage):
            raise _refuse("normalizer", stage, spec["model"]["type"])
    for stage in steps(spec, "pre_tokenizer"):
        if not _note_pre_tokenizer(spaces, stage, spec["model"]):
            raise _refuse("pre-tokenizer", stage, spec["model"]["type"])
    if not spaces.marked:
        raise cannot_hold(
            f"a {spec['model']['type']} model that has neither ▁ for spaces nor the byte alphabet"
        )
    if spaces.squeezed and not spaces.prefix:
        raise cannot_hold("a tokenizer that removes extra spaces but puts none in front")
    return spaces


def _note_normalizer(spaces: Spaces, stage: Spec) -> bool:
    """Whether GGUF has a key for this stage, in this place."""
    if stage["type"] == "SentencePieceNormalizer" and spaces == Spaces():
        spaces.marked, spaces.prefix = stage["escape_whitespaces"], stage["add_dummy_prefix"]
        spaces.squeezed, spaces.charsmap = stage["remove_extra_whitespaces"], stage["precompiled_charsmap"]
        return not stage["treat_whitespace_as_suffix"]
    if stage["type"] == "Precompiled" and spaces == Spaces():
        warn(
            "llama.cpp applies the charsmap as sentencepiece does, which differs on combining marks and CR LF"
        )
        spaces.charsmap = stage["precompiled_charsmap"]
    elif stage in _PREFIXES and not spaces.prefix:
        spaces.prefix = True
    elif stage in _MARKS:
        spaces.marked = True
    elif stage in _SQUEEZES:
        spaces.squeezed = True
    else:
        return False
    return True


def _note_pre_tokenizer(spaces: Spaces, stage: Spec, model: Spec) -> bool:
    if stage["type"] == "Split":  # Gemma's finds nothing, as its normalizer has marked every space
        return spaces.marked and stage["pattern"] == {"String": " "} and not stage["invert"]
    if stage["type"] == "WhitespaceSplit" and not spaces.marked:
        warn("llama.cpp cuts words only at spaces, and at what a charsmap turns into spaces")
        spaces.squeezed = True
        return True
    if stage["type"] != "Metaspace" or stage["replacement"] != "▁":
        return False
    if stage["prepend_scheme"] != "never" and not spaces.prefix:
        spaces.prefix = True
        if not spaces.squeezed:
            warn(
                "llama.cpp puts a space in front after every added token, and also where there is one already"
            )
    pieces = model["vocab"] if isinstance(model["vocab"], dict) else (piece for piece, _ in model["vocab"])
    if stage["split"] and any("▁" in piece[1:] for piece in pieces):
        warn("llama.cpp does not cut text at spaces, so it will use the pieces that reach across one")
    spaces.marked = True
    return True
