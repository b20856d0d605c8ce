"""GPT-2's vocab.json with merges.txt, and BERT's vocab.txt.

These files hold a model and nothing else. The other stages are those of the class of transformers
that the folder's tokenizer_config.json names, or without one, GPT-2's and BERT's.
"""

import re
from pathlib import Path

from tokfw import LoadError, files
from tokfw.text import WHITE_SPACE
from tokfw_plugins.format_json._read_v1 import without_version_lines
from tokfw_plugins.format_json._side_files import (
    add_special_tokens,
    class_family,
    flag,
    listed_tokens,
    named_token,
    read_config,
    read_object,
)
from tokfw_plugins.format_json._specs import (
    ROLES,
    Json,
    as_object,
    byte_level,
    sequence,
    split,
    template,
    warn,
)

# Each vocabulary's name, and the name of its merges.
_PAIRS = (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe"))
# Names of transformers' tokenizer classes and model types, by the pipeline that they have.
_BPE_FAMILIES = {
    **dict.fromkeys(("gpt2", "codegen", "gptj", "gptneo", "opt"), "gpt2"),
    **dict.fromkeys(("roberta", "bart", "led", "longformer"), "roberta"),
    **dict.fromkeys(("qwen2", "qwen2moe", "qwen3", "qwen3moe"), "qwen2"),
}
_BERT_FAMILIES = dict.fromkeys(
    ("bert", "convbert", "distilbert", "electra", "ernie", "layoutlm", "mobilebert", "squeezebert"), "bert"
)
_END = "<|endoftext|>"
_DEFAULT_TOKENS = {
    "gpt2": {"bos": _END, "eos": _END, "unk": _END},
    "qwen2": {"eos": _END, "pad": _END, "unk": _END},
    "roberta": {"bos": "<s>", "cls": "<s>", "eos": "</s>", "sep": "</s>", "pad": "<pad>", "unk": "<unk>"},
    "bert": {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"},
}
_QWEN2 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_MAX_SPARE_IDS = 1024  # models round the size of their embeddings up
_USE_JSON = "Load a tokenizer.json of this model instead; transformers' save_pretrained writes one."


def read_text_file(path: Path, head: bytes, folder: files.Folder) -> Json | None:
    """The tokenizer of a merges.txt or a vocab.txt, if this is one."""
    if head.startswith(b"#version") or "merges.txt" in path.name:
        partner = _partner(path, folder, [pair[::-1] for pair in _PAIRS])
        return _read_bpe(_read_vocab(partner), path, folder)
    if "vocab.txt" in path.name or re.search(rb"(?m)^\[(PAD|UNK)\]\r?$", head):
        return _read_wordpiece(path, folder)
    return None


def read_vocab_json(path: Path, vocab: Json, folder: files.Folder) -> Json:
    return _read_bpe(vocab, _partner(path, folder, list(_PAIRS)), folder)


def _read_vocab(path: Path) -> Json:
    vocab = as_object(files.read_json(path), path.name)
    for token, id_ in vocab.items():
        if type(id_) is not int:
            raise LoadError(f"{path.name} must give each token an id, but {token!r:.60} has {id_!r:.60}")
    return vocab


def _partner(path: Path, folder: files.Folder, pairs: list[tuple[str, ...]]) -> Path:
    """The other file of a BPE vocabulary: "gpt2-merges.txt" for "gpt2-vocab.json"."""
    names = [path.name.replace(own, other) for own, other in pairs if own in path.name] or [pairs[0][1]]
    partner = folder.find(names[0])
    if partner is None:
        _family(read_config(folder), folder, _BPE_FAMILIES)  # other classes have a vocab.json and no merges
        raise LoadError(f"this is half of a BPE vocabulary. Put its {names[0]} in the same folder.")
    return partner


def _family(config: Json, folder: files.Folder, families: dict[str, str]) -> str:
    default = next(iter(families))
    name = config.get("tokenizer_class")
    if name:
        family = families.get(class_family(name))
        if family is None:
            raise LoadError(f"the class {name!s:.60} has rules that are not in these files. {_USE_JSON}")
        return family
    model_type = str(read_object(folder, "config.json").get("model_type", default))
    family = families.get(re.sub("[-_]", "", model_type))
    if family is None:
        warn(f"the files do not say how a {model_type:.60} model splits text. They are read as {default}'s.")
    return family or default


def _with_tokens(model: Json, family: str, config: Json) -> tuple[Json, dict[str, str]]:
    """A spec with the model, its special tokens and roles; and the token of each role, cls and sep too."""
    named = {f"{role}_token": token for role, token in _DEFAULT_TOKENS[family].items()}
    given: Json = named | (
        {"mask_token": {"content": "<mask>", "lstrip": True}} if family == "roberta" else {}
    )
    given |= {key: config[key] for key in (*given, *ROLES) if key in config}
    tokens = {key: named_token(value, key) for key, value in given.items() if value}
    roles = {key: token["content"] for key, token in tokens.items() if token["content"] in model["vocab"]}
    spec = {"model": model} | {role: roles[role] for role in ROLES if role in roles}
    add_special_tokens(spec, list(tokens.values()), model["vocab"])
    return spec, roles


def _read_bpe(vocab: Json, merges_path: Path, folder: files.Folder) -> Json:
    config, merges = read_config(folder), without_version_lines(files.read_lines(merges_path))
    family = _family(config, folder, _BPE_FAMILIES)
    if sum(merge.endswith("</w>") for merge in merges[:100]) > 1:
        raise LoadError(f"these merges mark the ends of words, so they are not GPT-2's kind. {_USE_JSON}")
    spec, roles = _with_tokens({"type": "BPE", "vocab": vocab, "merges": merges}, family, config)
    _check_complete(vocab, merges, merges_path.name, config)
    prefix_space = bool(flag(config, "add_prefix_space", False))
    steps = [byte_level(prefix_space)]
    if family == "qwen2":
        spec["normalizer"] = {"type": "NFC"}
        steps = [split({"Regex": _QWEN2}), byte_level(prefix_space, use_regex=False)]
    if family == "roberta" and roles.keys() >= {"cls_token", "sep_token"}:
        ends = {end: [roles[f"{end}_token"], vocab[roles[f"{end}_token"]]] for end in ("cls", "sep")}
        options = {"trim_offsets": flag(config, "trim_offsets", True), "add_prefix_space": prefix_space}
        spec["post_processor"] = {"type": "RobertaProcessing", **ends, **options}
    stages = {"pre_tokenizer": sequence(steps, "pre_tokenizer"), "decoder": byte_level(add_prefix_space=True)}
    return spec | stages | {"format": "vocab.json and merges.txt"}


def _check_complete(vocab: Json, merges: list[str], name: str, config: Json) -> None:
    """Nothing marks the end of a merges.txt, but each lost line leaves a token that no merge makes."""
    added = {token["content"] for token in listed_tokens(config)}
    unmade = vocab.keys() - {merge.replace(" ", "") for merge in merges} - added
    lost = [t for t in unmade if any(t[:i] in vocab and t[i:] in vocab for i in range(1, min(len(t), 256)))]
    if not lost:
        return
    message = f"{name} may be cut off: no merge makes {min(lost)!r:.60} and {len(lost) - 1} more tokens."
    if len(lost) > max(16, len(vocab) // 100):
        raise LoadError(f"{message} Get the file again.")
    warn(message)


def _read_wordpiece(path: Path, folder: files.Folder) -> Json:
    config = read_config(folder)
    vocab = {line.rstrip(WHITE_SPACE): id_ for id_, line in enumerate(files.read_lines(path))}
    model: Json = {"type": "WordPiece", "vocab": vocab, "continuing_subword_prefix": "##"}
    spec, roles = _with_tokens(model, _family(config, folder, _BERT_FAMILIES), config)
    if "unk_token" not in roles:
        raise LoadError(
            f"this is no vocabulary of BERT's kind: it lacks the unknown token [UNK]. {_USE_JSON}"
        )
    model |= {"unk_token": roles["unk_token"], "max_input_chars_per_word": 100}
    size = read_object(folder, "config.json").get("vocab_size")
    known = len(vocab) + len(listed_tokens(config))
    if type(size) is int and size > known + _MAX_SPARE_IDS:
        warn(
            f"{path.name} may be cut off: it has {len(vocab)} tokens, and config.json's vocab_size is {size}."
        )
    if "do_lower_case" not in config and "The" in vocab:
        warn('the vocabulary has capitals, but text is lowercased. Put {"do_lower_case": false} in a '
             "tokenizer_config.json beside it.")  # fmt: skip
    if roles.keys() >= {"cls_token", "sep_token"}:
        single: list[tuple[str | int, int]] = [(roles["cls_token"], 0), (0, 0), (roles["sep_token"], 0)]
        spec["post_processor"] = template(single, [*single, (1, 1), (roles["sep_token"], 1)], vocab)
    normalizer = {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": flag(config, "tokenize_chinese_chars", True),
        "strip_accents": flag(config, "strip_accents", None),
        "lowercase": flag(config, "do_lower_case", True),
    }
    decoder = {"type": "WordPiece", "prefix": "##", "cleanup": True}
    stages = {"normalizer": normalizer, "pre_tokenizer": {"type": "BertPreTokenizer"}, "decoder": decoder}
    return spec | stages | {"format": "vocab.txt"}
