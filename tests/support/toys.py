"""Tokenizers so small that a test can spell out what they give."""

import string

from tokfw import AddedToken, Tokenizer
from tokfw.text import BYTE_ALPHABET
from tokfw_plugins import decoders, normalizers, pre_tokenizers
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.post_bert import BertProcessing
from tokfw_plugins.post_roberta import RobertaProcessing
from tokfw_plugins.wordpiece import WordPiece


def numbered(*tokens):
    return {token: i for i, token in enumerate(tokens)}


def special(*contents):
    return [AddedToken(content, special=True) for content in contents]


def bert():
    """The ids are [PAD] 0, [UNK] 1, [CLS] 2, [SEP] 3, then a 4, b 5 and so on."""
    marks, letters = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"], string.ascii_lowercase
    return Tokenizer(
        WordPiece(numbered(*marks, *letters, *(f"##{letter}" for letter in letters), ",", "cat")),
        normalizer=normalizers.BertNormalizer(),
        pre_tokenizer=pre_tokenizers.BertPreTokenizer(),
        post_processor=BertProcessing(("[SEP]", 3), ("[CLS]", 2)),
        decoder=decoders.WordPiece(),
        added_tokens=special(*marks),
    )


def roberta(add_prefix_space=False):
    """Each byte is its own id. Then come Ġa 256, Ġb 257, ab 258, <s> 259 and </s> 260."""
    merges = [("Ġ", "a"), ("Ġ", "b"), ("a", "b")]
    return Tokenizer(
        BPE(numbered(*BYTE_ALPHABET, *map("".join, merges)), merges),
        pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space),
        post_processor=RobertaProcessing(("</s>", 260), ("<s>", 259), True, add_prefix_space),
        decoder=decoders.ByteLevel(),
        added_tokens=special("<s>", "</s>"),
    )


def llama():
    """Each byte is its own id. Then come <s> 256, ▁ 257, a 258, b 259, ▁a 260 and ▁b 261."""
    byte_tokens = [f"<0x{byte:02X}>" for byte in range(256)]
    vocab = numbered(*byte_tokens, "<s>", "▁", "a", "b", "▁a", "▁b")
    return Tokenizer(
        BPE(vocab, [("▁", "a"), ("▁", "b")], byte_fallback=True),
        normalizer=[normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")],
        decoder=[
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", 1),
        ],
        added_tokens=special("<s>"),
    )
