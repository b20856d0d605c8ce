"""The kernels that sample, against their Python twins."""

import tokfw
from tokfw._sampling import first_seed, tokenize_seeded
from tokfw.vocab import BYTE_TOKENS
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.spm_gguf import MergeByScore
from tokfw_plugins.unigram import Unigram

LETTERS = "abé猫"


def fuzz_sampling(data):
    """Three bytes choose the options, the next 24 make the vocabulary, and the rest spells a word."""
    if len(data) < 28:
        return
    kind, flags, strength = data[:3]
    word = "".join(LETTERS[byte & 3] for byte in data[27:])
    pieces, merges = ["?", *LETTERS[: 2 + flags % 3]], []
    for byte in data[3:27]:
        left, right = pieces[(byte >> 4) % len(pieces)], pieces[-1 - (byte & 15) % len(pieces)]
        merges.append((left, right))
        pieces += [] if left + right in pieces else [left + right]
    has_bytes = bool(flags & 4)
    pieces += BYTE_TOKENS if has_bytes else ()
    scored = [(piece, -float(data[3 + id_ % 24] % 5)) for id_, piece in enumerate(pieces)]
    vocab = {piece: id_ for id_, piece in enumerate(pieces)}
    if kind % 3 == 0:
        model = BPE(vocab, merges, unk_token="?" if flags & 8 else None, byte_fallback=has_bytes)
    elif kind % 3 == 1:
        model = MergeByScore(
            scored, 0, has_bytes, whole=[3] if flags & 8 else [], unused=[3] if flags & 16 else []
        )
    else:
        model = Unigram(scored, 0 if flags & 8 else None, has_bytes)
    model = model.with_sampling((strength + 1) / 256)
    encoding = tokfw.Tokenizer(model).encode(word, seed=strength)
    tokens = tokenize_seeded(model, word, first_seed(strength, [word]))
    assert encoding.ids == [token.id for token in tokens]
    assert encoding.offsets == [(token.start, token.end) for token in tokens]
