"""Between a spec and the arguments of a `Tokenizer`.

A spec has the shape of tokenizer.json 1.0, without `version` and with the keys of `_EXTRAS`.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs

from tokfw._added import AddedToken
from tokfw._components import KINDS
from tokfw._components.fields import fits, misfit
from tokfw._errors import LoadError
from tokfw._options import Padding, Truncation
from tokfw._storage.spec import check_keys, read_component, read_fields, write
from tokfw._tokenizer_files import MAX_TOKENS

if TYPE_CHECKING:
    from tokfw._tokenizer import Tokenizer

ROLES = ("bos_token", "eos_token", "pad_token", "unk_token")
_EXTRAS = (*ROLES, "chat_template", "strip_segment_space")
_KEYS = ("truncation", "padding", "added_tokens", *KINDS, *_EXTRAS, "format")
_STRATEGIES = {"LongestFirst": "longest_first", "OnlyFirst": "only_first", "OnlySecond": "only_second"}
_DIRECTIONS = {"Right": "right", "Left": "left"}


def arguments_of(spec: Mapping[str, Any]) -> dict[str, Any]:
    check_keys(spec, _KEYS, "the tokenizer")
    given = {key: value for key, value in spec.items() if value is not None}
    if "model" not in given:
        raise LoadError('the tokenizer has no "model"')
    arguments = {key: given[key] for key in _EXTRAS if key in given}
    arguments |= {kind: read_component(kind, given[kind], kind) for kind in KINDS if kind in given}
    vocab = arguments["model"].get_vocab()
    if isinstance(vocab, Mapping) and len(vocab) > MAX_TOKENS:
        raise LoadError(f"the model has {len(vocab):,} tokens; the limit for a vocabulary is {MAX_TOKENS:,}")
    added = given.get("added_tokens", [])
    if not fits(added, list):
        raise LoadError(misfit(added, list, "added_tokens"))
    arguments["added_tokens"] = [
        read_fields(AddedToken, t, f"added_tokens[{i}]") for i, t in enumerate(added)
    ]
    if "truncation" in given:
        fields = _renamed(given["truncation"], "truncation", strategy=_STRATEGIES, direction=_DIRECTIONS)
        arguments["truncation"] = read_fields(Truncation, fields, "truncation")
    if "padding" in given:
        arguments["padding"] = _read_padding(given["padding"])
    return arguments


def _renamed(data: Any, where: str, **names: dict[str, str]) -> dict[str, Any]:
    if not isinstance(data, Mapping):
        raise LoadError(misfit(data, dict, where))
    fields = dict(data)
    for key in names.keys() & data.keys():
        if not isinstance(data[key], str) or data[key] not in names[key]:
            raise LoadError(f"{where}.{key} must be one of {', '.join(names[key])}, not {data[key]!r:.60}")
        fields[key] = names[key][data[key]]
    return fields


def _read_padding(data: Any) -> Any:
    fields = _renamed(data, "padding", direction=_DIRECTIONS)
    check_keys(fields, [n.replace("length", "strategy") for n in attrs.fields_dict(Padding)], "padding")
    strategy = fields.pop("strategy", "BatchLongest")
    if isinstance(strategy, Mapping) and list(strategy) == ["Fixed"]:
        fields["length"] = strategy["Fixed"]
    elif strategy != "BatchLongest":
        raise LoadError(f'padding.strategy must be "BatchLongest" or {{"Fixed": n}}, not {strategy!r:.60}')
    return read_fields(Padding, fields, "padding")


def spec_of(tokenizer: "Tokenizer") -> dict[str, Any]:
    spec: dict[str, Any] = {"truncation": None, "padding": None}
    if truncation := tokenizer.truncation:
        strategy = truncation.strategy.title().replace("_", "")
        spec["truncation"] = attrs.asdict(truncation) | {
            "strategy": strategy,
            "direction": truncation.direction.title(),
        }
    if padding := tokenizer.padding:
        pad = tokenizer._pad_token(padding)
        spec["padding"] = {
            "strategy": "BatchLongest" if padding.length is None else {"Fixed": padding.length},
            "direction": padding.direction.title(),
            "pad_to_multiple_of": padding.pad_to_multiple_of,
            "pad_id": pad.id,
            "pad_type_id": pad.type_id,
            "pad_token": pad.token,
        }
    spec["added_tokens"] = [{"id": token.id} | attrs.asdict(token) for token in tokenizer.added_tokens]
    spec |= {kind: write(getattr(tokenizer, kind), kind) for kind in KINDS}
    return spec | {key: write(value, key) for key in _EXTRAS if (value := getattr(tokenizer, key))}
