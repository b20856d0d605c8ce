"""Writes a small file of each format into a new folder, such as tests/stored/0.1, with what each must give.

Every later release has to read them, so a folder is made once and never again.
"""

import contextlib
import errno
import json
import os
import pickle
import sys
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import tokfw
from tokfw import AddedToken, Padding, Tokenizer, Truncation, corpus
from tokfw.text import BYTE_ALPHABET
from tokfw_plugins import decoders, format_sentencepiece, normalizers, post_bytelevel, pre_tokenizers
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.post_bert import BertProcessing
from tokfw_plugins.post_roberta import RobertaProcessing
from tokfw_plugins.post_template import TemplateProcessing
from tokfw_plugins.spm_gguf import from_vocab
from tokfw_plugins.unigram import Unigram
from tokfw_plugins.wordlevel import WordLevel
from tokfw_plugins.wordpiece import WordPiece

TEXTS = ["the cat sat", " The  cats, é語!\n", "a</s>that [SEP] <|end|> <think>hat", "the cat " * 6]
TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}"


def numbered(tokens: list[str]) -> dict[str, int]:
    return {token: id_ for id_, token in enumerate(tokens)}


def byte_level() -> Tokenizer:
    merges = [("a", "t"), ("t", "h"), ("th", "e"), ("Ġ", "c"), ("Ġc", "at"), ("h", "at"), ("Ã", "©")]
    return Tokenizer(
        BPE(numbered([*BYTE_ALPHABET, *map("".join, merges)]), merges),
        pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=False),
        decoder=decoders.ByteLevel(),
        added_tokens=[AddedToken("<|end|>", special=True), AddedToken("<think>", normalized=False)],
        bos_token="<|end|>",
        eos_token="<|end|>",
        chat_template={"default": TEMPLATE, "tool_use": "tools: " + TEMPLATE},
    )


def merge_by_score() -> Tokenizer:
    fallback = [f"<0x{byte:02X}>" for byte in range(256)]
    pieces = ["at", "th", "the", "▁c", "▁cat", "▁the", *"▁acehst"]
    scores = [0] * 259 + [-rank for rank in range(len(pieces))]
    types = [2, 3, 3, *[6] * 256, *[1] * len(pieces)]
    return from_vocab(["<unk>", "<s>", "</s>", *fallback, *pieces], scores, types)


def unigram() -> Tokenizer:
    pieces = ["▁the", "at", "▁cat", "▁s", "hat", *"▁acehst,é"]
    return Tokenizer(
        Unigram([("<unk>", 0), ("</s>", 0), *((p, -2.1 - i / 7) for i, p in enumerate(pieces))], unk_id=0),
        pre_tokenizer=[pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()],
        post_processor=TemplateProcessing("$A </s>", "$A </s> $B </s>", [("</s>", 1)]),
        decoder=decoders.Metaspace(),
        added_tokens=[AddedToken(token, special=True) for token in ("<unk>", "</s>")],
        eos_token="</s>",
        unk_token="<unk>",
    )


def word_piece() -> Tokenizer:
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    return Tokenizer(
        WordPiece(numbered([*special, "the", "cat", "##s", "s", "##at", "th", "e", "a", ",", "語"])),
        normalizer=normalizers.BertNormalizer(),
        pre_tokenizer=pre_tokenizers.BertPreTokenizer(),
        post_processor=TemplateProcessing(
            "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", 2), ("[SEP]", 3)]
        ),
        decoder=decoders.WordPiece(),
        added_tokens=[AddedToken(token, special=True) for token in special],
        truncation=Truncation(12),
        padding=Padding(pad_to_multiple_of=4),
        pad_token="[PAD]",
        unk_token="[UNK]",
    )


def word_level() -> Tokenizer:
    """Most of the components that the others lack, since a pickle names the module of each class."""
    n, p, d = normalizers, pre_tokenizers, decoders
    return Tokenizer(
        WordLevel(numbered(["<unk>", "<s>", "</s>", "the", "cat", "sat", ","])),
        normalizer=[
            n.Nmt(),
            n.NFKD(),
            n.NFD(),
            n.StripAccents(),
            n.NFC(),
            n.NFKC(),
            n.Lowercase(),
            n.Strip(),
        ],
        pre_tokenizer=[
            p.Split({"Regex": " +"}, "Removed"),
            p.Whitespace(),
            p.Punctuation(),
            p.Digits(),
            p.UnicodeScripts(),
            p.CharDelimiterSplit("|"),
            p.FixedLength(),
        ],
        post_processor=[post_bytelevel.ByteLevel(), RobertaProcessing(("</s>", 2), ("<s>", 1))],
        decoder=[d.CTC(), d.BPEDecoder(), d.Replace("a", "A"), d.ByteFallback(), d.Fuse(), d.Strip()],
    )


def sentence_piece() -> Tokenizer:
    return merge_by_score().replace(
        normalizer=[normalizers.Replace("é", "e"), format_sentencepiece.SentencePieceNormalizer()],
        post_processor=BertProcessing(("</s>", 2), ("<s>", 1)),
        decoder=format_sentencepiece.SentencePieceDecoder(),
    )


def results_of(tok: Tokenizer) -> dict[str, Any]:
    ids = [tok.encode(text).ids for text in TEXTS]
    settings = ("bos_token", "eos_token", "pad_token", "unk_token", "chat_template", "vocab_size")
    return {
        "ids": ids,
        "decoded": tok.decode_batch(ids, skip_special_tokens=False),
        "settings": {name: getattr(tok, name) for name in settings},
    }


def write_tokenizers(folder: Path) -> None:
    expected = {}
    for make in (byte_level, merge_by_score, unigram, word_piece):
        formats = {".json": "json", "-2.0.json": "json-2.0", ".gguf": "gguf"}
        for ending, format_ in (formats | {"/": "json"} if make is byte_level else formats).items():
            name = make.__name__ + ending
            with warnings.catch_warnings(action="ignore", category=tokfw.TokfwWarning):  # of small losses
                make().save(f"{folder}/{name}", format_)
            expected[name] = results_of(tokfw.load(folder / name))
    write_lines(folder / "expected.json", {"texts": TEXTS, **expected})


def fields_of(encoding: tokfw.Encoding) -> dict[str, Any]:
    names = ("ids", "tokens", "offsets", "type_ids", "attention_mask", "special_tokens_mask", "word_ids")
    fields = {name: getattr(encoding, name) for name in (*names, "sequence_ids")}
    return fields | {"overflowing": [window.ids for window in encoding.overflowing]}


def write_pickles(folder: Path) -> None:
    """Tokenizers, and an encoding of a pair that was truncated and padded."""
    makers = (byte_level, merge_by_score, unigram, word_piece, word_level, sentence_piece)
    tokenizers = {make.__name__: make() for make in makers}
    encoding = word_piece().encode("the cats", TEXTS[3], padding=Padding(length=14))
    (folder / "tokenizers.pickle").write_bytes(pickle.dumps(tokenizers))
    (folder / "encoding.pickle").write_bytes(pickle.dumps(encoding))
    expected = {name: results_of(tok) for name, tok in tokenizers.items()}
    write_lines(
        folder / "expected_pickles.json", {"texts": TEXTS, "encoding": fields_of(encoding), **expected}
    )


def write_lines(path: Path, entries: dict[str, Any]) -> None:
    lines = (f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in entries.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def write_corpora(folder: Path) -> None:
    """One run that finishes, and the same on a disk that is full after two shards."""
    tok = tokfw.load(folder / "byte_level")
    lines = [json.dumps({"text": f"{i} {TEXTS[i % 4]}", "notes": "x" * 90}) for i in range(28)]
    documents = folder / "documents.jsonl"
    documents.write_text("\n".join([lines[0], "a broken line", *lines[1:], ""]))
    options: dict[str, Any] = {"add_eos": True, "shard_size": 1000, "skip_bad": True}
    corpus.tokenize(tok, documents, folder / "finished", workers=1, **options)
    ids = list(corpus.Corpus(folder / "finished"))
    write_lines(folder / "expected_corpus.json", {"options": options, "ids": ids})

    def replace(source: Path, target: Path) -> None:
        if len(list(folder.glob("stopped/*.idx"))) == 2 and not target.name.startswith("shard-000001"):
            raise OSError(errno.ENOSPC, "No space left on device")
        os.rename(source, target)

    with mock.patch("os.replace", replace), contextlib.suppress(tokfw.InputError):
        corpus.tokenize(tok, documents, folder / "stopped", workers=1, **options)
    for pattern in ("finished/*.json*", "stopped/.progress/*"):  # these name the input by its whole path
        for path in folder.glob(pattern):
            path.write_bytes(path.read_bytes().replace(os.fsencode(folder), b"/data"))


def main(folder: Path) -> None:
    folder.mkdir(parents=True)
    write_tokenizers(folder)
    write_pickles(folder)
    write_corpora(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
