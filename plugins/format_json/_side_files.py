"""What a model folder says beside its tokenizer: added tokens, roles and chat templates."""

import re
from typing import Any

from tokfw import LoadError, files
from tokfw_plugins.format_json._specs import (
    ROLES,
    Json,
    as_list,
    as_object,
    members,
    model_ids,
    require,
    special_token,
    template,
    token_ids,
    warn,
)

CONFIG = "tokenizer_config.json"
_MAX_SENTINELS = 1 << 16
_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


def read_object(folder: files.Folder, name: str) -> Json:
    path = folder.find(name)
    return as_object(files.read_json(path), name) if path else {}


def read_config(folder: files.Folder) -> Json:
    """tokenizer_config.json, with the older files that transformers reads if it has no added tokens."""
    config = read_object(folder, CONFIG)
    if "added_tokens_decoder" in config:
        return config
    config |= read_object(folder, "special_tokens_map.json")
    specials = {token["content"] for token in named_tokens(config)}
    config["added_tokens_decoder"] = {
        str(id_): {"content": content, "special": content in specials}
        for content, id_ in read_object(folder, "added_tokens.json").items()
    }
    return config


def flag(config: Json, key: str, default: bool | None) -> bool | None:
    value = config.get(key)
    if not isinstance(value, bool | None):
        raise LoadError(f"{key} in {CONFIG} must be true or false, not {value!r:.60}")
    return default if value is None else value


def named_token(value: Any, key: str) -> Json:
    """The special token that a side file gives as a string or as an object."""
    token = value if isinstance(value, dict) else {"content": value}
    if not isinstance(token.get("content"), str):
        raise LoadError(f"{key} in the side files must name a token, not {value!r:.60}")
    return special_token(token["content"]) | {f: token[f] for f in _FLAGS if f in token and f != "special"}


def named_tokens(config: Json) -> list[Json]:
    """All the tokens that have a role or are listed as special."""
    keys = (*ROLES, "sep_token", "cls_token", "mask_token")
    tokens = [named_token(config[key], key) for key in keys if config.get(key)]
    for key in ("additional_special_tokens", "extra_special_tokens"):
        listed = config.get(key) or []
        tokens += [
            named_token(v, key)
            for v in (listed.values() if isinstance(listed, dict) else as_list(listed, key))
        ]
    return tokens


def amend(spec: Json, folder: files.Folder) -> None:
    config = read_config(folder)
    # A tokenizer.json has the last word on all that it can say. The other formats say less.
    complete = str(spec.get("format")).startswith("tokenizer.json")
    if str(spec.get("format")).startswith("SentencePiece"):
        config = _with_class_defaults(config, spec)
    _add_listed_tokens(spec, config, complete)
    ids = token_ids(spec)
    _set_roles(spec, config, folder, ids)
    if not complete:
        add_special_tokens(spec, named_tokens(config), ids)
        _set_template(spec, config, ids)
    if (templates := _template_files(folder) or _config_templates(config)) is not None:
        spec["chat_template"] = templates
    spec["strip_segment_space"] = flag(config, "strip_segment_space", spec.get("strip_segment_space", False))


def class_family(name: object) -> str:
    """The name of a tokenizer class of transformers, shortened: GPT2TokenizerFast gives gpt2."""
    return re.sub("tokenizer(fast)?$", "", str(name).lower())


def _with_class_defaults(config: Json, spec: Json) -> Json:
    """Adds what the class of transformers that the config names does to a SentencePiece model."""
    name = config.get("tokenizer_class")
    family = class_family(name)
    if family in ("llama", "codellama", "gemma"):
        return {"add_bos_token": True} | config
    if family in ("t5", "mt5"):
        count, size = config.get("extra_ids", 100), len(model_ids(spec["model"]))
        if type(count) is not int or not 0 <= count <= _MAX_SENTINELS:
            raise LoadError(f"extra_ids in {CONFIG} must be from 0 to {_MAX_SENTINELS}, not {count!r:.60}")
        sentinels = {str(size + i): special_token(f"<extra_id_{count - 1 - i}>") for i in range(count)}
        listed = as_object(config["added_tokens_decoder"] or {}, "added_tokens_decoder")
        return {"add_eos_token": True} | config | {"added_tokens_decoder": sentinels | listed}
    if name and family != "pretrained":
        warn(
            f"the ids are sentencepiece's own, but the class {name!s:.60} may renumber them or add tokens. "
            "Load a tokenizer.json of this model to get those of transformers."
        )
    return config


def listed_tokens(config: Json) -> list[Json]:
    tokens = []
    for id_, entry in as_object(config["added_tokens_decoder"] or {}, "added_tokens_decoder").items():
        where = f"the added token {id_:.20} of the side files"
        if not (
            id_.isdecimal()
            and len(id_) <= 10
            and isinstance(require(entry, "content", where)["content"], str)
        ):
            raise LoadError(f"{where} must have a whole number as its id, and a string as its content")
        special = entry.get("special", False)
        token = special_token(entry["content"]) | {"normalized": not special, "special": special}
        tokens.append({"id": int(id_)} | token | {field: entry[field] for field in _FLAGS if field in entry})
    return sorted(tokens, key=lambda token: token["id"])


def _add_listed_tokens(spec: Json, config: Json, complete: bool) -> None:
    listed, own = listed_tokens(config), list(spec.get("added_tokens") or ())
    if complete:
        known = {token["content"] for token in own if isinstance(token["content"], str)}
        spec["added_tokens"] = own + [token for token in listed if token["content"] not in known]
    elif listed:
        contents, ids = {token["content"] for token in listed}, {token["id"] for token in listed}
        vocab = model_ids(spec["model"])
        # A release may rename tokens that the format only knows as reserved.
        kept = [
            t
            for t in own
            if t["content"] not in contents and (t["content"] in vocab or t.get("id") not in ids)
        ]
        spec["added_tokens"] = sorted(kept + listed, key=lambda token: token.get("id", 0))


def add_special_tokens(spec: Json, tokens: list[Json], ids: dict[str, int]) -> None:
    """Has tokens of the vocabulary match verbatim. The first mention of each gives its flags."""
    added = {token["content"]: token for token in spec.get("added_tokens") or ()}
    for token in tokens:
        if token["content"] in ids:
            added.setdefault(token["content"], {"id": ids[token["content"]]} | token)
    spec["added_tokens"] = list(added.values())


def _set_roles(spec: Json, config: Json, folder: files.Folder, ids: dict[str, int]) -> None:
    for role in ROLES:
        if role not in config:
            continue
        token = named_token(config[role], role)["content"] if config[role] else None
        # A third party's model may keep its vocabulary where only the core can see it.
        if token and token not in ids and model_ids(spec["model"]):
            warn(
                f"{CONFIG} names {token!r:.60} as {role}, but the vocabulary lacks it. The role stays unset."
            )
            token = None
        spec[role] = token or None
    open_roles = [role for role in ROLES[:3] if role not in config and spec.get(role) is None]
    model_config = read_object(folder, "config.json") if open_roles else {}
    for role in open_roles:
        id_ = model_config.get(f"{role}_id")
        id_ = next(iter(id_), None) if isinstance(id_, list) else id_
        if type(id_) is int and id_ >= 0:  # some configs spell "none" as -1
            spec[role] = next((token for token, other in ids.items() if other == id_), None)
            if spec[role] is None:
                warn(f"config.json has {role}_id {id_}, but the vocabulary lacks it. The role stays unset.")


def _set_template(spec: Json, config: Json, ids: dict[str, int]) -> None:
    """Obeys add_bos_token and add_eos_token."""
    steps = list(members(spec.get("post_processor"), "post_processor"))
    if not config.keys() & {"add_bos_token", "add_eos_token"} or len(steps) > 1:
        return
    if steps and steps[0]["type"] != "TemplateProcessing":
        return
    single = steps[0]["single"] if steps else [{}]
    ends = []
    for role, piece in (("bos_token", single[0]), ("eos_token", single[-1])):
        wanted = flag(config, f"add_{role}", "SpecialToken" in piece)
        ends.append([spec[role]] if wanted and spec.get(role) in ids else [])
    first, second = ([(part, n) for part in (*ends[0], n, *ends[1])] for n in (0, 1))
    spec["post_processor"] = template(first, first + second, ids) if any(ends) else None


def _template_files(folder: files.Folder) -> str | dict[str, str] | None:
    paths = {path.stem: path for path in folder.glob("additional_chat_templates/*.jinja")}
    if default := folder.find("chat_template.jinja"):
        paths = {"default": default} | paths
    # Jinja reads every line end as "\n".
    texts = {name: files.read_text(path).replace("\r\n", "\n") for name, path in paths.items()}
    return texts["default"] if list(texts) == ["default"] else texts or None


def _config_templates(config: Json) -> str | dict[str, str] | None:
    templates = config.get("chat_template")
    if isinstance(templates, str | None):
        return templates
    if isinstance(templates, dict):
        templates = [{"name": name, "template": text} for name, text in templates.items()]
    named = {}
    for entry in as_list(templates, f"chat_template in {CONFIG}"):
        match entry:
            case {"name": str(name), "template": str(text)}:
                named[name] = text
            case _:
                raise LoadError(
                    f"each chat_template in {CONFIG} needs a name and a template, not {entry!r:.60}"
                )
    return named or None
