"""Installs plugins where they last no longer than a test."""

import os
import shlex
import site
import subprocess
import sys
import sysconfig
import textwrap
import venv
from pathlib import Path

import pytest


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A function that puts a module and its distribution's metadata on this process's path."""
    folder, modules = tmp_path / "site", []
    folder.mkdir()
    monkeypatch.setattr("tokfw._discovery.registry._registered", {})

    def install(name, code, version="1.2", entry=None):
        info = folder / f"{name}-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        (info / "entry_points.txt").write_text(f"[tokfw]\n{entry or name} = {name}\n")
        (folder / f"{name}.py").write_text("import attrs, tokfw\n" + textwrap.dedent(code), encoding="utf-8")
        modules.append(name)
        monkeypatch.syspath_prepend(folder)
        os.utime(folder, ns=(0, len(modules) * 10**9))  # importlib.metadata caches a folder by its time
        monkeypatch.setattr("tokfw._discovery.registry._registry", None)

    yield install
    for name in modules:
        sys.modules.pop(name, None)


def new_shell(folder):
    """A function that runs commands in a new environment. It sees this one's packages, and no index."""
    if os.name == "nt":
        pytest.skip("needs a POSIX shell")
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (packages / "outer.pth").write_text(
        "".join(f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
    )
    python = shlex.quote(str(folder / "bin" / "python"))
    for command in ("pip", "pytest", "tokfw"):
        (folder / "bin" / command).write_text(f'#!/bin/sh\nexec {python} -P -m {command} "$@"\n')
        (folder / "bin" / command).chmod(0o755)
    # pip takes the value of this variable for "build isolation", whatever its name says.
    pip = {"PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_INDEX": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    env = {**os.environ, **pip, "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    def run(script, cwd):
        done = subprocess.run(["sh", "-ec", script], cwd=cwd, env=env, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
