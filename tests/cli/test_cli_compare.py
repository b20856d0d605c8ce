"""`tokfw compare`."""

import json
import re

import pytest
import toys
from click.testing import CliRunner

import tokfw
from tokfw.cli import main
from tokfw.cli._compare import figures
from tokfw_plugins.wordlevel import WordLevel


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toys.bert().save("bert.json")
    toys.llama().save("llama.json")
    (tmp_path / "a.txt").write_text("a b 猫", encoding="utf-8")
    (tmp_path / "b.jsonl").write_text('{"text": "ab"}\n{"text": "a"}\n')


def run(arguments, **options):
    arguments = arguments.split() if isinstance(arguments, str) else arguments
    return CliRunner().invoke(main, ["compare", *arguments], catch_exceptions=False, **options)


def test_each_figure_is_what_counting_the_tokens_gives():
    report = json.loads(run("bert.json llama.json --on a.txt b.jsonl --json").stdout)
    first, second = report["inputs"]
    assert (first["input"], first["documents"], first["bytes"], first["words"]) == ("a.txt", 1, 7, 3)
    assert first["tokenizers"] == [
        {  # a, b, [UNK]
            "source": "bert.json",
            "vocab_size": 58,
            "tokens": 3,
            "bytes_per_token": 7 / 3,
            "tokens_per_word": 1,
            "unknown_rate": 1 / 3,
            "byte_fallback_rate": 0,
            "vocabulary_used": 3 / 58,
        },
        {  # ▁a, ▁b, ▁ and three bytes
            "source": "llama.json",
            "vocab_size": 262,
            "tokens": 6,
            "bytes_per_token": 7 / 6,
            "tokens_per_word": 2,
            "unknown_rate": 0,
            "byte_fallback_rate": 0.5,
            "vocabulary_used": 6 / 262,
        },
    ]
    assert (second["documents"], report["total"]["bytes"]) == (2, 10)
    # BERT has used "a" in both inputs, and it counts once.
    assert report["total"]["tokenizers"][0]["vocabulary_used"] == 4 / 58


def test_the_table():
    assert run("bert.json llama.json --on a.txt").stdout == (
        "a.txt: 1 document, 7 bytes, 3 words\n"
        "tokenizer   tokens  bytes/token  tokens/word  unknown  byte fallback  vocabulary used\n"
        "bert.json        3         2.33         1.00   33.33%          0.00%            5.17%\n"
        "llama.json       6         1.17         2.00    0.00%         50.00%            2.29%\n"
    )


@pytest.mark.parametrize(
    "arguments",
    [
        "demo --on a.txt --on b.jsonl --json",
        "--on=a.txt b.jsonl --json demo",
        "--json demo --on a.txt b.jsonl",
    ],
)
def test_the_inputs_can_be_given_in_any_way(arguments):
    assert [each["input"] for each in json.loads(run(arguments).stdout)["inputs"]] == ["a.txt", "b.jsonl"]


def test_the_page_has_a_bar_for_each_figure_and_names_stay_text(tmp_path):
    (tmp_path / "a&b.txt").write_text("a b 猫", encoding="utf-8")
    result = run(["bert.json", "llama.json", "--on", "a&b.txt", "--html", "page.html"])
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert re.findall(r'<rect width="([\d.]+)%"', page) == ["72.00", "36.00"]
    assert ">2.33 (33% unknown)<" in page and ">1.17<" in page
    assert "a&amp;b.txt" in page and "a&b" not in page
    assert "33.33%" in page and "33.33%" in result.stdout


def test_text_with_no_token_has_no_ratios(tmp_path):
    (tmp_path / "blank.txt").write_text("  ")
    assert run("bert.json --on blank.txt --html page.html").stdout.split()[-6:] == ["0", *"----", "0.00%"]


def test_the_unknown_role_counts_only_if_the_model_gives_it(tmp_path):
    toys.roberta().replace(unk_token="</s>").save("gpt/")
    (tmp_path / "c.txt").write_text("a</s>")
    assert json.loads(run("gpt --on c.txt --json").stdout)["total"]["tokenizers"][0]["unknown_rate"] == 0


def test_words_are_counted_across_the_parts_of_a_long_text(monkeypatch):
    text = "one two  three\nfour \u3000 five"
    for size in range(1, 9):
        monkeypatch.setattr(figures, "_CHARACTERS_AT_ONCE", size)
        assert figures._word_count(text) == 5


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("demo", 2, "Missing option '--on'"),
        ("--on a.txt demo", 2, "Missing argument 'SOURCE...'"),
        ("demo --on nothing.txt", 1, "nothing.txt"),
        ("demo --on a.txt --html nowhere/page.html", 1, "cannot write"),
        ("demo --on a.txt --html .", 1, "it is a folder"),
        ("demo words.json --on a.txt", 1, "words.json cannot encode a.txt"),
    ],
)
def test_mistakes_are_named(arguments, status, message):
    tokfw.Tokenizer(WordLevel({"a": 0})).save("words.json")
    result = run(arguments)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr
