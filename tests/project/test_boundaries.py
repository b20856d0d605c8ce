"""The rules on imports that import-linter cannot see: it reads neither .pyx files nor the plugins' tests."""

import re
import sys
import tomllib
from pathlib import Path

import pytest

import tokfw

ROOT = Path(__file__).resolve().parents[2]
PLUGINS = sorted(path.parent.name for path in ROOT.glob("plugins/*/__init__.py"))
FROM = r"^[ \t]*from[ \t]+([\w.]+)[ \t]+c?import[ \t]+(\([^)]*\)|.*)"


def sources(folder):
    return [
        path for path in sorted(folder.rglob("*")) if path.suffix in (".py", ".pyi", ".pyx", ".pxd", ".pxi")
    ]


def dotted_names(code):
    """Every dotted name that starts with one of the two packages, and every name imported from them."""
    names = re.findall(r"\btokfw(?:_plugins)?(?:\.\w+)+", code)
    for module, imported in re.findall(FROM, code, re.MULTILINE):
        items = re.sub("#.*|[()]", "", imported).split(",")
        names += [f"{module}.{item.split()[0]}" for item in items if item.strip()]
    return [name for name in names if name.split(".")[0] in ("tokfw", "tokfw_plugins")]


def plugins_named(code):
    return {name.split(".")[1] for name in dotted_names(code) if name.startswith("tokfw_plugins.")}


def private_names(code):
    return {name for name in dotted_names(code) if re.match(r"tokfw(\.\w+)*\._(?!_)", name)}


def test_the_search_finds_each_form_of_import():
    code = """
from tokfw_plugins import (
    a as x,  # a comment
    b,
)
from tokfw_plugins.c._kernel cimport Table
import tokfw_plugins.d
from tokfw import Token, _spec
from tokfw.files import _head
from tokfw.kernel cimport Model
print(tokfw._registry, tokfw.__version__)
"""
    assert plugins_named(code) == {"a", "b", "c", "d"}
    assert private_names(code) == {"tokfw._spec", "tokfw.files._head", "tokfw._registry"}


def test_no_plugin_is_imported_under_the_name_of_its_folder():
    tokfw.load("demo")
    assert [name for name in sys.modules if name.partition(".")[0] == "plugins"] == []


@pytest.mark.parametrize("plugin", PLUGINS)
def test_plugin_and_its_tests_name_no_other_plugin(plugin):
    for path in sources(ROOT / "plugins" / plugin):
        assert plugins_named(path.read_text(encoding="utf-8")) <= {plugin}, path


def test_kernels_of_the_core_name_no_plugin():
    for path in sources(ROOT / "tokfw"):
        if path.suffix in (".pyx", ".pxd"):
            assert plugins_named(path.read_text(encoding="utf-8")) == set(), path


def test_kernels_of_the_core_import_only_from_lower_layers():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["importlinter"]
    (layers,) = [contract["layers"] for contract in contracts["contracts"] if contract["type"] == "layers"]
    depth = {name.strip(): i for i, line in enumerate(layers) for name in line.split("|")}
    upward = set()
    for path in sources(ROOT / "tokfw"):
        if path.suffix in (".pyx", ".pxd"):
            own = path.relative_to(ROOT).parts[1]
            imported = {name.split(".")[1] for name in dotted_names(path.read_text(encoding="utf-8"))}
            upward |= {(own, name) for name in imported - {own} if depth.get(name, -1) <= depth[own]}
    # The kernel of the scanners reads its table of characters from its Python twin.
    assert upward == {("kernel", "text")}


@pytest.mark.parametrize("folder", [*(f"plugins/{plugin}" for plugin in PLUGINS), "examples/rwkv/src"])
def test_plugin_uses_no_private_name_of_the_core(folder):
    for path in sources(ROOT / folder):
        if path.parent.name != "tests":
            assert private_names(path.read_text(encoding="utf-8")) == set(), path


@pytest.mark.parametrize("plugin", PLUGINS)
def test_plugin_has_an_entry_point_and_uses_the_conformance_kit(plugin):
    assert f'{plugin} = "tokfw_plugins.{plugin}"' in (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    assert (ROOT / "plugins" / plugin / "tests" / f"test_{plugin}_conformance.py").is_file()
