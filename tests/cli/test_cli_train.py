"""`tokfw train`."""

import gzip
import json

import pytest
from click.testing import CliRunner

import tokfw
from tokfw.cli import _sample, main
from tokfw.training import train
from tokfw_plugins.wordpiece import WordPiece

TEXTS = [f"ภาษาไทย {n} คำถามและคำตอบ {n * n}" for n in range(50)]
SIZE = sum(len(text.encode()) for text in TEXTS)


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("\n".join(TEXTS), encoding="utf-8")
    (tmp_path / "a.jsonl.gz").write_bytes(
        gzip.compress("\n".join(json.dumps({"t": t}) for t in TEXTS).encode())
    )


def run(arguments):
    return CliRunner().invoke(main, ["train", *arguments.split()], catch_exceptions=False)


@pytest.mark.parametrize("source", ["a.jsonl.gz --field t", "a.txt --lines"])
def test_it_saves_what_train_gives_and_reports_bytes_per_token(source):
    result = run(f"demo {source} --vocab-size 300 --special <x> -o new/ --json")
    old, new = tokfw.load("demo"), tokfw.load("new")
    assert new.get_vocab() == train(old, TEXTS, 300, ["<x>"]).get_vocab()
    assert (new.eos_token, new.chat_template) == (old.eos_token, old.chat_template)
    assert json.loads(result.stdout) == {
        "output": "new/",
        "documents": 50,
        "bytes": SIZE,
        "vocab_size_before": old.vocab_size,
        "vocab_size": 300,
        "bytes_per_token_before": SIZE / sum(map(old.count, TEXTS)),
        "bytes_per_token_after": SIZE / sum(map(new.count, TEXTS)),
    }
    assert "Read 50 documents" in result.stderr


def test_with_extend_the_size_counts_the_old_tokens_too():
    old = tokfw.load("demo")
    result = run(f"demo a.txt --extend --vocab-size {old.vocab_size + 20} --special <x> -o new.json")
    new = tokfw.load("new.json")
    assert old.get_vocab().items() <= new.get_vocab().items()
    assert new.token_to_id("<x>") == old.vocab_size
    assert f"{old.vocab_size} before, {old.vocab_size + 20} after" in result.stdout


def test_an_untrained_source_has_no_figure_before():
    tokfw.Tokenizer(WordPiece()).save("empty.json")
    assert (
        "bytes per token  none before" in run("empty.json a.txt --lines --vocab-size 70 -o new.json").stdout
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.txt --vocab-size 100 -o new.json", "too small"),
        ("a.txt --vocab-size 100 --extend -o new.json", "leaves no room"),
        ("missing.txt --vocab-size 300 -o new.json", "missing.txt: no such file"),
        ("a.jsonl.gz --vocab-size 300 -o new.json", "a.jsonl.gz"),
        ("missing.txt --vocab-size 300 -o nowhere/new.json", "cannot write"),
        ("missing.txt --vocab-size 300 -o a.txt/new/", "cannot write"),
    ],
)
def test_bad_input_is_one_error_and_no_file(arguments, message, tmp_path):
    result = run(f"demo {arguments}")
    assert result.exit_code == 1
    assert message in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jsonl.gz", "a.txt"]


def test_the_sample_stays_small_and_spans_the_input(monkeypatch):
    monkeypatch.setattr(_sample, "_MOST_CHARACTERS", 20)
    sample, texts = _sample.Sample(), [f"{n:04}" for n in range(100)]
    assert list(sample.watch(texts)) == texts
    assert sample._parts == ["0000", "0032", "0064", "0096"]
