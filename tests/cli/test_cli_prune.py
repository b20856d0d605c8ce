"""`tokfw prune`."""

import json
from pathlib import Path

import pytest
import toys
from click.testing import CliRunner

import tokfw
from tokfw.cli import main
from tokfw.training import prune

TEXT = "the tide goes out, and the tide comes in"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text(TEXT)


def run(arguments):
    return CliRunner().invoke(main, ["prune", *arguments.split()], catch_exceptions=False)


@pytest.mark.parametrize(
    ("output", "ids_file"), [("new/", "new/old_ids.json"), ("new.json", "new.old_ids.json")]
)
def test_it_saves_what_prune_gives_and_the_rows_to_keep(output, ids_file):
    result = run(f"demo a.txt --vocab-size 280 -o {output}")
    expected, old_ids = prune(tokfw.load("demo"), [TEXT], 280)
    assert tokfw.load(output).model == expected.model
    assert json.loads(Path(ids_file).read_text()) == old_ids
    assert str(Path(ids_file)) in result.stdout


def test_the_json_report_has_the_rows_too():
    report = json.loads(run("demo a.txt --vocab-size 280 -o new.json --json").stdout)
    assert report["old_ids"] == json.loads(Path(report["old_ids_file"]).read_text())
    assert report["vocab_size"] == len(report["old_ids"]) == 280


def test_the_alphabet_goes_only_when_asked():
    toys.bert().save("bert.json")
    result = run("bert.json a.txt --vocab-size 40 -o new.json")
    assert (result.exit_code, list(Path().glob("new*"))) == (1, [])
    assert "need at least 57" in result.stderr
    assert run("bert.json a.txt --vocab-size 40 -o new.json --no-keep-alphabet").exit_code == 0
