import pytest

import tokfw
from tokfw.testing import check
from tokfw_plugins.bpe_bytelevel import BPE


def bpe(tokens, merges, **options):
    return BPE({token: id_ for id_, token in enumerate(tokens)}, merges, **options)


TOKENS = ["<unk>", "a", "b", "é", "ab", "aa", "aab", "ba", "aéa", "<0xE4>", "<0xB8>", "<0xAD>"]
MERGES = ["a b", "a a", "a ab", "b a"]
MODELS = {
    "drops": bpe(TOKENS, MERGES, ignore_merges=True),
    "fallback": bpe(TOKENS, MERGES, unk_token="<unk>", fuse_unk=True, byte_fallback=True),
    "dropout": bpe(TOKENS, MERGES, unk_token="<unk>", dropout=0.5),
    "marks": bpe(
        ["<unk>", "a", "##a", "##b</w>", "ab</w>", "aa"],
        ["a ##b</w>", "a ##a"],
        unk_token="<unk>",
        continuing_subword_prefix="##",
        end_of_word_suffix="</w>",
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_model_keeps_the_laws(name):
    check(MODELS[name])


def test_whole_tokenizer_keeps_the_laws():
    check(tokfw.load("demo"), examples=40)
