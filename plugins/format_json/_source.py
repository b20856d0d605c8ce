"""Keeps what a folder's config said in the tokenizer's metadata, and makes a saved folder's config of it.

transformers rebuilds the stages of a tokenizer.json by the rules of the class that the config names. So a
saved folder may name the source's class only while the tokenizer still has the stages that it was loaded
with. `remember` notes those, and `config_to_save` compares them.
"""

import base64
import zlib
from typing import Any

from tokfw import Tokenizer, TokfwError, files, specs
from tokfw.families import Family
from tokfw.specs import Spec
from tokfw_plugins.format_json import _config
from tokfw_plugins.format_json._shapes import ROLES, roles_of

PLAIN_CLASS = "PreTrainedTokenizerFast"
"""With this class, every release of transformers runs a tokenizer.json as it is."""
FLAGS = ("strip_segment_space", "split_special_tokens")
"""The keys of a spec that a config holds as they are."""

_STAGES = ("normalizer", "pre_tokenizer", "post_processor", "decoder")
# Keys whose values the tokenizer holds itself, and keys about where the source lay or what code it came with.
_NOT_KEPT = {
    "added_tokens_decoder", "chat_template", "stop_tokens", "model_roles", "tokenizer_class", *FLAGS,
    "auto_map", "backend", "fast_tokenizer_files", "files_loaded", "is_local", "local_files_only",
    "name_or_path", "_commit_hash", "source_spm", "target_spm", "vocab", "merges",
}  # fmt: skip
# What a class settles beside the ids. It is spelt out, so that it holds under the plain class too.
_CLASS_SETTINGS = ("padding_side", "model_input_names")


def remember(
    spec: Spec, family: Family, class_name: str | None, model_roles: Spec, model_config: Spec
) -> None:
    """Notes in the spec's metadata what a saved or converted copy must say again."""
    config = {key: family.defaults[key] for key in _CLASS_SETTINGS if key in family.defaults}
    config |= {k: v for k, v in family.stated.items() if k not in _NOT_KEPT and not k.endswith("_file")}
    config |= roles_of(spec) | ({"tokenizer_class": class_name} if class_name else {})
    size = model_config.get("vocab_size")
    metadata = {
        "tokenizer_config": config,
        "model_roles": model_roles,
        "vocab_size": size if type(size) is int else None,
        "loaded_stages": {slot: spec.get(slot) for slot in _STAGES} | {"model": _options_of(spec["model"])},
    }
    if class_name and not family.reads_json:
        paths = {name: family.folder.find(name) for name in family.source_files}
        metadata["source_files"] = {name: _packed(files.read_bytes(p)) for name, p in paths.items() if p}
        metadata["source_vocabulary"] = _checksum(spec["model"])
    spec["metadata"] = spec.get("metadata", {}) | {key: value for key, value in metadata.items() if value}


def _options_of(model: Spec) -> Spec:
    return {key: value for key, value in model.items() if value and isinstance(value, str | int | float)}


def _packed(content: bytes) -> str:
    """Metadata is plain data, which has no bytes."""
    return base64.b64encode(content).decode()


def _checksum(model: Spec) -> int:
    return zlib.crc32(ascii(sorted(specs.token_ids({"model": model}).items())).encode())


def config_to_save(spec: Spec) -> tuple[Spec, dict[str, bytes]]:
    """The tokenizer_config.json of a saved folder, and the other files that its class needs."""
    metadata = spec.get("metadata", {})
    config = dict(metadata.get("tokenizer_config", {}))
    source_files = {name: base64.b64decode(text) for name, text in metadata.get("source_files", {}).items()}
    if not _is_as_loaded(spec, metadata):
        # llama.cpp's converter obeys add_bos_token and add_eos_token in the place of the template.
        stale = ("tokenizer_class", "add_bos_token", "add_eos_token")
        config, source_files = {key: value for key, value in config.items() if key not in stale}, {}
    config = {"tokenizer_class": PLAIN_CLASS, "clean_up_tokenization_spaces": False} | config
    config |= _named_tokens(spec, config)
    config["strip_segment_space"] = bool(spec.get("strip_segment_space"))
    config |= {key: spec[key] for key in ("split_special_tokens", "stop_tokens") if spec.get(key)}
    _keep_model_roles(config, spec)
    return config, source_files


def _keep_model_roles(config: Spec, spec: Spec) -> None:
    """The roles that came from a config.json, which is the model's file and is not written."""
    model_roles = spec.get("metadata", {}).get("model_roles", {})
    # Such a role may be an ordinary token. transformers would make it special if it stood under its own key.
    for role in model_roles.keys() & ROLES[:3]:
        if config[role] == model_roles[role] and config[role] not in _special_tokens(spec):
            del config[role]
    if unsaid := {role: token for role, token in model_roles.items() if not config.get(role)}:
        config["model_roles"] = unsaid


def _special_tokens(spec: Spec) -> set[str]:
    return {token["content"] for token in spec.get("added_tokens", ()) if token["special"]}


def _named_tokens(spec: Spec, source: Spec) -> Spec:
    """The keys that name tokens, with today's roles, and with only those listed tokens that still exist."""
    roles = roles_of(spec)
    # A role that is unset is written as null, or the class or a config.json would supply it.
    named: Spec = {role: None for role in (*ROLES, *_config.role_tokens(source)) if role.endswith("_token")}
    named |= {role: token for role, token in roles.items() if role.endswith("_token")}
    special = _special_tokens(spec)
    for key in source.keys() & _config.TOKEN_GROUPS:
        if isinstance(source[key], dict):
            named[key] = {role: roles[role] for role in source[key] if role in roles}
        elif source[key]:
            listed = (token["content"] for token in _config.unnamed_tokens({key: source[key]}))
            named[key] = [token for token in dict.fromkeys(listed) if token in special]
    if others := {role: token for role, token in roles.items() if role not in named}:
        named["model_specific_special_tokens"] = named.get("model_specific_special_tokens", {}) | others
    return named


def _is_as_loaded(spec: Spec, metadata: Spec) -> bool:
    """Whether the source's class would still build this tokenizer. Other added tokens do not matter."""
    loaded, source = metadata.get("loaded_stages"), metadata.get("tokenizer_config", {})
    if not loaded:
        return False
    if "source_vocabulary" in metadata and metadata["source_vocabulary"] != _checksum(spec["model"]):
        return False
    # A class makes its template of the tokens that have its roles.
    template, roles = repr(loaded["post_processor"]), roles_of(spec)
    earlier = {role: token["content"] for role, token in _config.role_tokens(source).items()}
    if any(roles.get(role) != token and repr(token) in template for role, token in earlier.items()):
        return False
    return loaded["model"] == _options_of(spec["model"]) and _in_full(loaded) == _in_full(spec)


def _in_full(spec: Spec) -> list[Any]:
    """The stages with all their fields, since a file may leave out those that have their default."""
    stages = {slot: spec.get(slot) for slot in _STAGES}
    try:
        tokenizer = Tokenizer.from_spec(stages | {"model": {"type": "WordLevel"}})
    except TokfwError:  # a component that no plugin offers
        return list(stages.values())
    return [getattr(tokenizer, slot) for slot in _STAGES]
