"""What models share about vocabularies."""

import pytest

from tokfw import Tokenizer
from tokfw.vocab import byte_ids
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.spm_gguf import MergeByScore
from tokfw_plugins.unigram import Unigram
from tokfw_plugins.wordlevel import WordLevel
from tokfw_plugins.wordpiece import WordPiece


@pytest.mark.parametrize("kind", [MergeByScore, Unigram])
def test_a_model_copies_its_list_and_the_entries_in_it(kind):
    vocab, unmatched = [["<unk>", 0.0], ["a", -1.0], ["b", -2.0], ["ab", -0.5]], [0]
    tok = Tokenizer(kind(vocab, unmatched=unmatched))
    vocab[3][0] = "ba"
    vocab.clear()
    unmatched.append(3)
    assert tok.encode("ab").ids == [3]


@pytest.mark.parametrize("make", [WordLevel, WordPiece, lambda vocab: BPE(vocab, ignore_merges=True)])
def test_a_model_copies_its_dict(make):
    vocab = {"a": 0, "ab": 1}
    tok = Tokenizer(make(vocab))
    vocab.clear()
    assert tok.encode("ab").tokens == ["ab"]


def test_a_text_is_spelt_in_byte_tokens_whole_or_not_at_all():
    vocab = {"<0xC3>": 5, "<0xA9>": 7}
    assert (byte_ids("é", vocab), byte_ids("ü", vocab)) == ([5, 7], [])
