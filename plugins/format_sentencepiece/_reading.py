"""From a `.model` file to a spec. The field numbers are those of sentencepiece_model.proto."""

import base64
import math
import struct
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from tokfw import LoadError, specs
from tokfw.files import read_bytes
from tokfw.specs import Spec
from tokfw_plugins.format_sentencepiece._converting import convert
from tokfw_plugins.format_sentencepiece._pieces import (
    BYTE,
    CONTROL,
    NORMAL,
    UNKNOWN,
    UNUSED,
    USER_DEFINED,
    Piece,
)
from tokfw_plugins.format_sentencepiece._protobuf import (
    Message,
    Span,
    damage,
    fields,
    short_first_fields,
    text_and_float,
)
from tokfw_plugins.format_sentencepiece._standard import standard_normalizer

_PIECES, _TRAINER, _NORMALIZER, _DENORMALIZER = 1, 2, 3, 5
_ALGORITHMS = {1: "Unigram", 2: "BPE", 4: "characters"}
_ROLES = {"bos_token": (46, "<s>"), "eos_token": (47, "</s>"), "pad_token": (48, "<pad>")}


def read_model(path: Path, convert_to: object = None) -> Spec:
    """The spec that gives sentencepiece's ids, or with `convert_to` that which transformers makes."""
    data = read_bytes(path)
    ends = short_first_fields(data)
    parts = _parts(data, ends[-1])
    trainer, normalizer, denormalizer = (
        Message(data, *parts[n]) for n in (_TRAINER, _NORMALIZER, _DENORMALIZER)
    )
    algorithm, byte_fallback = _ALGORITHMS.get(trainer.get(3, 1)), trainer.get(35, False)
    if algorithm is None:
        raise LoadError(
            f"model_type {trainer.get(3, 1)} cannot be read, only 1 (Unigram), 2 (BPE) and 4 (char)"
        )
    pieces = [_piece(data, start + 2, end) for start, end in pairwise(ends)]
    pieces += [_piece(data, *span) for span in parts[_PIECES]]
    _check(pieces, byte_fallback)
    options = _normalizer(normalizer, trainer, pieces)
    about = {"format": f"SentencePiece ({algorithm})", **_roles(trainer, pieces)}
    if convert_to is not None:
        return about | convert(convert_to, pieces, _unk_id(pieces), byte_fallback, options)
    is_plain = not (options["precompiled_charsmap"] or options["remove_extra_whitespaces"])
    is_plain = is_plain and not options["treat_whitespace_as_suffix"]
    return about | {
        "model": _model(algorithm, pieces, byte_fallback),
        "normalizer": standard_normalizer(options) if is_plain else options,
        "decoder": _decoder(options, trainer, denormalizer, pieces),
        "added_tokens": [specs.added_token(pieces[i].text, i, special=True) for i in _ids(pieces, CONTROL)],
        "strip_segment_space": algorithm == "Unigram" and is_plain and options["add_dummy_prefix"],
    }


def _parts(data: bytes, start: int) -> dict[int, list[Span]]:
    """Where the messages from `start` on lie, by the number of their field."""
    parts = defaultdict(list)
    for number, value in fields(data, Span(start, len(data))):
        if isinstance(value, Span):
            parts[number].append(value)
        elif number <= _DENORMALIZER:
            position = parts[_PIECES][-1].end if parts[_PIECES] else start
            raise damage(position, f"field {number}, from here on, is not a message")
    # A file that is cut between two fields is still good protobuf, and its options come last.
    if not parts[_TRAINER] and not parts[_NORMALIZER]:
        raise damage(len(data), "the file ends among its pieces")
    if not parts[_NORMALIZER]:
        specs.warn("the SentencePiece model has no normalizer, so it may be cut off. The defaults are used.")
    return parts


def _piece(data: bytes, start: int, end: int) -> Piece:
    if usual := text_and_float(data, start, end):
        piece = Piece(*usual, NORMAL)
    else:
        message = Message(data, Span(start, end))
        piece = Piece(message.get(1, ""), message.get(2, 0.0), message.get(3, NORMAL))
    if not piece.text or not math.isfinite(piece.score) or not NORMAL <= piece.kind <= BYTE:
        raise damage(start, f"no piece can have the text, score and type {tuple(piece)!r:.80}")
    return piece


def _check(pieces: list[Piece], byte_fallback: bool) -> None:
    """Refuses the vocabularies that sentencepiece refuses."""
    ids: dict[str, int] = {}
    for id_, piece in enumerate(pieces):
        if ids.setdefault(piece.text, id_) != id_:
            raise LoadError(f"the piece {piece.text!r} has two ids, {ids[piece.text]} and {id_}")
    unknown = _ids(pieces, UNKNOWN)
    if len(unknown) > 1 or not (unknown or byte_fallback):
        raise LoadError(f"a SentencePiece model has one unknown piece, but this has {len(unknown)}")
    wanted = {f"<0x{byte:02X}>" for byte in range(256)} if byte_fallback else set()
    if wrong := wanted ^ {piece.text for piece in pieces if piece.kind == BYTE}:
        raise LoadError(
            f"the byte piece {min(wrong)!r} is missing or stray: byte_fallback is {byte_fallback}"
        )


def _ids(pieces: list[Piece], *kinds: int) -> list[int]:
    return [id_ for id_, piece in enumerate(pieces) if piece.kind in kinds]


def _unk_id(pieces: list[Piece]) -> int:
    """A model that falls back on bytes may have no unknown piece, and then never gives this id for one."""
    return (_ids(pieces, UNKNOWN) or _ids(pieces, BYTE))[0]


def _model(algorithm: str, pieces: list[Piece], byte_fallback: bool) -> Spec:
    shared = {"unk_id": _unk_id(pieces), "byte_fallback": byte_fallback}
    if algorithm == "Unigram":
        vocab = [[piece.text, _unigram_score(piece)] for piece in pieces]
        unmatched = _ids(pieces, UNKNOWN, CONTROL, UNUSED, BYTE)
        return {"type": "Unigram", "vocab": vocab, **shared, "float32": True, "unmatched": unmatched}
    unmatched = _ids(pieces, UNKNOWN, CONTROL, BYTE)
    if algorithm == "characters":
        unmatched += [id_ for id_ in _ids(pieces, NORMAL, UNUSED) if len(pieces[id_].text) > 1]
    return {
        "type": "MergeByScore",
        "vocab": [[piece.text, piece.score] for piece in pieces],
        **shared,
        "unmatched": unmatched,
        "whole": _ids(pieces, USER_DEFINED),
        "unused": _ids(pieces, UNUSED),
    }


def _unigram_score(piece: Piece) -> float:
    """A user-defined piece gets a float32 score that beats every split of it."""
    if piece.kind != USER_DEFINED:
        return piece.score
    return float(struct.unpack("f", struct.pack("f", 0.1 * (len(piece.text.encode()) - 1)))[0])


def _normalizer(normalizer: Message, trainer: Message, pieces: list[Piece]) -> Spec:
    return {
        "type": "SentencePieceNormalizer",
        "precompiled_charsmap": base64.b64encode(normalizer.get(2, b"")).decode(),
        "spared": [piece.text for piece in pieces if piece.kind == USER_DEFINED],
        "add_dummy_prefix": normalizer.get(3, True),
        "remove_extra_whitespaces": normalizer.get(4, True),
        "escape_whitespaces": normalizer.get(5, True),
        "treat_whitespace_as_suffix": trainer.get(24, False),
    }


def _decoder(options: Spec, trainer: Message, denormalizer: Message, pieces: list[Piece]) -> Spec:
    charsmap = denormalizer.get(2, b"")
    if charsmap and any(denormalizer.get(number, True) for number in (3, 4, 5)):
        raise LoadError("the denormalizer changes spaces, but tokfw can only apply its charsmap")
    strip = "once" if options["add_dummy_prefix"] else "never"
    surfaces = {piece.text: piece.text for piece in pieces if piece.kind == CONTROL and "▁" in piece.text}
    surfaces |= {piece.text: trainer.get(44, " ⁇ ") for piece in pieces if piece.kind == UNKNOWN}
    return {
        "type": "SentencePieceDecoder",
        "strip": "until_text" if options["remove_extra_whitespaces"] else strip,
        "byte_fallback": trainer.get(35, False),
        "surfaces": surfaces,
        "denormalizer": base64.b64encode(charsmap).decode(),
    }


def _roles(trainer: Message, pieces: list[Piece]) -> dict[str, str]:
    control = {piece.text for piece in pieces if piece.kind == CONTROL}
    names = {role: trainer.get(number, "") or default for role, (number, default) in _ROLES.items()}
    roles = {role: name for role, name in names.items() if name in control}
    unknown = _ids(pieces, UNKNOWN)
    return roles | ({"unk_token": pieces[unknown[0]].text} if unknown else {})
