"""From a spec to a `.model` file. What the file cannot hold is an error, or a warning if the loss is small.

The field numbers are those of sentencepiece_model.proto.
"""

import base64
import math
import struct
from array import array
from collections.abc import Mapping
from itertools import pairwise

from tokfw import InputError, Tokenizer, specs
from tokfw.specs import Spec
from tokfw.vocab import BYTE_TOKENS
from tokfw_plugins.format_sentencepiece._pieces import (
    BYTE,
    CONTROL,
    NORMAL,
    UNKNOWN,
    UNUSED,
    USER_DEFINED,
    Piece,
)

_MODEL_TYPES = {"Unigram": 1, "MergeByScore": 2}
# For each role, the fields of its id and of its piece.
_ROLE_FIELDS = {"bos_token": (41, 46), "eos_token": (42, 47), "pad_token": (43, 48)}
_PREFIXES = [
    {"type": "Prepend", "prepend": "▁"},
    *(specs.replace(specs.regex(pattern), "▁") for pattern in (r"\A", r"(?<!\n)^")),
]
_MARKS = [specs.replace(" ", "▁"), specs.replace(specs.regex(" "), "▁")]
_USUAL_DECODERS = {"SentencePieceDecoder", "Metaspace", "Replace", "ByteFallback", "Fuse", "Strip"}


def write_model(spec: Spec) -> bytes:
    tok = Tokenizer.from_spec(spec)
    spec = tok.to_spec()  # It now has every default filled in.
    model, options = _scored_model(spec["model"]), _normalizer_options(spec)
    pieces = _pieces(model, tok, options)
    decoder = next((s for s in specs.steps(spec, "decoder") if s["type"] == "SentencePieceDecoder"), {})
    parts = [_message({1: _message(_piece_fields(piece))}) for piece in pieces]
    parts.append(_message({2: _message(_trainer_fields(model, pieces, tok, options, decoder))}))
    flags = (options[name] for name in ("add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces"))
    parts.append(_message({3: _normalizer_message(options["precompiled_charsmap"], *flags)}))
    if decoder.get("denormalizer"):
        parts.append(_message({5: _normalizer_message(decoder["denormalizer"], False, False, False)}))
    _warn_of_losses(spec, tok, options)
    return b"".join(parts)


def _cannot_hold(what: str) -> InputError:
    return InputError(f'a SentencePiece model cannot hold {what}. Save the tokenizer as "json" instead.')


# The model


def _scored_model(model: Spec) -> Spec:
    """The model as a Unigram or a MergeByScore whose scores float32 holds."""
    if model["type"] == "BPE":
        return _without_merge_list(model)
    if model["type"] not in _MODEL_TYPES:
        raise _cannot_hold(f"a {model['type']} model")
    scores = [score for _, score in model["vocab"]]
    rounded = array("f", scores).tolist()
    if model["type"] == "Unigram":
        if not all(map(math.isfinite, rounded)):
            raise _cannot_hold("scores beyond the range of float32")
        if not model.get("float32"):
            specs.warn("sentencepiece sums scores in float32, which can decide a near tie the other way")
    elif rounded != scores:  # Only their order matters, and rounding could make two of them equal.
        ranks = {score: -rank for rank, score in enumerate(sorted(set(scores), reverse=True))}
        return model | {"vocab": [(piece, ranks[score]) for piece, score in model["vocab"]]}
    return model


def _without_merge_list(bpe: Spec) -> Spec:
    """The MergeByScore in which a piece scores minus the rank of the first merge that makes it."""
    for option in ("continuing_subword_prefix", "end_of_word_suffix"):
        if bpe[option]:
            raise _cannot_hold(f"a BPE model's {option}")
    ids = bpe["vocab"]
    if sorted(ids.values()) != list(range(len(ids))):
        raise _cannot_hold("a vocabulary with gaps among its ids")
    if not (bpe["fuse_unk"] or bpe["byte_fallback"]):
        specs.warn("sentencepiece gives one unknown token for a whole run of unknown characters")
    ranks = {left + right: rank for rank, (left, right) in reversed(list(enumerate(bpe["merges"])))}
    model = {
        "type": "MergeByScore",
        "vocab": [(piece, -ranks.get(piece, len(bpe["merges"]))) for piece in sorted(ids, key=ids.get)],
        "unk_id": ids.get(bpe["unk_token"]),
        "byte_fallback": bpe["byte_fallback"],
        "unmatched": [id_ for piece, id_ in ids.items() if len(piece) > 1 and piece not in ranks],
    }
    # sentencepiece joins any two halves of a piece, and not only those that the list has.
    words = list(ranks)
    by_list, by_score = (
        Tokenizer.from_spec({"model": each}).encode_batch_flat(words)
        for each in (bpe | {"dropout": None}, model)
    )
    if by_list != by_score or bpe["ignore_merges"]:
        spelt = ([ids[start:end] for start, end in pairwise(bounds)] for ids, bounds in (by_list, by_score))
        example = next((word for word, a, b in zip(words, *spelt, strict=True) if a != b), None)
        such_as = f", such as {example!r:.60}" if example else ""
        specs.warn(f"sentencepiece merges by score, not by a list, so some words may get other ids{such_as}")
    return model


def _pieces(model: Spec, tok: Tokenizer, options: Spec) -> list[Piece]:
    entries = {id_: (text, float(score)) for id_, (text, score) in enumerate(model["vocab"])}
    added = {tok.token_to_id(token.content) or 0: token for token in tok.added_tokens}
    for id_, token in added.items():
        entries[id_] = token.content, entries.get(id_, ("", 0.0))[1]
    ids = {text: id_ for id_, (text, _) in entries.items()}
    if sorted(ids.values()) != list(range(len(entries))):
        raise _cannot_hold("a vocabulary with gaps among its ids, or with a token that has two")
    if bad := [text for text in ids if not text or "\0" in text]:
        raise _cannot_hold(f"the token {bad[0]!r:.60}, as it is empty or holds a NUL")

    # Later lines outrank earlier ones.
    kinds = dict.fromkeys(model.get("unmatched", ()), UNUSED if model["type"] == "Unigram" else CONTROL)
    kinds |= dict.fromkeys(model.get("unused", ()), UNUSED)
    kinds |= dict.fromkeys(model.get("whole", ()), USER_DEFINED)
    kinds |= {ids[text]: USER_DEFINED for text in options["spared"] if text in ids}
    kinds |= {id_: CONTROL if token.special else USER_DEFINED for id_, token in added.items()}
    kinds |= {model["unk_id"]: UNKNOWN} if model["unk_id"] is not None else {}
    if model["byte_fallback"]:
        if missing := [token for token in BYTE_TOKENS if token not in ids]:
            raise _cannot_hold(f"byte fallback without the token {missing[0]}")
        kinds |= {ids[token]: BYTE for token in BYTE_TOKENS}
    elif model["unk_id"] is None:
        raise _cannot_hold("a model that has neither an unknown token nor byte fallback")
    return [Piece(*entries[id_], kinds.get(id_, NORMAL)) for id_ in range(len(entries))]


# The stages around the model


def _normalizer_options(spec: Spec) -> Spec:
    """The fields of the SentencePieceNormalizer that does what the normalizers and pre-tokenizers do."""
    options: Spec = {"precompiled_charsmap": "", "spared": (), "treat_whitespace_as_suffix": False}
    options |= dict.fromkeys(("add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces"), False)
    for position, step in enumerate(specs.steps(spec, "normalizer")):
        if step["type"] == "SentencePieceNormalizer" and position == 0:
            options |= step
        elif step in _PREFIXES and not options["add_dummy_prefix"]:
            options["add_dummy_prefix"] = True
        elif step in _MARKS:
            options["escape_whitespaces"] = True
        else:
            raise _cannot_hold(f"the normalizer {step['type']}")
    for step in specs.steps(spec, "pre_tokenizer"):
        if step["type"] == "Metaspace" and step["replacement"] == "▁":
            options |= _options_of_metaspace(step, spec["model"])
            continue
        # Gemma's Split finds nothing, as its normalizer has marked every space.
        is_idle = step["type"] == "Split" and step["pattern"] == {"String": " "} and not step["invert"]
        if not (is_idle and options["escape_whitespaces"]):
            raise _cannot_hold(f"the pre-tokenizer {step['type']}")
    return options


def _options_of_metaspace(step: Spec, model: Spec) -> Spec:
    pieces = model["vocab"] if isinstance(model["vocab"], Mapping) else dict(model["vocab"])
    if step["split"] and any("▁" in piece[1:] for piece in pieces):
        specs.warn(
            "sentencepiece does not cut text at spaces, so it will use the pieces that reach across one"
        )
    if step["prepend_scheme"] == "never":
        return {"escape_whitespaces": True}
    specs.warn("sentencepiece puts a space in front of a text even if it starts with one, unlike Metaspace")
    return {"escape_whitespaces": True, "add_dummy_prefix": True}


def _warn_of_losses(spec: Spec, tok: Tokenizer, options: Spec) -> None:
    if not tok.model.cacheable:
        specs.warn(
            "a SentencePiece model does not hold the setting for sampling, so the copy will not sample"
        )
    if tok.post_processor and any(
        len(tok.post_processor.template(pair)) > 1 + pair for pair in (False, True)
    ):
        specs.warn(
            "a SentencePiece model holds no template: its readers add bos and eos when they are asked to"
        )
    for option in ("truncation", "padding"):
        if spec.get(option):
            specs.warn(f"a SentencePiece model does not hold the stored {option}")
    decoders = {step["type"] for step in specs.steps(spec, "decoder")}
    if not decoders or not decoders <= _USUAL_DECODERS:
        specs.warn(
            "a SentencePiece model holds no decoder: its readers turn ▁ into a space, and join the pieces"
        )
    if flagged := [t.content for t in tok.added_tokens if t.lstrip or t.rstrip or t.single_word]:
        specs.warn(
            f"a SentencePiece model holds no lstrip, rstrip or single_word, which {flagged[0]!r:.60} has"
        )
    plain = [token.content for token in tok.added_tokens if not token.special]
    if plain and options["add_dummy_prefix"]:
        specs.warn(f"sentencepiece puts its ▁ only at the start of a text, and not after {plain[0]!r:.60}")


# Protobuf


def _piece_fields(piece: Piece) -> dict[int, str | float | int]:
    kind = {} if piece.kind == NORMAL else {3: piece.kind}
    return {1: piece.text, 2: piece.score, **kind}


def _trainer_fields(
    model: Spec, pieces: list[Piece], tok: Tokenizer, options: Spec, decoder: Spec
) -> dict[int, str | int]:
    fields: dict[int, str | int] = {3: _MODEL_TYPES[model["type"]], 4: len(pieces), 40: -1}
    fields |= {24: options["treat_whitespace_as_suffix"], 35: model["byte_fallback"]}
    for id_, piece in enumerate(pieces):
        if piece.kind == UNKNOWN:
            fields |= {40: id_, 44: decoder.get("surfaces", {}).get(piece.text, " ⁇ "), 45: piece.text}
    for role, (id_field, piece_field) in _ROLE_FIELDS.items():
        token = getattr(tok, role)
        role_id = None if token is None else tok.token_to_id(token)
        if role_id is not None and pieces[role_id].kind == CONTROL:
            fields |= {id_field: role_id, piece_field: token}
            continue
        fields[id_field] = -1
        if token is not None:
            specs.warn(f"sentencepiece takes only a control piece as its {role}, and {token!r:.60} is none")
    return fields


def _normalizer_message(charsmap: str, prefix: bool, squeezes: bool, marks: bool) -> bytes:
    name = "user_defined" if charsmap else "identity"
    return _message({1: name, 2: base64.b64decode(charsmap), 3: prefix, 4: squeezes, 5: marks})


def _message(fields: Mapping[int, bytes | str | float | int]) -> bytes:
    """A message in the wire format. Each field starts with its number, and three bits for its kind."""
    parts = []
    for number, value in sorted(fields.items()):
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value)]
        elif isinstance(value, float):
            parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _varint(number: int) -> bytes:
    """Seven bits to a byte, the lowest first. A negative number is written as its 64 bits."""
    number &= (1 << 64) - 1
    data = bytearray()
    while number > 0x7F:
        data.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*data, number])
