"""Runs the terminal sessions in the docs. A line of "..." there stands for any lines."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest
import real

PAGES = sorted((Path(__file__).resolve().parents[2] / "docs").glob("*.md"))
SESSIONS = [
    pytest.param(session, id=page.stem + "-" + re.search(r"tokfw ([\w-]+)", session)[1])
    for page in PAGES
    for session in re.findall(
        r"^```console\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )
]


@pytest.mark.skipif(os.name == "nt", reason="the sessions are written for a POSIX shell")
@pytest.mark.parametrize("session", SESSIONS)
@pytest.mark.slow
def test_a_session_prints_what_the_page_shows(session, tmp_path):
    for name in ("gpt2", "bert"):
        real.tokenizer_json(name)
    environment = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
        run = subprocess.run(
            command, shell=True, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
        )
        pattern = ".*".join(map(re.escape, shown.removesuffix("\n").replace("...\n", "...").split("...")))
        assert re.fullmatch(pattern, run.stdout.removesuffix("\n"), re.DOTALL), run.stdout + run.stderr
