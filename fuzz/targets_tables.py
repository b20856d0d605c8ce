"""The tables that make a cache miss cheap: the pairs, the lexicon, and the words that are proven whole."""

from twins import Twins

import tokfw
from tokfw.text import BYTE_ALPHABET
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.pre_tokenizers import ByteLevel


def fuzz_whole_words(data):
    """The first byte chooses the options, and each further three a merge and its place in the list."""
    if len(data) < 4:
        return
    tokens, merges = list("abc"[: 2 + data[0] % 2]), []
    for left, right, place in zip(data[1:300:3], data[2::3], data[3::3], strict=False):
        pair = tokens[left % len(tokens)], tokens[right % len(tokens)]
        if len("".join(pair)) <= 40:
            merges.insert(place if place < 32 else len(merges), pair)
            tokens.append("".join(pair))
    vocab = {token: id_ for id_, token in enumerate(dict.fromkeys([*BYTE_ALPHABET, *tokens]))}
    model = BPE(vocab, merges, ignore_merges=data[0] & 6 == 0)
    twins = Twins(tokfw.Tokenizer(model, pre_tokenizer=ByteLevel(add_prefix_space=False)))
    for text in ("\n".join(tokens * 2), "".join(tokens[-8:])):
        twins.encode(text)
