import re
import subprocess
import sys
from pathlib import Path

import pytest

import tokfw

PAGE = Path(__file__).resolve().parents[2] / "docs" / "kernels.md"


@pytest.mark.skipif(not tokfw.accelerated(), reason="the kernels are not in use")
@pytest.mark.slow
def test_the_kernel_in_the_docs_builds_outside_the_tree_and_passes_its_test(tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O0")
    for name, code in re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        (tmp_path / name).write_text(code)
    for arguments in (["setup.py", "build_ext", "--inplace"], ["-m", "pytest", "test_untab.py"]):
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
