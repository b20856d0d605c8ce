"""Plugins from outside, found through real entry points."""

import importlib
import json
import pickle
import traceback
from pathlib import Path

import attrs
import pytest
import toy_model
from click.testing import CliRunner
from installing import install  # noqa: F401

import tokfw
from tokfw import Edit, PluginError, Slot, Special, Token, Tokenizer, Truncation
from tokfw.cli import main
from tokfw_plugins.pre_tokenizers import ByteLevel, Split

# ruff: noqa: F811 (a fixture is imported, and then named as an argument)

LETTERS = Path(toy_model.__file__).read_text(encoding="utf-8")
OTHERS = """
@attrs.frozen
class Sharp(tokfw.Normalizer):
    def normalize(self, text):
        return [tokfw.Edit(i, i + 1, "ss") for i, c in enumerate(text) if c == "ß"]

@attrs.frozen
class Undotted(tokfw.PreTokenizer):
    def split(self, text):
        return [(i, i + 1) for i, c in enumerate(text) if c != "."]

@attrs.frozen
class Ended(tokfw.PostProcessor):
    end: int

    def template(self, pair):
        return [tokfw.Slot(0), tokfw.Special(self.end, "$"), *[tokfw.Slot(1, 1)] * pair]

@attrs.frozen
class Dotted(tokfw.Decoder):
    def decode(self, tokens):
        return [".".join(tokens)]

@tokfw.hookimpl
def tokfw_components():
    return [Sharp, Undotted, Ended, Dotted]
"""
VOCAB = {"$": 0, "a": 1, "b": 2, "s": 3}
FILE = json.dumps({"version": "1.0", "model": {"type": "Letters", "vocab": VOCAB}})


def plugins(*options):
    result = CliRunner().invoke(main, ["plugins", *options])
    assert result.exit_code == 0, result.output
    return result.stdout


# A component with only its one method gets everything


@pytest.fixture
def tok(install):
    install("letters", LETTERS)
    install("others", OTHERS)
    letters, others = map(importlib.import_module, ["letters", "others"])
    return Tokenizer(
        letters.Letters(VOCAB),
        normalizer=others.Sharp(),
        pre_tokenizer=others.Undotted(),
        post_processor=others.Ended(0),
        decoder=others.Dotted(),
    )


def test_one_method_gives_offsets(tok):
    encoding = tok.encode("a.ßb")
    assert encoding.ids == [1, 3, 3, 2, 0]
    assert encoding.offsets == [(0, 1), (2, 3), (2, 3), (3, 4), (0, 0)]
    assert tok.encode_with_byte_offsets("ßb").offsets == [(0, 2), (0, 2), (2, 3), (0, 0)]


def test_one_method_gives_pairs_and_truncation(tok):
    encoding = tok.encode("ab", "aabb", truncation=Truncation(5, strategy="only_second"))
    assert (encoding.ids, encoding.type_ids) == ([1, 2, 0, 1, 1], [0, 0, 0, 1, 1])
    assert [window.ids for window in encoding.overflowing] == [[1, 2, 0, 2, 2]]


def test_one_method_gives_batches(tok):
    batch = tok.encode_batch(["ab", ("a", "b"), ""], padding=tokfw.Padding(pad_token="s"))
    assert [encoding.ids for encoding in batch] == [[1, 2, 0], [1, 0, 2], [0, 3, 3]]
    ids, bounds = tok.encode_batch_flat(["ab", "ß"] * 2000, threads=2)
    assert (list(ids), list(bounds)) == ([1, 2, 0, 3, 3, 0] * 2000, list(range(0, 12001, 3)))


def test_one_method_gives_streams(tok):
    stream = tok.decode_stream(prompt_ids=[1])
    assert [stream.step(2), stream.step(3), stream.flush()] == [".b", ".s", ""]


def test_one_method_gives_saving_loading_and_pickling(tok, tmp_path):
    tok.encode("ab")
    tok.save(tmp_path / "tokenizer.json")
    saved = json.loads((tmp_path / "tokenizer.json").read_bytes())
    assert saved["model"] == {"type": "Letters", "vocab": VOCAB}
    assert saved["post_processor"] == {"type": "Ended", "end": 0}
    for copy in (tokfw.load(tmp_path / "tokenizer.json"), pickle.loads(pickle.dumps(tok))):
        assert copy == tok
        assert copy.encode("a.ß").ids == [1, 3, 3, 0]


# Plugins that are missing, broken or at odds


def test_file_that_needs_a_missing_plugin_says_what_is_installed():
    with pytest.raises(tokfw.LoadError, match=r'"Letters" is not installed.*BPE.*WordPiece'):
        Tokenizer.from_str(FILE)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import no_such_library", "no_such_library"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("@tokfw.hookimpl\ndef tokfw_components():\n    return [int]", "is not a component"),
        ("@tokfw.hookimpl\ndef tokfw_components():\n    return 1 / 0", "ZeroDivisionError"),
        ("@tokfw.hookimpl\ndef tokfw_component():\n    return []", "tokfw_component"),
        ("@tokfw.hookimpl\ndef tokfw_read(no_such_argument):\n    pass", "no_such_argument"),
    ],
)
def test_plugin_that_fails_to_load_warns_and_harms_no_other(install, code, cause):
    install("broken", code)
    install("letters", LETTERS)
    with pytest.warns(tokfw.TokfwWarning, match=f"(?s)broken.*{cause}"):
        assert Tokenizer.from_str(FILE).encode("ab").ids == [1, 2]
    assert tokfw.load("demo").encode("ab").ids


def test_failed_plugin_is_named_again_when_its_type_is_asked_for(install):
    install("letters", "import no_such_library\n" + LETTERS)
    with pytest.warns(tokfw.TokfwWarning):
        tokfw.load("demo")
    with pytest.raises(tokfw.LoadError, match=r'"Letters" is not installed.*letters.*no_such_library'):
        Tokenizer.from_str(FILE)


def test_two_plugins_that_claim_a_name_are_both_named(install):
    install("first_one", LETTERS, entry="letters")
    install("second_one", LETTERS, entry="letters")
    with pytest.raises(PluginError, match=r'(?=.*first_one)(?=.*second_one).*"Letters"'):
        Tokenizer.from_str(FILE)
    assert tokfw.load("demo").encode("ab").ids
    (conflict,) = json.loads(plugins("--json"))["conflicts"]
    assert conflict in plugins()


def test_same_name_in_another_kind_is_no_conflict(install):
    install("letters", LETTERS)
    install("others", OTHERS.replace("Sharp", "Letters"))
    assert Tokenizer.from_str(FILE).encode("ab").ids == [1, 2]


def test_registered_class_replaces_an_installed_one(install):
    install("letters", LETTERS)
    script = {"attrs": attrs, "tokfw": tokfw, "__name__": __name__}
    exec(LETTERS, script)
    tokfw.register(script["Letters"])
    assert type(Tokenizer.from_str(FILE).model) is script["Letters"]


# Components that break the contract


def faulty(base, method, result):
    """A component of the class Faulty, whose method returns or raises `result`."""

    def own_method(self, *arguments, **keywords):
        if isinstance(result, Exception):
            raise result
        return result

    return attrs.frozen(type("Faulty", (base,), {method: own_method, "get_vocab": lambda self: VOCAB}))()


def holding(component):
    """A tokenizer in which every other stage has a kernel, if there are kernels."""
    if isinstance(component, tokfw.Model):
        return Tokenizer(component, pre_tokenizer=ByteLevel(add_prefix_space=False))
    return tokfw.load("demo").replace(**{component.kind: component})


CALLS = {
    "encode": lambda tok: tok.encode("ab").offsets,
    "count": lambda tok: tok.count("ab"),
    "batch": lambda tok: tok.encode_batch(["ab"] * 50, threads=2),
    "flat": lambda tok: tok.encode_batch_flat(["ab"] * 50, threads=2),
    "words": lambda tok: tok.encode(["ab"], is_pretokenized=True),
}
BAD_RESULTS = [
    *((tokfw.Model, "tokenize", [Token(id_, 0, 1)]) for id_ in (4, -1, 2**32 + 1, 2**70, "a")),
    *((tokfw.Model, "tokenize", [Token(1, *span)]) for span in [(0, 3), (-1, 1), (2, 1), (0, 2**32 + 1)]),
    *((tokfw.Model, "tokenize", result) for result in (None, [1], "ab")),
    *((tokfw.PreTokenizer, "split", spans) for spans in ([(0, 3)], [(-1, 1)], [(1, 2), (0, 1)], ["ab"])),
    *((tokfw.Normalizer, "normalize", [Edit(*edit)]) for edit in [(0, 3, ""), (0, 1, "\ud800"), (0, 1, 7)]),
    (tokfw.Normalizer, "normalize", "ab"),
    (tokfw.PreTokenizer, "rewrite", [Edit(2, 3, "")]),
    (tokfw.PreTokenizer, "at", "ab"),
    (tokfw.PostProcessor, "template", [Slot(2)]),
    (tokfw.PostProcessor, "template", [Slot(0), Special(-1, "x")]),
]


@pytest.mark.parametrize(("base", "method", "result"), BAD_RESULTS, ids=ascii)
def test_bad_result_is_a_plugin_error_that_names_the_class(base, method, result):
    for call in CALLS.values():
        with pytest.raises(PluginError, match="Faulty"):
            call(holding(faulty(base, method, result)))


def test_bad_trim_and_bad_pieces_name_the_class():
    for span in [(0, 9), (0.0, 0.5), None]:
        with pytest.raises(PluginError, match="Faulty"):
            CALLS["encode"](holding(faulty(tokfw.PostProcessor, "trim", span)))
    with pytest.raises(PluginError, match="Faulty"):
        holding(faulty(tokfw.Decoder, "decode", [1])).decode([100])


def test_scanner_with_a_span_out_of_bounds_is_named(install):
    code = """
    import tokfw.text

    class Faulty(tokfw.text.Scanner):
        def scan(self, text):
            return [(0, len(text) + 1)]

    @tokfw.hookimpl
    def tokfw_scanner(pattern):
        return Faulty() if pattern == "a+" else None
    """
    install("scanner", code)
    with pytest.raises(PluginError, match="Faulty"):
        holding(Split({"Regex": "a+"}, "Isolated")).encode("ab")


@pytest.mark.parametrize("error", [KeyError, TypeError, ValueError, AttributeError])
@pytest.mark.parametrize(
    ("base", "method"),
    [(tokfw.Model, "tokenize"), (tokfw.Normalizer, "normalize"), (tokfw.PreTokenizer, "split")],
)
def test_exception_comes_through_with_its_traceback(base, method, error):
    for call in CALLS.values():
        with pytest.raises(error, match="of its own") as caught:
            call(holding(faulty(base, method, error("of its own"))))
        assert type(caught.value) is error
        assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "own_method"


# tokfw plugins


def test_listing_shows_kind_distribution_version_and_failures(install):
    install("letters", LETTERS, version="3.4")
    install("broken", "import no_such_library")
    lines = plugins().splitlines()
    assert ["model", "Letters", "letters", "letters", "3.4", "no"] in map(str.split, lines)
    assert lines[-1].startswith("The plugin broken (broken 1.2) failed to load: ModuleNotFoundError")
    assert [failure["plugin"] for failure in json.loads(plugins("--json"))["failed"]] == ["broken"]


def test_listing_has_the_bundled_scanners_and_formats_and_says_what_is_compiled():
    rows = {(row["kind"], row["name"]): row for row in json.loads(plugins("--json"))["components"]}
    assert rows["format", "format_json"]["version"] == tokfw.__version__
    assert rows["model", "BPE"]["compiled"] is tokfw.accelerated()
    assert rows["scanner", "split_gpt2"]["compiled"] is tokfw.accelerated()
