import json
import os
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from installing import install, new_shell  # noqa: F401

from tokfw.cli import main

ROOT = Path(__file__).resolve().parents[2]
KINDS = ["model", "normalizer", "pre-tokenizer", "post-processor", "decoder", "scanner", "format"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def new_plugin(name, kind="model"):
    return CliRunner().invoke(main, ["new-plugin", name, "--kind", kind])


@pytest.mark.slow
def test_each_kind_installs_and_passes_its_own_tests(tmp_path):
    for kind in KINDS:
        assert new_plugin(f"my-{kind}", kind).exit_code == 0
    run = new_shell(tmp_path / "env")
    run("pip install " + " ".join(f'"./my-{kind}[test]"' for kind in KINDS), ".")
    assert "20 passed" in run("pytest -W error::tokfw.TokfwWarning */tests", ".")
    listed = json.loads(run("tokfw plugins --json", "."))
    ours = {row["distribution"]: row["kind"] for row in listed["components"] if row["version"] == "0.1.0"}
    assert ours.items() >= {f"my-{kind}": kind.replace("-", "_") for kind in KINDS}.items()
    assert listed["failed"] == listed["conflicts"] == []


@pytest.mark.slow
def test_tutorial_works_as_written(tmp_path):
    """A block goes into the file that the line before it names, into Python's prompt, or into the shell."""
    page = (ROOT / "docs" / "plugin-tutorial.md").read_text(encoding="utf-8")
    run, session, output = new_shell(tmp_path / "env"), "", ""
    for lead, language, code in re.findall(r"([^\n]*)\n\n```(\w+)\n(.*?)^```$", page, re.M | re.S):
        if named := re.search(r"`([\w.]+\.(?:py|toml))`:$", lead):
            with open(named[1], "a", encoding="utf-8") as file:
                file.write(code)
        elif language == "python":
            session += code
        elif language == "sh":
            if session:
                Path("..", "session.py").write_text(
                    f"from tokfw_fewest import *\n{session}", encoding="utf-8"
                )
                run("PYTHONPATH=. python ../session.py", ".")
                session = ""
            output = run(code, ".")
        else:
            assert code.split() == output.split()
    assert not session
    assert "2 passed" in run("pytest", ".")


@pytest.mark.parametrize(
    ("name", "source", "cls"),
    [("tokfw-my-bpe", "tokfw_my_bpe", "MyBpe"), ("Big.BPE_2", "big_bpe_2", "BigBPE2"), ("x", "x", "X")],
)
def test_name_gives_the_package_and_the_class(name, source, cls):
    result = new_plugin(name)
    assert f"class {cls}(tokfw.Model)" in Path(name, "src", source, "__init__.py").read_text(encoding="utf-8")
    assert f'pip install -e "./{name}[test]"' in result.output
    assert os.listdir() == [name]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        *((name, "cannot name a package") for name in ["", "3d", "../up", "a b", "é", "a-", "x" * 300]),
        ("class", "keyword"),
        ("none", "keyword"),
        ("json", "there is a module json"),
        ("tokfw", "there is a module tokfw"),
        ("regex", "there is a module regex"),
        ("word-piece", 'has a model "WordPiece" already'),
    ],
)
def test_name_that_cannot_work_is_refused(name, message):
    result = new_plugin(name)
    assert (result.exit_code, os.listdir()) == (1, [])
    assert message in result.stderr


def test_installed_plugin_can_be_written_anew(install):  # noqa: F811
    install("again", "")
    assert new_plugin("again").exit_code == 0


def test_folder_that_exists_is_left_alone():
    Path("mine").mkdir()
    result = new_plugin("mine")
    assert (result.exit_code, os.listdir("mine")) == (1, [])
    assert "exists already" in result.stderr


def test_unknown_kind_is_wrong_usage():
    result = new_plugin("mine", "tokenizer")
    assert result.exit_code == 2
    assert "pre-tokenizer" in result.stderr
