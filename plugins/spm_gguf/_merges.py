"""Between scores and a list of merges.

Whatever stands around it, a piece always comes from the same two halves: those that it gets as a word
by itself. So the two kinds of BPE agree if they rank the pieces alike and the list has those halves.
"""

import re
from collections import Counter
from collections.abc import Container, Iterator

from tokfw import Model
from tokfw.specs import Spec, added_token, regex, sequence, split, steps, warn
from tokfw_plugins.spm_gguf._specs import MARK_SPACES


def _cuts(piece: str, pieces: Container[str]) -> Iterator[tuple[str, str]]:
    for cut in range(1, len(piece)):
        if piece[:cut] in pieces and piece[cut:] in pieces:
            yield piece[:cut], piece[cut:]


def with_merge_list(spec: Spec) -> Spec:
    """The spec with a BPE model in the place of its MergeByScore."""
    model = spec["model"]
    pieces = [piece for piece, _ in model["vocab"]]
    left_out = {id_ for key in ("unmatched", "whole", "unused") for id_ in model.get(key, ())}
    scores = {piece: score for id_, (piece, score) in enumerate(model["vocab"]) if id_ not in left_out}
    merges = [halves for piece in scores for halves in _cuts(piece, scores)]
    # Of equal scores the leftmost pair wins, so a run of spaces grows at its left, longest piece first.
    merges.sort(key=lambda halves: (-scores[halves[0] + halves[1]], -len(halves[0]), -len(halves[1])))
    _warn_of_losses(model, scores, merges)
    bpe = {
        "type": "BPE",
        "vocab": {piece: id_ for id_, piece in enumerate(pieces)},
        "merges": merges,
        "unk_token": None if model.get("unk_id") is None else pieces[model["unk_id"]],
        "fuse_unk": True,
        "byte_fallback": model.get("byte_fallback", False),
    }
    return _keeping_whole({**spec, "model": bpe}, {pieces[id_]: id_ for id_ in model.get("whole", ())})


def _warn_of_losses(model: Spec, scores: dict[str, float], merges: list[tuple[str, str]]) -> None:
    if model.get("dropout"):
        warn("a list of merges has another kind of dropout than sentencepiece's, so the copy will not sample")
    if model.get("unused"):
        warn("a list of merges cannot pass through unused pieces, so words that need them will differ")
    # Runs of one character count as one piece: the order above serves them.
    made = {left + right for left, right in merges}
    kinds = {(scores[piece], piece if piece.strip(piece[0]) else piece[0]) for piece in made}
    if tied := [count for count in Counter(score for score, _ in kinds).values() if count > 1]:
        warn(f"{sum(tied)} pieces share scores, which merges cannot, so ids may differ where two overlap")
    reserved = {model["vocab"][id_][0] for id_ in model.get("whole", ())}
    pairs = (piece for piece in scores if len(piece) == 2 and piece not in made)
    if (piece := next((piece for piece in pairs if reserved.isdisjoint(piece)), None)) is not None:
        warn(f"no merge can make pieces such as {piece!r}, as their characters are not in the vocabulary")


def _keeping_whole(spec: Spec, whole: dict[str, int]) -> Spec:
    known = {token["content"] for token in spec.get("added_tokens", ()) if not token["special"]}
    whole = {
        piece: id_
        for piece, id_ in whole.items()
        if " " not in piece and ("▁" in piece or piece not in known)
    }
    if not whole:
        return spec
    if steps(spec, "normalizer") == [MARK_SPACES]:
        others = [
            token
            for token in spec.get("added_tokens", ())
            if token["content"] not in whole or token["special"]
        ]
        taken = {token["content"] for token in others}
        added = [
            added_token(piece, id_, normalized=True) for piece, id_ in whole.items() if piece not in taken
        ]
        return {**spec, "added_tokens": [*others, *added]}
    # An added token would get a word mark, in front of it or after it. A split leaves the marks alone.
    warn("user-defined pieces are kept whole by ignore_merges, which also keeps any text that spells a piece")
    cut_out = split(regex("|".join(map(re.escape, sorted(whole, key=len, reverse=True)))))
    pre_tokenizer = sequence("pre_tokenizer", [*steps(spec, "pre_tokenizer"), cut_out])
    return {**spec, "pre_tokenizer": pre_tokenizer, "model": spec["model"] | {"ignore_merges": True}}


def scores_of_merges(spec: Spec, model: Model) -> dict[str, float]:
    """Minus the index of the first merge that yields each piece. Other pieces come after all of those."""
    vocab, merges = spec["model"]["vocab"], spec["model"]["merges"]
    scores = dict.fromkeys(vocab, -float(len(merges)))
    for rank, (left, right) in reversed(list(enumerate(merges))):
        scores[left + right] = float(-rank)
    listed = {(left, right) for left, right in merges}
    added = {token["content"] for token in spec.get("added_tokens", ())}
    for piece in (piece for piece in vocab if piece not in added):
        if not listed.issuperset(_cuts(piece, vocab)) and len(model.tokenize(piece)) == 2:
            warn(f"llama.cpp joins any two halves of a piece, so it makes {piece!r}, which no merge does")
            break
    return scores
