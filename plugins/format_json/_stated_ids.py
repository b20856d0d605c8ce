"""Gives added tokens the ids that a folder states for them.

The core numbers added tokens as tokenizers does: a token has the model's id for its text, or else the next
free one. Where a folder states another id, the model's vocabulary is changed to give that id.
"""

import re
from collections.abc import Mapping

from tokfw import LoadError, specs
from tokfw.families import Family
from tokfw.specs import Spec
from tokfw_plugins.format_json._shapes import by_id

# Vocabularies keep ids free under names such as "<unused12>" and "[UNUSED_TOKEN_7]". "<0x41>" is a byte.
_SPARE = r"(?!<0x[0-9A-F]{2}>)[<\[].+[>\]]"
_MAX_FILLERS = 1 << 16


def hold(spec: Spec, listed: list[Spec], ids: Mapping[str, int]) -> None:
    """Adds the listed tokens to a spec, each with its stated id. `ids` are those of the spec as it is."""
    stated: dict[str, int] = {}
    for token in listed:
        if stated.setdefault(token["content"], token["id"]) != token["id"]:
            raise _conflict(token, f"also the id {stated[token['content']]}")
    added = {token["content"]: token for token in spec["added_tokens"]}
    added |= {token["content"]: token for token in listed}
    moved = [token for token in listed if ids.get(token["content"]) != token["id"]]
    spec["added_tokens"] = list(added.values())
    if moved:
        _move(spec, moved, ids, stated)


def _conflict(token: Spec, other_claim: str) -> LoadError:
    return LoadError(
        f"the side files give {token['content']!r:.60} the id {token['id']}, but {other_claim}. "
        "Get all the files from the same model, or load the tokenizer's file alone."
    )


def _move(spec: Spec, moved: list[Spec], ids: Mapping[str, int], stated: Mapping[str, int]) -> None:
    in_model, holders = Family.token_ids({"model": spec["model"]}), by_id(ids)
    renamed: dict[str, str] = {}
    for token in moved:
        if token["content"] in in_model:
            raise _conflict(token, f"the vocabulary has it at {in_model[token['content']]}")
        holder = holders.get(token["id"])
        if holder is None or stated.get(holder, token["id"]) != token["id"]:
            continue  # the id is free, or its holder moves too
        if holder in in_model and not (re.fullmatch(_SPARE, holder) and _is_standard(spec["model"])):
            raise _conflict(token, f"that is the id of {holder!r:.60}")
        renamed[holder] = token["content"]
    _rename(spec, renamed)
    wanted = {
        token["content"]: stated.get(token["content"], ids.get(token["content"], 0))
        for token in spec["added_tokens"]
    }
    spec["added_tokens"].sort(key=lambda token: wanted[token["content"]])
    if not wanted.items() <= Family.token_ids(spec).items():
        _bridge_gaps(spec, wanted, set(in_model.values()))


def _is_standard(model: Spec) -> bool:
    """Whether it is known how to change the model's vocabulary."""
    return model["type"] in ("BPE", "MergeByScore", "Renumbered", "Unigram", "WordLevel", "WordPiece")


def _rename(spec: Spec, names: Mapping[str, str]) -> None:
    """Gives spare tokens their new names: a release often names the tokens that its base model reserved."""
    spec["added_tokens"] = [token for token in spec["added_tokens"] if token["content"] not in names]
    model = spec["model"]
    for holder in (spec, model, spec.get("extra_roles", {})):
        roles = {
            key: token for key, token in holder.items() if key.endswith("_token") and isinstance(token, str)
        }
        holder |= {key: names[token] for key, token in roles.items() if token in names}
    spec["stop_tokens"] = [names.get(token, token) for token in spec.get("stop_tokens", ())]
    if not (names and _is_standard(model)):
        return
    if isinstance(model["vocab"], Mapping):
        model["vocab"] = {names.get(piece, piece): id_ for piece, id_ in model["vocab"].items()}
    else:
        model["vocab"] = [(names.get(piece, piece), score) for piece, score in model["vocab"]]
    if "merges" in model:
        pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"])
        model["merges"] = [pair for pair in pairs if names.keys().isdisjoint([*pair, "".join(pair)])]


def _bridge_gaps(spec: Spec, wanted: Mapping[str, int], taken: set[int]) -> None:
    """Makes ids hold that do not follow one another."""
    model = spec["model"]
    if _is_standard(model) and isinstance(model["vocab"], Mapping):
        model["vocab"] = {**model["vocab"], **wanted}
        return
    # Other vocabularies cannot be given a gap, so each unused id gets a special token.
    size, last = len(taken), max(wanted.values())
    if last - size - len(wanted) > _MAX_FILLERS:
        raise LoadError(f"the side files give a token the id {last}, far beyond the vocabulary's {size} ids")
    tokens = {wanted[token["content"]]: token for token in spec["added_tokens"]}
    for id_ in set(range(size, last)) - tokens.keys() - taken:
        tokens[id_] = specs.added_token(f"[PAD{id_}]", id_, special=True)
    spec["added_tokens"] = [tokens[id_] for id_ in sorted(tokens)]
    ids = Family.token_ids(spec)
    for content, id_ in wanted.items():
        if ids.get(content, id_) != id_:
            raise _conflict({"content": content, "id": id_}, f"the model {model['type']} cannot give it that")
