"""A SentencePiece model in the standard components, as the classes of transformers 5 convert it.

This is what model families start from. Its ids can differ from those of sentencepiece: merges are ranked by
id, where sentencepiece goes by score, and Unigram adds its scores in double precision.
"""

from tokfw import InputError, specs
from tokfw.specs import Spec
from tokfw_plugins.format_sentencepiece._pieces import CONTROL, USER_DEFINED, Piece


def convert(
    algorithm: object, pieces: list[Piece], unk_id: int, byte_fallback: bool, normalizer: Spec
) -> Spec:
    """The model, the charsmap, the word marks and the added tokens. `normalizer` has the file's options."""
    if algorithm == "BPE":
        vocab = {piece.text: id_ for id_, piece in enumerate(pieces)}
        options = {"unk_token": pieces[unk_id].text, "fuse_unk": True, "byte_fallback": byte_fallback}
        model = {"type": "BPE", "vocab": vocab, "merges": _merges(vocab), **options}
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
