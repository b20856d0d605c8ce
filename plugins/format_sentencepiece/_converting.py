"""A SentencePiece model in the standard components, as the classes of transformers 5 convert it.

This is what model families start from. Its ids can differ from those of sentencepiece: merges are ranked by
id, where sentencepiece goes by score, and Unigram adds its scores in double precision.
"""

import zlib
from itertools import chain, pairwise

from tokfw import InputError, specs
from tokfw.specs import Spec
from tokfw_plugins.format_sentencepiece._pieces import CONTROL, NORMAL, USER_DEFINED, Piece


def convert(
    algorithm: object, pieces: list[Piece], unk_id: int, byte_fallback: bool, normalizer: Spec
) -> Spec:
    """The model, the charsmap, the word marks and the added tokens. `normalizer` has the file's options."""
    metadata = {}
    if algorithm == "BPE":
        vocab = {piece.text: id_ for id_, piece in enumerate(pieces)}
        options = {"unk_token": pieces[unk_id].text, "fuse_unk": True, "byte_fallback": byte_fallback}
        model = {"type": "BPE", "vocab": vocab, "merges": _merges(vocab), **options}
        scores = {piece.text: piece.score for piece in pieces if piece.kind == NORMAL}
        if not all(first >= second for first, second in pairwise(s for p, s in scores.items() if len(p) > 1)):
            metadata = {"piece_scores": scores, "merges_checksum": _checksum(model)}
    elif algorithm == "Unigram":
        scored = [(piece.text, piece.score) for piece in pieces]
        model = {"type": "Unigram", "vocab": scored, "unk_id": unk_id}
    else:
        raise InputError(f'convert_to must be "BPE" or "Unigram", not {algorithm!r:.60}')
    charsmap, marks = (
        normalizer["precompiled_charsmap"],
        "always" if normalizer["add_dummy_prefix"] else "never",
    )
    return {
        "model": model,
        "metadata": metadata,
        "normalizer": {"type": "Precompiled", "precompiled_charsmap": charsmap} if charsmap else None,
        "pre_tokenizer": specs.metaspace(marks),
        "decoder": specs.metaspace(marks),
        "added_tokens": [
            specs.added_token(piece.text, id_, special=piece.kind == CONTROL)
            for id_, piece in enumerate(pieces)
            if piece.kind == CONTROL or (piece.kind == USER_DEFINED and algorithm == "BPE")
        ],
    }


def _merges(vocab: dict[str, int]) -> list[tuple[str, str]]:
    """Each way to cut a piece into two others: by the piece's id, and then the shortest left half first."""
    return sorted(specs.merges_of_ranks(vocab), key=lambda pair: (vocab[pair[0] + pair[1]], len(pair[0])))


def _checksum(model: Spec) -> int:
    return zlib.crc32(" ".join(chain.from_iterable(model["merges"])).encode(errors="replace"))


def with_source_scores(spec: Spec) -> Spec | None:
    """For a format that merges by score: a converted BPE model with the scores of its file again.

    None, unless those scores rank the pieces otherwise than the merges do, and the merges are unchanged.
    """
    model, metadata = spec["model"], spec.get("metadata", {})
    if model["type"] != "BPE" or "piece_scores" not in metadata:
        return None
    pieces, scores = sorted(model["vocab"], key=model["vocab"].get), metadata["piece_scores"]
    if metadata["merges_checksum"] != _checksum(model) or model["vocab"][pieces[-1]] >= len(pieces):
        return None
    specs.warn(
        "the file gets the scores that the model was trained with. This tokenizer ranks its merges by id, "
        "as transformers does, so the two can differ, as on runs of spaces."
    )
    by_score = {
        "type": "MergeByScore",
        "vocab": [(piece, scores.get(piece, 0.0)) for piece in pieces],
        "unk_id": model["vocab"].get(model["unk_token"]),
        "byte_fallback": model["byte_fallback"],
        "unmatched": [id_ for id_, piece in enumerate(pieces) if piece not in scores],
    }
    return spec | {"model": by_score}
