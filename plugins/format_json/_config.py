"""Reads what a model's folder says beside its tokenizer: tokenizer_config.json and the older side files."""

from collections.abc import Mapping
from typing import Any

from tokfw import LoadError, files, specs
from tokfw.specs import Spec
from tokfw_plugins.format_json._shapes import as_list, as_object

CONFIG = "tokenizer_config.json"
GENERATION_CONFIG = "generation_config.json"
STANDARD_ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
"""In the order in which transformers gives ids to those that the vocabulary lacks."""
TOKEN_GROUPS = ("additional_special_tokens", "extra_special_tokens", "model_specific_special_tokens")
"""Each holds a list of special tokens, or an object from roles to tokens."""
FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
_WHOLE_ENTRY = {"content", *FLAGS}

# Old releases of transformers saved the arguments of from_pretrained, the user's secret among them.
_SECRETS = ("token", "auth_token", "use_auth_token", "hf_token")


def read_object(folder: files.Folder, name: str) -> Spec:
    """The object in a JSON file of the folder. It is empty if there is no such file."""
    path = folder.find(name)
    return as_object(files.read_json(path), name) if path else {}


def read_minor_object(folder: files.Folder, name: str, what_it_gives: str) -> Spec:
    """As `read_object`, for a file that the tokenizer can do without. Damage to it is only a warning."""
    path = folder.find(name)
    try:
        return as_object(files.read_json(path), name) if path else {}
    except LoadError as error:
        specs.warn(f"{str(error).removesuffix('.')}. It is left out, so {what_it_gives} may be missing.")
        return {}


def report_hidden_files(folder: files.Folder, needs_model_config: bool) -> None:
    """Another program may have filled the hub's cache with only those files that it needs itself."""
    gives = {CONFIG: "Role tokens, added tokens and the chat template"}
    if needs_model_config:
        gives["config.json"] = "The rules of the model's family"
    if folder.may_hide(GENERATION_CONFIG) and _is_for_chat(folder):  # other models stop at eos_token alone
        gives[GENERATION_CONFIG] = "Stop tokens"
    if name := next(filter(folder.may_hide, gives), None):
        specs.warn(
            f"the hub's cache has no {name} for this model, and the hub was not reached to say if it has "
            f"one. {gives[name]} may be missing. Load the model once with the hub in reach."
        )


def _is_for_chat(folder: files.Folder) -> bool:
    return bool(folder.find("chat_template.jinja") or read_object(folder, CONFIG).get("chat_template"))


def read_config(folder: files.Folder) -> Spec:
    """tokenizer_config.json, with the older files that transformers reads if it lists no added tokens."""
    config = {key: value for key, value in read_object(folder, CONFIG).items() if key not in _SECRETS}
    if "added_tokens_decoder" in config:
        return config
    for key, value in read_object(folder, "special_tokens_map.json").items():
        if isinstance(value, list) and isinstance(config.get(key), list):
            value = config[key] + [token for token in value if token not in config[key]]
        config[key] = value
    return config


def read_model_config(folder: files.Folder, is_needed: bool = True) -> Spec:
    """config.json. A model that also sees or hears keeps the keys about its text under "text_config"."""
    if is_needed:
        config = read_object(folder, "config.json")
    else:
        config = read_minor_object(folder, "config.json", "the model type and role tokens")
    inner = config.get("text_config")
    about_text = {
        key: value
        for key, value in (inner.items() if isinstance(inner, dict) else ())
        if (key == "vocab_size" or key.endswith("_token_id")) and config.get(key) is None
    }
    return config | about_text


def was_saved_by_tokfw(config: Mapping[str, Any]) -> bool:
    """Every release of tokfw writes this key, and no other program does."""
    return "strip_segment_space" in config


def listed_tokens(config: Mapping[str, Any], folder: files.Folder) -> list[Spec]:
    """The added tokens whose ids the folder states, in the order of those."""
    entries = config.get("added_tokens_decoder") or {}
    if "added_tokens_decoder" not in config:
        special = {token["content"] for token in (*role_tokens(config).values(), *unnamed_tokens(config))}
        entries = {}
        for content, id_ in read_object(folder, "added_tokens.json").items():
            if type(id_) is not int or str(id_) in entries:
                raise LoadError(
                    f"added_tokens.json must give {content!r:.60} an id of its own, not {id_!r:.60}"
                )
            entries[str(id_)] = {"content": content, "special": content in special}
    tokens = [_listed_token(*item) for item in as_object(entries, "added_tokens_decoder").items()]
    return sorted(tokens, key=lambda token: token["id"])


def _listed_token(id_: str, entry: Any) -> Spec:
    content = entry.get("content") if isinstance(entry, dict) else None
    if not (id_.isdecimal() and len(id_) <= 10 and isinstance(content, str)):
        raise LoadError(
            f"the added token {id_!r:.20} of the side files must have a whole number as its id, "
            "and a string as its content"
        )
    if entry.keys() == _WHOLE_ENTRY:  # as nearly all are, and Gemma lists thousands
        return {"id": int(id_), **entry}
    flags = {"normalized": not entry.get("special", False)} | _flags_of(entry)
    return specs.added_token(content, int(id_), **flags)


def _flags_of(entry: Mapping[str, Any]) -> Spec:
    return {flag: entry[flag] for flag in FLAGS if flag in entry}


def special_token(value: Any, key: str) -> Spec:
    """The added token for a value that names one: a string, or an object with its content and flags."""
    entry = value if isinstance(value, dict) else {"content": value}
    if not isinstance(entry.get("content"), str):
        raise LoadError(f"{key} in the side files must name a token, not {value!r:.60}")
    return specs.added_token(entry["content"], **_flags_of(entry) | {"special": True})


def role_tokens(config: Mapping[str, Any]) -> dict[str, Spec]:
    """The token of each role that a config fills. Any key such as "image_token" that has a token is one."""
    values = {role: config.get(role) for role in STANDARD_ROLES}
    values |= {key: value for key, value in config.items() if key.endswith("_token") and _is_token(value)}
    for key in TOKEN_GROUPS:
        values |= config[key] if isinstance(config.get(key), dict) else {}
    tokens = {role: special_token(value, role) for role, value in values.items() if value}
    return {role: token for role, token in tokens.items() if token["content"]}


def _is_token(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, dict) and "content" in value)


def unnamed_tokens(config: Mapping[str, Any]) -> list[Spec]:
    """The tokens that a config lists as special, and gives no role."""
    groups = {key: config[key] for key in TOKEN_GROUPS if config.get(key)}
    lists = {key: as_list(group, key) for key, group in groups.items() if not isinstance(group, dict)}
    tokens = [special_token(value, key) for key, values in lists.items() for value in values]
    return [token for token in tokens if token["content"]]
