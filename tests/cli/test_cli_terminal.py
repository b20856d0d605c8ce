"""What every command does for the terminal that it runs in."""

import sys
import types

import click
import pytest
from click.testing import CliRunner

import tokfw
from tokfw.cli import main

ESCAPE = "\x1b]0;title\x07"


def test_no_error_sends_an_escape_sequence_from_a_file_to_the_terminal(tmp_path):
    (tmp_path / f"a{ESCAPE}.json").write_text("{")
    result = CliRunner().invoke(main, ["info", str(tmp_path / f"a{ESCAPE}.json")], color=True)
    assert result.exit_code == 1
    assert "\\x1b]0;title\\x07" in result.stderr and "\x1b" not in result.stderr


def test_lack_of_memory_is_one_line(monkeypatch):
    def exhaust(*_, **__):
        raise MemoryError

    monkeypatch.setattr(tokfw.Tokenizer, "encode", exhaust)
    result = CliRunner().invoke(main, ["encode", "demo", "a"])
    assert (result.exit_code, result.stderr) == (1, "Error: there is not enough memory for this input\n")


def test_on_windows_a_text_is_not_taken_for_a_wildcard(tmp_path, monkeypatch, capsys):
    (tmp_path / "a.txt").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(click.core, "os", types.SimpleNamespace(**vars(click.core.os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["tokfw", "encode", "demo", "*"])
    with pytest.raises(SystemExit):
        main()
    assert capsys.readouterr().out.split() == [str(id_) for id_ in tokfw.load("demo").encode("*").ids]
