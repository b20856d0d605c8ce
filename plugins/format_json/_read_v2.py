"""tokenizer.json 2.0, in the draft's dialect or the released one, as a spec."""

from itertools import chain
from typing import Any

from tokfw import LoadError, specs
from tokfw.specs import Spec
from tokfw.text import to_oniguruma
from tokfw_plugins.format_json import _read_v1, _word_marks
from tokfw_plugins.format_json._shapes import MEMBERS, ROLES, as_list, as_object, by_id, require

NO_LIMIT = (1 << 32) - 1
"""The `max_input_chars_per_word` of version 1.0 for what 2.0 spells null."""

_TOK_004 = "TOK-004: a merge's rank is its place in the list, never a stored score"
_KEYS = (*_read_v1.KEYS, "piece_normalizer", "role_to_token")
# The required and the optional fields of each standard component. Some optional ones are not in the
# specification, but the Python package of tokenizers 1.0.0 writes them.
_FIELDS = {
    slot: {name: (fields, "") for name, fields in required.items()}
    for slot, required in _read_v1.REQUIRED.items()
}
_FIELDS["normalizer"] |= dict.fromkeys(("NFC", "NFD", "NFKC", "NFKD", "Nmt"), ("", "")) | {
    "BertNormalizer": ("clean_text handle_chinese_chars lowercase strip_accents", ""),
    "ByteLevel": ("", ""),
    "Lowercase": ("", ""),
    "MetaspaceNormalizer": ("replacement prepend drop_whitespace", ""),
    "StripAccents": ("", ""),
}
_FIELDS["piece_normalizer"] = {
    "Metaspace": ("replacement prepend whitespace_match", ""),
    "PrefixSpace": ("", ""),
}
_FIELDS["pre_tokenizer"] |= {
    **dict.fromkeys(("BertPreTokenizer", "UnicodeScripts", "Whitespace", "WhitespaceSplit"), ("", "")),
    "Digits": ("", "individual_digits"),
    "FixedLength": ("length", ""),
    "Punctuation": ("", "behavior"),
    "Split": ("pattern", "behavior invert"),
}
_FIELDS["model"] |= {
    "BPE": ("vocab merges byte_level", _read_v1.OPTIONAL["model"]["BPE"]),
    "Unigram": ("vocab", "unk_id byte_fallback"),
}
_FIELDS["post_processor"] = {"TemplateProcessing": ("single pair", "")}
_FIELDS["decoder"] |= {
    "ByteFallback": ("", ""),
    "ByteLevel": ("", "add_prefix_space trim_offsets use_regex"),
    "Fuse": ("", ""),
    "Metaspace": ("replacement prepend_scheme", "split"),
}
_DEFAULTS: dict[tuple[str, str], Spec] = {
    ("pre_tokenizer", "Digits"): {"individual_digits": False},
    ("pre_tokenizer", "Split"): {"behavior": "Isolated", "invert": False},
    ("decoder", "ByteLevel"): specs.byte_level(add_prefix_space=True),
}
_ONLY_1_0 = {
    "pre_tokenizer": ("ByteLevel", "Metaspace"),
    "post_processor": ("BertProcessing", "ByteLevel", "RobertaProcessing", "Sequence"),
}


def read(document: Spec) -> Spec:
    try:
        reader = _Reader()
        spec = reader.read(document)
    except LoadError as error:
        raise LoadError(f"{error} (TOK-002: a file of version 2.0 follows that version alone)") from error
    return _word_marks.as_in_1_0(spec) | {"format": "tokenizer.json 2.0" + " (draft)" * bool(reader.draft)}


class _Reader:
    """Checks a file, and notes each place that belongs to only one of the two dialects."""

    def __init__(self) -> None:
        self.draft: list[str] = []
        self.released: list[str] = []

    def read(self, document: Spec) -> Spec:
        _refuse_others(document, _KEYS, "the file")
        spec: Spec = {"model": _read_model(self._component(document["model"], "model", "model"))}
        for slot in (*MEMBERS, "piece_normalizer"):
            spec[slot] = None if document.get(slot) is None else self._component(document[slot], slot, slot)
        if self.draft and self.released:
            raise LoadError(f"{self.draft[0]} is in the draft's dialect, but {self.released[0]} is not")
        spec["added_tokens"] = self._added_tokens(document)
        if spec["post_processor"] and spec["post_processor"]["type"] == "TemplateProcessing":
            spec["post_processor"] = _read_template(spec["post_processor"], specs.token_ids(spec))
        options = _read_v1.read_options(document)
        if self.draft and any(options.values()):
            specs.warn("the draft of tokenizer.json 2.0 never reads truncation and padding, so they are off")
            options = dict.fromkeys(options)
        return spec | options | _read_roles(document.get("role_to_token"))

    def _component(self, value: Any, slot: str, where: str) -> Spec:
        name = _read_v1.type_of(require(value, "type", where), where)
        if name in _ONLY_1_0.get(slot, ()):
            raise LoadError(f'{where}.type "{name}" belongs to version 1.0')
        if slot == "piece_normalizer":
            self.released.append(where)
            if name not in _FIELDS[slot]:
                raise LoadError(f'{where}.type must be "Metaspace" or "PrefixSpace", not {name!r:.60}')
        if name not in _FIELDS[slot]:  # a third party's, or one that the core will name as unknown
            return dict(value)
        if slot == "model":
            _refuse_scores(value)
        required, optional = _FIELDS[slot][name]
        _refuse_others(require(value, required, where), ("type", *required.split(), *optional.split()), where)
        component: Spec = _DEFAULTS.get((slot, name), {}) | value
        if name == "MetaspaceNormalizer":
            self.draft.append(where)
        if "pattern" in component:
            component["pattern"] = self._pattern(component["pattern"], f"{where}.pattern")
        if name == "Sequence":
            field = MEMBERS[slot]
            parts = enumerate(as_list(component[field], f"{where}.{field}"))
            component[field] = [self._component(part, slot, f"{where}.{field}[{i}]") for i, part in parts]
        return component

    def _pattern(self, value: Any, where: str) -> Spec:
        pattern = as_object(value, where)
        if "Regex" not in pattern:
            return pattern
        regex, where = pattern["Regex"], f"{where}.Regex"
        if isinstance(regex, str):
            self.draft.append(where)
            return pattern
        self.released.append(where)
        _refuse_others(require(regex, "pattern syntax", where), ("pattern", "syntax"), where)
        if not isinstance(regex["pattern"], str) or regex["syntax"] not in ("oniguruma", "fancy_regex"):
            raise LoadError(f'{where} must hold a pattern and the syntax "oniguruma" or "fancy_regex"')
        fancy = regex["syntax"] == "fancy_regex"
        return pattern | {"Regex": to_oniguruma(regex["pattern"]) if fancy else regex["pattern"]}

    def _added_tokens(self, document: Spec) -> list[Spec]:
        tokens, controls = _read_v1.read_added_tokens(document), 0
        for index, token in enumerate(tokens):
            control = token.pop("control", None if self.released else False)
            if not isinstance(control, bool):
                raise LoadError(f'added_tokens[{index}] needs the field "control", true or false')
            controls += control
        if controls:
            specs.warn(
                f"the flag `control` of {controls} added tokens is not kept. It changes no ids or text."
            )
        return tokens


def _refuse_others(value: Spec, fields: tuple[str, ...], where: str) -> None:
    for field in value:
        if field not in fields:
            raise LoadError(
                f'{where} has the unknown field "{field:.60}". Its fields are {", ".join(fields)}'
            )


def _refuse_scores(model: Spec) -> None:
    for field in model:
        if model["type"] == "BPE" and ("score" in field or "rank" in field):
            raise LoadError(f'model has the field "{field:.60}" ({_TOK_004})')


def _read_model(model: Spec) -> Spec:
    if model["type"] == "WordPiece" and model["max_input_chars_per_word"] is None:
        model["max_input_chars_per_word"] = NO_LIMIT
    if model["type"] != "BPE":
        return model
    if not isinstance(model["byte_level"], bool):
        raise LoadError(f"model.byte_level must be true or false, not {model['byte_level']!r:.60}")
    merges = as_list(model["merges"], "model.merges")
    if not _are_pairs(merges):
        index = next(i for i, merge in enumerate(merges) if not _are_pairs([merge]))
        rule = "as in version 1.0" if isinstance(merges[index], str) else f"({_TOK_004})"
        raise LoadError(f"model.merges[{index}] must be a pair of tokens, not {merges[index]!r:.60} {rule}")
    return _read_v1.renew_bpe(model)


def _are_pairs(merges: list[Any]) -> bool:
    return (
        set(map(type, merges)) <= {list}
        and set(map(len, merges)) <= {2}
        and set(map(type, chain.from_iterable(merges))) <= {str}
    )


def _read_template(processor: Spec, ids: dict[str, int]) -> Spec:
    tokens, layouts = by_id(ids), []
    for name, sequences in (("single", [0]), ("pair", [0, 1])):
        where = f"post_processor.{name}"
        pieces = enumerate(as_list(processor[name], where))
        layout = [part for i, piece in pieces for part in _read_piece(piece, tokens, f"{where}[{i}]")]
        if [part for part, _ in layout if isinstance(part, int)] != sequences:
            raise LoadError(f"{where} must hold {' and then '.join('AB'[i] for i in sequences)}, once")
        layouts.append(layout)
    return specs.template(layouts[0], layouts[1], ids)


def _read_piece(piece: Any, tokens: dict[int, str], where: str) -> list[tuple[str | int, int]]:
    _refuse_others(as_object(piece, where), ("ids" if "ids" in piece else "seq", "type_id"), where)
    type_id = piece.get("type_id", 0)
    if "ids" not in piece:
        if piece.get("seq") not in ("A", "B"):
            raise LoadError(f'{where} must hold "ids", or "seq" with "A" or "B"')
        return [("AB".index(piece["seq"]), type_id)]
    for id_ in as_list(piece["ids"], f"{where}.ids"):
        if type(id_) is not int or id_ not in tokens:
            raise LoadError(f"{where}.ids holds {id_!r:.60}, which is no id of the vocabulary")
    return [(tokens[id_], type_id) for id_ in piece["ids"]]


def _read_roles(value: Any) -> Spec:
    roles = {} if value is None else as_object(value, "role_to_token")
    for role, token in roles.items():
        if not isinstance(token, str):
            raise LoadError(f"role_to_token.{role:.60} must be a string, not {token!r:.60}")
    extra = {role: token for role, token in roles.items() if role not in ROLES}
    return {role: roles[role] for role in ROLES if role in roles} | {"extra_roles": extra}
