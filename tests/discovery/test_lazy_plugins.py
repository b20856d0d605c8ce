"""A plugin whose entry points list what it offers is imported only when that is needed."""

import os
import subprocess
import sys
import textwrap

import pytest
from installing import install  # noqa: F401

import tokfw
from tokfw._discovery.registry import Registry, registry
from tokfw.text import compile_pattern

# ruff: noqa: F811 (a fixture is imported, and then named as an argument)

QUIET = """
@attrs.frozen
class Quiet(tokfw.Normalizer):
    def normalize(self, text):
        return []

@tokfw.hookimpl
def tokfw_components():
    return [Quiet]
"""
SCANNER = """
import tokfw.text

class Own(tokfw.text.Scanner):
    def scan(self, text):
        return [(0, 1)]

@tokfw.hookimpl
def tokfw_scanner(pattern):
    return Own() if pattern == "a+" else None
"""
SPEC = {"model": {"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "a"}, "normalizer": {"type": "Quiet"}}


@pytest.fixture
def install_with(install, tmp_path):
    """Installs a plugin with the given text as its entry points."""

    def install_with(name, code, entry_points):
        install(name, code)
        (tmp_path / "site" / f"{name}-1.2.dist-info" / "entry_points.txt").write_text(entry_points)

    return install_with


def output_of(code, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(code), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout.split()


@pytest.mark.parametrize("main_group", ["", "[tokfw]\nquiet = quiet\n"])
def test_plugin_is_imported_when_a_file_names_its_type(install_with, main_group):
    install_with("quiet", QUIET, main_group + "[tokfw.normalizer]\nQuiet = quiet\n")
    tokfw.load("demo").to_str()
    assert "quiet" not in sys.modules
    assert type(tokfw.Tokenizer.from_spec(SPEC).normalizer).__module__ == "quiet"
    assert [plugin.name for plugin in registry().plugins].count("quiet") == 1


def test_plugin_is_imported_when_its_hook_is_called(install_with):
    install_with("scanner", SCANNER, "[tokfw.scanner]\nscanner = scanner\n")
    tokfw.Tokenizer.from_spec({"model": SPEC["model"]})
    assert "scanner" not in sys.modules
    assert list(compile_pattern({"Regex": "a+"}).scan("aaa")) == [(0, 1)]


def test_order_of_a_hooks_plugins_does_not_depend_on_which_was_imported_first(install_with):
    for name in ("One", "Two"):
        listed = f"[tokfw.normalizer]\n{name} = {name}\n[tokfw.scanner]\nany = {name}"
        install_with(name, QUIET.replace("Quiet", name) + SCANNER, listed)
    answers = []
    for first in ("One", "Two"):
        found = Registry()
        found.find("normalizer", first, "normalizer")
        answers.append([hook.plugin.__name__ for hook in found.hook.tokfw_scanner.get_hookimpls()])
    assert answers[0] == answers[1]
    assert {"One", "Two"} <= set(answers[0])


def test_type_that_a_listed_and_an_unlisted_plugin_claim_is_a_conflict(install, install_with):
    install_with("listed", QUIET, "[tokfw.normalizer]\nQuiet = listed\n")
    install("plain", QUIET)
    with pytest.raises(tokfw.PluginError, match=r"(?=.*listed)(?=.*plain)"):
        tokfw.Tokenizer.from_spec(SPEC)


@pytest.mark.parametrize(
    ("listed", "advice"),
    [
        ("[tokfw.scanner]\nquiet = quiet", r'Add Quiet = "quiet" under .*"tokfw.normalizer"'),
        ("[tokfw.normalizer]\nQuiet = quiet", r'Add quiet = "quiet" under .*"tokfw.scanner"'),
    ],
)
def test_incomplete_list_is_a_failure_that_says_what_to_add(install_with, listed, advice):
    install_with("quiet", QUIET + SCANNER, listed)
    with pytest.warns(tokfw.TokfwWarning, match=advice), pytest.raises(tokfw.LoadError, match=advice):
        tokfw.Tokenizer.from_spec(SPEC)


@pytest.mark.parametrize("imported_by_the_program", [False, True])
def test_plugin_may_load_a_tokenizer_while_it_is_imported(install, imported_by_the_program):
    install(
        "quiet",
        'DEMO = tokfw.load("demo")\n' + QUIET.replace("return [Quiet]", "return DEMO.to_str() and [Quiet]"),
    )
    if imported_by_the_program:
        __import__("quiet")
    assert tokfw.Tokenizer.from_spec(SPEC).encode("a").ids == [0]


def test_every_bundled_plugin_lists_all_that_it_offers():
    assert [plugin.failure for plugin in registry().plugins if plugin.failure] == []


def test_loading_a_file_imports_no_model_but_its_own():
    modules = output_of("import sys, tokfw; tokfw.load('demo').encode('a'); print(*sys.modules)")
    assert "tokfw_plugins.bpe_bytelevel" in modules
    assert not {"tokfw_plugins.unigram", "tokfw_plugins.spm_gguf._model", "importlib.metadata"} & set(modules)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_child_that_is_forked_while_a_thread_imports_a_plugin_can_use_it(install, tmp_path):
    install("quiet", "import __main__, time\n__main__.importing.set()\ntime.sleep(0.1)\n" + QUIET)
    code = f"""
    import os, signal, sys, threading, tokfw
    sys.path.append(sys.argv[1])
    importing = threading.Event()
    threading.Thread(target=tokfw.Tokenizer.from_spec, args=[{SPEC}]).start()
    importing.wait()
    if not (child := os.fork()):
        signal.alarm(30)
        os._exit(tokfw.Tokenizer.from_spec({SPEC}).count("a"))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert output_of(code, tmp_path / "site") == ["1"]
