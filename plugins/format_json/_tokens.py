"""Gives a spec the added tokens, the roles and the stop tokens that its folder states."""

import re
from collections.abc import Container, Mapping
from itertools import islice
from operator import indexOf
from typing import Any

from tokfw import LoadError, specs
from tokfw.families import Family
from tokfw.specs import Spec
from tokfw_plugins.format_json import _config, _stated_ids
from tokfw_plugins.format_json._shapes import ROLES, as_list, as_object, by_id


def by_content(spec: Spec) -> dict[str, Spec]:
    """The added tokens of a spec. The core has not checked them yet."""
    for index, token in enumerate(spec.get("added_tokens") or ()):
        if not isinstance(token["content"], str):
            raise LoadError(f"added_tokens[{index}].content must be a string, not {token['content']!r:.60}")
    return {token["content"]: token for token in spec.get("added_tokens") or ()}


def add_listed(spec: Spec, family: Family, is_json: bool) -> dict[str, int]:
    """Adds the tokens whose ids the folder states. Returns the id of every token."""
    spec["added_tokens"] = list(spec.get("added_tokens") or ())
    ids, listed = family.token_ids(spec), _config.listed_tokens(family.stated, family.folder)
    if is_json and "added_tokens_decoder" not in family.stated:
        # added_tokens.json has no flags, so those of tokenizer.json stand.
        flags = by_content(spec)
        listed = [flags.get(token["content"], token) | {"id": token["id"]} for token in listed]
    listed = [token for token in listed if token["content"]]
    _stated_ids.hold(spec, listed, ids)
    # Counting again takes long for a large vocabulary, and most configs only repeat what the file says.
    return ids if all(ids.get(t["content"]) == t["id"] for t in listed) else family.token_ids(spec)


def add_named(
    spec: Spec, family: Family, ids: dict[str, int], settled: Container[str], adds_defaults: bool
) -> list[Spec]:
    """Sets the roles, and has each token that the config names match as a special token.

    A token that the vocabulary lacks is added to it, and to `ids`. One that only the family's defaults name
    is added if `adds_defaults`, and else passed over. The `settled` tokens stay as they are.
    Returns the tokens that got new ids.
    """
    stated = family.stated
    defaults = {key: value for key, value in family.defaults.items() if not _overrides(stated, key)}
    roles = _config.role_tokens(defaults | stated | _with_default_flags(family))
    unnamed = _config.unnamed_tokens(defaults | stated)
    if not adds_defaults:
        said = [*_config.role_tokens(stated).values(), *_config.unnamed_tokens(stated)]
        present = {t["content"] for t in (*roles.values(), *unnamed) if t["content"] in ids}
        present |= {token["content"] for token in said}
        roles = {role: token for role, token in roles.items() if token["content"] in present}
        unnamed = [token for token in unnamed if token["content"] in present]
    new = _add_special(spec, list(roles.values()), unnamed, ids, settled)
    names = {role: token["content"] for role, token in roles.items()}
    spec |= {role: names.get(role) for role in ROLES if role in names or role in stated}
    in_file = {role: token for role, token in spec.get("extra_roles", {}).items() if role not in stated}
    spec["extra_roles"] = in_file | {role: token for role, token in names.items() if role not in ROLES}
    return new


def report_missing_rows(new_tokens: list[Spec], model_config: Spec) -> None:
    """A model fails on an id that its embeddings have no row for."""
    size = model_config.get("vocab_size")
    beyond = [token for token in new_tokens if type(size) is int and token["id"] >= size]
    if beyond:
        specs.warn(
            f"the config names {beyond[0]['content']!r:.60}, which the vocabulary lacks. As in transformers "
            f"it gets the id {beyond[0]['id']}, but config.json gives the model only {size} ids."
        )


def _overrides(stated: Mapping[str, Any], key: str) -> bool:
    """A null role unsets it, but a null list of tokens leaves the class its own."""
    return bool(stated.get(key)) if key in _config.TOKEN_GROUPS else key in stated


def _with_default_flags(family: Family) -> Spec:
    """The roles that the config gives as bare strings, with the flags that the family has for them."""
    return {
        role: default | {"content": family.stated[role]}
        for role, default in family.defaults.items()
        if role.endswith("_token") and isinstance(default, dict) and isinstance(family.stated.get(role), str)
    }


def _add_special(
    spec: Spec, roles: list[Spec], unnamed: list[Spec], ids: dict[str, int], settled: Container[str]
) -> list[Spec]:
    """A token that is added already keeps its flags, but a role makes it special."""
    added = by_content(spec)
    lacking: dict[str, Spec] = {}
    for token in roles + unnamed:
        content = token["content"]
        if content in settled:
            continue
        if content in added:
            added[content] = added[content] | ({"special": True} if token in roles else {})
        elif content in ids:
            added[content] = token
        else:
            lacking.setdefault(content, token)
    spec["added_tokens"] = list(added.values())
    if not lacking:
        return []
    new: list[Spec] = [
        token | {"id": id_} for id_, token in enumerate(lacking.values(), max(by_id(ids), default=-1) + 1)
    ]
    _stated_ids.hold(spec, new, ids)
    ids |= {token["content"]: token["id"] for token in new}
    return new


def add_from_model_config(spec: Spec, family: Family, model_config: Spec, ids: Mapping[str, int]) -> Spec:
    """Sets the stop tokens, and the roles that no other file names. Returns all the roles of config.json."""
    saved = as_object(family.stated.get("model_roles", {}), f"model_roles in {_config.CONFIG}")
    roles = {role: token for role, token in saved.items() if isinstance(token, str) and token in ids}
    unset = [role for role in ROLES[:3] if role not in family.stated and spec.get(role) is None]
    for role in _config.STANDARD_ROLES:
        for id_ in _ids_in(model_config.get(f"{role}_id"), f"{role}_id in config.json")[:1]:
            if token := _token_at(id_, ids):
                roles[role] = token
            elif role in unset:
                specs.warn(f"config.json has {role}_id {id_}, but the vocabulary lacks it. It stays unset.")
    spec |= {role: roles[role] for role in unset if role in roles}
    spec["stop_tokens"] = list(dict.fromkeys(_stop_tokens(spec, family, model_config, ids)))
    return roles


def _stop_tokens(spec: Spec, family: Family, model_config: Spec, ids: Mapping[str, int]) -> list[str]:
    saved = as_list(family.stated.get("stop_tokens") or [], f"stop_tokens in {_config.CONFIG}")
    tokens = [
        *spec.get("stop_tokens", ()),
        *(_config.special_token(t, "stop_tokens")["content"] for t in saved),
    ]
    file, ends = _config.GENERATION_CONFIG, model_config.get("eos_token_id")
    generation = _config.read_minor_object(family.folder, file, "stop tokens")
    if "eos_token_id" in generation:
        ends = generation["eos_token_id"]
    else:  # a single id in config.json is often a default of its class, which nobody has corrected
        file, ends = "config.json", ends if isinstance(ends, list) else None
    for id_ in _ids_in(ends, f"eos_token_id in {file}"):
        if token := _token_at(id_, ids):
            tokens.append(token)
        else:
            specs.warn(f"{file} has eos_token_id {id_}, but the vocabulary lacks it. It is no stop token.")
    return tokens


def _ids_in(value: object, where: str) -> list[int]:
    """The ids in a value that is one, or a list of them. Some configs spell "none" as -1."""
    ids = []
    for item in value if isinstance(value, list) else [value]:
        if number := re.fullmatch(r"(-?[0-9]{1,10})(\.0)?", str(item)):  # other tools save 2 as 2.0 or "2"
            ids.append(int(number[1]))
        elif item is not None:
            specs.warn(f"{where} must be a whole number, not {item!r:.60}. It is left out.")
    return [id_ for id_ in ids if id_ >= 0]


def _token_at(id_: int, ids: Mapping[str, int]) -> str | None:
    """Searches without an index, which would take longer to build than a few searches take."""
    try:
        return next(islice(ids, indexOf(ids.values(), id_), None))
    except ValueError:
        return None
