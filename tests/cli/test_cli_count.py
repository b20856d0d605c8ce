import contextlib
import gzip
import json
import os
import subprocess
import sys
import tracemalloc

import daily
import pytest
import real

import tokfw

TEXT = "Hello wörld\r\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").write_bytes(b"Hello world")
    (tmp_path / "b").write_bytes(TEXT.encode())
    return tmp_path


def rows(result):
    return [line.split() for line in result.stdout.splitlines()]


def test_each_file_has_a_row_and_two_have_a_total(monkeypatch):
    assert rows(daily.run(monkeypatch, "count", "gpt2", "a")) == [["2", "11", "5.50", "a"]]
    assert rows(daily.run(monkeypatch, "count", "gpt2", "a", "b"))[1:] == [
        ["6", "14", "2.33", "b"],
        ["8", "25", "3.12", "total"],
    ]


@pytest.mark.parametrize("name", daily.FAMILIES)
def test_a_file_counts_as_its_text_in_any_unicode_encoding(monkeypatch, folder, name):
    (folder / "c").write_bytes(TEXT.encode("utf-16"))
    (folder / "d").write_bytes(TEXT.encode("utf-8-sig"))
    tokens = 7 if name == "gguf" else len(real.theirs(name).encode(TEXT))
    report = json.loads(daily.run(monkeypatch, "count", name, "b", "c", "d", "--json").stdout)
    assert [(f["file"], f["tokens"], f["bytes"]) for f in report["files"]] == [(n, tokens, 14) for n in "bcd"]
    assert report["total"]["tokens"] == 3 * tokens


def test_standard_input_is_read_without_files_or_as_a_dash(monkeypatch):
    assert rows(daily.run(monkeypatch, "count", "gpt2", stdin="")) == [["0", "0", "-"]]
    result = daily.run(monkeypatch, "count", "bert", "-", "--no-special-tokens", stdin="hi")
    assert rows(result) == [["1", "2", "2.00", "-"]]


def test_a_bad_file_is_named_and_the_others_are_counted(monkeypatch, folder):
    (folder / "old").write_bytes(TEXT.encode("cp1252"))
    result = daily.run(monkeypatch, "count", "gpt2", "old", "gone\x1b", ".", "a")
    assert (result.exit_code, rows(result)[-1]) == (1, ["2", "11", "5.50", "total"])
    assert "old is not UTF-8: byte 7" in result.stderr
    assert "gone\\x1b: No such file" in result.stderr
    assert rows(daily.run(monkeypatch, "count", "gpt2", "old", "--encoding", "cp1252"))[0][:2] == ["6", "14"]


def test_with_a_field_the_documents_are_counted_as_corpus_reads_them(monkeypatch, folder):
    (folder / "data").mkdir()
    (folder / "data/a.jsonl.gz").write_bytes(gzip.compress(b'{"body": "Hello world"}\n{"body": "Hi"}\n'))
    (folder / "data/b.csv").write_bytes(b"id,body\r\n1,Hello\r\n")
    (folder / "data/README.md").write_text("About")
    result = daily.run(monkeypatch, "count", "bert", "data", "gone", "--field", "body", "--json")
    report = json.loads(result.stdout)
    assert [(f["tokens"], f["bytes"]) for f in report["files"]] == [(4 + 3, 13), (3, 5)]
    assert (result.exit_code, report["total"]["tokens"]) == (1, 10)
    assert "README.md" in result.stderr and "gone: no such file" in result.stderr


def test_an_archive_without_a_field_points_to_the_option(monkeypatch, folder):
    (folder / "a.jsonl.gz").write_bytes(gzip.compress(b'{"text": "Hi"}'))
    assert "use --field or --lines" in daily.run(monkeypatch, "count", "gpt2", "a.jsonl.gz").stderr


def test_lines_and_records_can_come_from_standard_input(monkeypatch):
    assert rows(daily.run(monkeypatch, "count", "gpt2", "--lines", stdin="Hi\n\nHi\n")) == [
        ["2", "4", "2.00"]
    ]
    result = daily.run(monkeypatch, "count", "gpt2", "--field", "text", stdin='{"text": "Hi"}')
    assert rows(result) == [["1", "2", "2.00"]]


def test_a_glob_that_no_shell_has_expanded_names_its_files(monkeypatch):
    assert [row[-1] for row in rows(daily.run(monkeypatch, "count", "gpt2", "[ab]"))] == ["a", "b", "total"]


def test_lack_of_memory_names_the_file(monkeypatch):
    def exhaust(*_, **__):
        raise MemoryError

    monkeypatch.setattr(tokfw.Tokenizer, "count", exhaust)
    result = daily.run(monkeypatch, "count", "gpt2", "a")
    assert (result.exit_code, result.stderr.split(".")[0]) == (1, "Error: a: there is not enough memory")


def test_an_unknown_encoding_is_wrong_usage(monkeypatch):
    assert daily.run(monkeypatch, "count", "gpt2", "a", "--encoding", "klingon").exit_code == 2


def test_memory_does_not_grow_with_the_files(monkeypatch, folder):
    (folder / "c").write_text(" ".join(["internationalization"] * 500))

    def peak(files):
        tracemalloc.start()
        daily.run(monkeypatch, "count", "gpt2", *["c"] * files)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    daily.run(monkeypatch, "count", "gpt2", "c")
    assert peak(40) < peak(2) + 50_000


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_long_work_shows_progress_on_a_terminal_and_none_in_the_output():
    reader, terminal = os.openpty()
    command = [sys.executable, "-Pm", "tokfw", "count", "demo", *["a"] * 1100]
    with open("out", "wb") as out:
        process = subprocess.Popen(command, stdout=out, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    screen = b""
    with open(reader, "rb", buffering=0) as file, contextlib.suppress(OSError):  # how Linux ends a terminal
        while part := file.read(4096):
            screen += part
    assert (process.wait(), b"Counting" in screen) == (0, True)
    with open("out") as out:
        assert [line.split()[-1] for line in out] == ["a"] * 1100 + ["total"]
