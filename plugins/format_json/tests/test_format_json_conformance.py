import json

import pytest

from tokfw.testing import check_format

FLAGS = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
SAMPLE = {
    "version": "1.0",
    "added_tokens": [{"id": 0, "content": "<unk>", "special": True, **FLAGS}],
    "normalizer": {"type": "NFC"},
    "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
    "decoder": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
    "model": {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0], ["▁", -1], ["a", -2], ["▁a", -2.5]]},
}


@pytest.mark.parametrize("format", ["json", "json-2.0"])
def test_tokenizer_json_keeps_the_laws(tmp_path, format):
    (tmp_path / "tokenizer.json").write_text(json.dumps(SAMPLE), encoding="utf-8")
    check_format(tmp_path / "tokenizer.json", save_as=format, examples=40)


def test_vocab_txt_keeps_the_laws(tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\n##a\n.\n", encoding="utf-8")
    check_format(tmp_path / "vocab.txt", examples=40)
