"""Merging shards into one data set for Megatron."""

import importlib.util
import json
from pathlib import Path

import pytest
import real
from click.testing import CliRunner
from shards import as_a_trainer_reads, jsonl, some_texts

import tokfw
from tokfw.cli import main
from tokfw.corpus import Corpus, tokenize, tokenize_texts
from tokfw_plugins.wordlevel import WordLevel

TOK = tokfw.load("demo")
TEXTS = ["", *some_texts(200)]


@pytest.fixture(autouse=True)
def _with_a_corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.jsonl").write_bytes(jsonl(TEXTS))
    assert tokenize(TOK, "a.jsonl", "shards", shard_size=2000).shards > 3


def test_merged_shards_have_the_bytes_of_one_large_shard():
    result = CliRunner().invoke(main, ["merge-shards", "shards", "-o", "merged/train.bin", "--json"])
    assert json.loads(result.stdout)["documents"] == len(TEXTS)
    tokenize(TOK, "a.jsonl", "one")
    assert sorted(path.name for path in Path("merged").iterdir()) == ["train.bin", "train.idx"]
    for suffix in (".bin", ".idx"):
        assert (
            Path(f"merged/train{suffix}").read_bytes()
            == Path(f"one/shard-000000-000000{suffix}").read_bytes()
        )
    assert as_a_trainer_reads(Path("merged")) == [TOK.encode(text).ids for text in TEXTS]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_megatron_s_own_reader_opens_a_shard_and_the_merged_files():
    if importlib.util.find_spec("megatron") is None:
        real.unavailable("needs torch and megatron-core")
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    wide = tokfw.Tokenizer(WordLevel({"?": 0, "a": 70_000}, "?"))
    tokenize_texts(wide, ["a", "b", "a"] * 400, "wide", shard_size=1000)
    for folder, dtype in (("shards", "uint16"), ("wide", "int32")):
        corpus = Corpus(folder)
        corpus.merge(f"{folder}-merged")
        merged, first = IndexedDataset(f"{folder}-merged"), IndexedDataset(f"{folder}/shard-000000-000000")
        assert merged.index.dtype.__name__ == dtype
        assert [merged[i].tolist() for i in range(len(merged))] == list(corpus)
        assert first[1].tolist() == corpus[1]


@pytest.mark.parametrize("suffix", [".bin", ".idx"])
def test_a_damaged_shard_is_named_and_leaves_no_file(suffix):
    path = Path(f"shards/shard-000002-000000{suffix}")
    path.write_bytes(path.read_bytes()[::-1])
    with pytest.raises(tokfw.InputError, match=rf"{path.name} is damaged"):
        Corpus("shards").merge("merged/train")
    assert list(Path("merged").iterdir()) == []


@pytest.mark.parametrize(
    ("prefix", "message"),
    [("shards", "is a folder"), ("new/", "is a folder"), ("shards/shard-000000-000000", "name of a shard")],
)
def test_a_prefix_that_cannot_be_meant_is_refused(prefix, message):
    with pytest.raises(tokfw.InputError, match=message):
        Corpus("shards").merge(prefix)


def test_more_shards_than_megatron_blends_get_a_warning(monkeypatch):
    monkeypatch.setattr("tokfw.corpus._summary.MOST_BLENDED", 3)
    with pytest.warns(tokfw.TokfwWarning, match="merge-shards"):
        tokenize(TOK, "a.jsonl", "shards", shard_size=2000)
