"""Runs the examples in the README and the docs."""

import importlib
import re
from pathlib import Path

import pytest
import real

import tokfw

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    text = page.read_text(encoding="utf-8")
    for match in re.finditer(r"^```python\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        yield "\n" * text.count("\n", 0, match.start(1)) + match[1]  # so tracebacks give the page's lines


def case(page):
    """PyTorch and transformers take seconds to import."""
    is_slow = re.search(r"^(from|import) .*(torch|transformers)", "".join(blocks(page)), re.MULTILINE)
    return pytest.param(page, id=page.name, marks=[pytest.mark.slow] if is_slow else [])


@pytest.mark.parametrize("page", [case(page) for page in PAGES if any(blocks(page))])
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    if "patch()" in "".join(blocks(page)):
        request.addfinalizer(importlib.import_module("tokfw.integrations.transformers").unpatch)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tokfw._discovery.registry._registered", {})
    namespace = {"__name__": "__main__"}
    for block in blocks(page):
        if "AutoModel" in block:
            real.hub_file("HuggingFaceTB/SmolLM2-135M-Instruct", "config.json")  # skips with no hub
        try:
            exec(compile(block, page.name, "exec"), namespace)
        except ModuleNotFoundError as error:
            if error.name != "torch":
                raise
            real.unavailable("needs PyTorch")
        except tokfw.LoadError as error:
            if "hub is out of reach" not in str(error):
                raise
            real.unavailable(f"needs the hub: {error}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
