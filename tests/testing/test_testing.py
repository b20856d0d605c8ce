"""The conformance kit catches a broken plugin of each kind, and shows the law and the smallest input."""

import functools
import itertools
import re
import subprocess
import sys
import threading

import attrs
import pytest
import toy_model
from installing import install  # noqa: F401

import tokfw
from tokfw import Edit, Slot, Special, Token
from tokfw.testing import Violation, check, check_format, check_scanner
from tokfw_plugins.wordlevel import WordLevel

# ruff: noqa: F811 (a fixture is imported, and then named as an argument)

SPANS = "spans are in order and in bounds"
NO_EXCEPTION = "no input raises an exception"
TWICE = "the same input gets the same answer twice"
SPEC = "a copy made from the spec is equal"
PICKLE = "a pickled copy is equal"
COUNTER = itertools.count()


def violation(call, *arguments, **options):
    with pytest.raises(Violation) as caught:
        call(*arguments, **options)
    return caught.value


@attrs.frozen
class Letters(toy_model.Letters):
    vocab: dict[str, int] = attrs.field(factory=lambda: {"a": 0, "b": 1, "é": 2})


@attrs.frozen
class StrayId(Letters):
    def tokenize(self, word):
        return [Token(7, 0, len(word))] if "ba" in word else super().tokenize(word)


@attrs.frozen
class ByteSpans(Letters):
    def tokenize(self, word):
        return [Token(self.vocab[word[0]], 0, len(word.encode()) if word[0] == "é" else 1)]


@attrs.frozen
class Backwards(Letters):
    def tokenize(self, word):
        return super().tokenize(word)[::-1]


@attrs.frozen
class Crashes(Letters):
    def tokenize(self, word):
        return [Token(self.vocab["bb"], 0, 2)] if word.startswith("bb") else super().tokenize(word)


@attrs.frozen
class Unsteady(Letters):
    def tokenize(self, word):
        return [Token(next(COUNTER) % 3, 0, 1)]


@attrs.frozen
class UnsteadyAndSaysSo(Unsteady):
    cacheable = False


@attrs.frozen
class IgnoresItsSeed(UnsteadyAndSaysSo):
    def tokenize_at_random(self, word, random):
        return self.tokenize(word)


@attrs.frozen
class KeepsItsId(tokfw.PostProcessor):
    def template(self, pair):
        return [Special(0, "a"), *super().template(pair)]

    def with_ids(self, ids):
        return self


@attrs.frozen
class RefusesAll(Letters):
    def tokenize(self, word):
        raise tokfw.InputError("no")


@attrs.frozen
class LowersByNewPlaces(tokfw.Normalizer):
    def normalize(self, text):
        return [Edit(0, len(text.lower()), text.lower())]


@attrs.frozen
class ReturnsText(tokfw.Normalizer):
    def normalize(self, text):
        return text.lower()


@attrs.frozen
class Overlaps(tokfw.PreTokenizer):
    def split(self, text):
        return [(0, len(text)), *(match.span() for match in re.finditer("--", text))]


@attrs.frozen
class BadOnlyInside(tokfw.PreTokenizer):
    def at(self, place):
        return Overlaps() if place is tokfw.Place.INSIDE else self


@attrs.frozen
class ForgetsThePair(tokfw.PostProcessor):
    def template(self, pair):
        return [Special(0, "a"), Slot(0)]


@attrs.frozen
class TrimsTooMuch(tokfw.PostProcessor):
    def trim(self, token, start, end, first):
        return start + len(token) - len(token.lstrip(" ")), end


@attrs.frozen
class TrimsInSecret(tokfw.PostProcessor):
    trims = False

    def trim(self, token, start, end, first):
        return (end, end) if token == " " else (start, end)


@attrs.frozen
class Reverses(tokfw.Decoder):
    def decode(self, tokens):
        return tokens[::-1]


@attrs.frozen
class Misspells(tokfw.Decoder):
    mark: str = "~"

    def decode(self, tokens):
        return [token.replace(self.mark, " ") for token in tokens]

    def spell(self, token, first):
        return token.replace(self.mark, "")


@attrs.frozen
class GivesBytes(tokfw.Decoder):
    def decode(self, tokens):
        return [token.encode() for token in tokens]


class Idle(tokfw.Normalizer):
    __slots__ = ()

    def normalize(self, text):
        return []


@attrs.define
class Mutable(Idle):
    flag: bool = False


@attrs.frozen
class HoldsCode(Idle):
    rule: object = str.lower


@attrs.frozen
class DoublesItsField(Idle):
    mark: str = attrs.field(default="x", converter=lambda mark: mark * 2)


@attrs.frozen
class Lowercase(Idle):
    """It has the name of an installed normalizer."""


@attrs.frozen(slots=False)
class KeepsALock(Idle):
    @functools.cached_property
    def _lock(self):
        return threading.Lock()

    def normalize(self, text):
        with self._lock:
            return []


@pytest.mark.parametrize(
    ("component", "law", "smallest"),
    [
        (StrayId(), "ids are in the vocabulary", "ba"),
        (ByteSpans(), SPANS, "é"),
        (Backwards(), SPANS, "aa"),
        (Crashes(), NO_EXCEPTION, "bb"),
        (Unsteady(), TWICE, "a"),
        (IgnoresItsSeed(), "a seed repeats a sample", "a"),
        (KeepsItsId(), "with_ids gives the template those ids", ""),
        (RefusesAll(), "some input is accepted", None),
        (LowersByNewPlaces(), SPANS, "İ"),
        (ReturnsText(), SPANS, "a"),
        (TrimsTooMuch(), SPANS, "  "),
        (TrimsInSecret(), "trims says whether trim changes anything", " "),
        (ForgetsThePair(), "a template holds each sequence, and special tokens", ""),
        (Misspells(), "spell equals decode", ["~"]),
        (GivesBytes(), "decode returns pieces of text", ["a"]),
        (Idle(), "a component is a frozen attrs class", None),
        (Mutable(), "a component is a frozen attrs class", None),
        (HoldsCode(), SPEC, None),
        (DoublesItsField(), SPEC, None),
        (Lowercase(), SPEC, None),
        (KeepsALock(), PICKLE, None),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, tokfw.Component) else "",
)
def test_broken_component_is_caught(component, law, smallest):
    caught = violation(check, component)
    assert (caught.law, caught.input) == (law, smallest)
    assert f'{type(component).__name__} breaks the law "{law}"' in str(caught)
    assert (f"smallest input: {smallest!r}" in str(caught)) == (smallest is not None)


@pytest.mark.parametrize("component", [Overlaps(), BadOnlyInside()], ids=repr)
def test_given_text_is_tried_and_cut_down(component):
    caught = violation(check, component, texts=["well--maybe not"])
    assert (caught.law, caught.input) == (SPANS, "--")


def test_decoder_that_takes_text_back_is_caught():
    caught = violation(check, Reverses())
    assert (caught.law, len(caught.input)) == ("a stream equals decode", 2)


def test_exception_is_the_cause_of_the_violation():
    assert isinstance(violation(check, Crashes()).__cause__, KeyError)


@pytest.mark.parametrize("model", [Letters(), UnsteadyAndSaysSo()], ids=lambda model: model.type_name)
def test_model_may_lack_characters_and_may_be_random_if_it_says_so(model):
    check(model)


def test_whole_tokenizer_is_caught_with_a_template_id_outside_its_vocabulary():
    spec = {"type": "BertProcessing", "cls": ["?", 0], "sep": ["?", 9]}
    tok = tokfw.Tokenizer.from_spec(
        {"model": {"type": "WordLevel", "vocab": {"<unk>": 0}}, "post_processor": spec}
    )
    assert "9" in str(violation(check, tok))


@attrs.frozen
class WrongKernel(WordLevel):
    def kernel(self):
        return WordLevel(self.vocab | {"b": 1, "a": 2}).kernel()


@pytest.mark.skipif(not tokfw.accelerated(), reason="needs the kernels")
def test_kernel_that_differs_from_its_twin_is_caught():
    caught = violation(check, WrongKernel({"<unk>": 0, "a": 1, "b": 2}))
    assert (caught.law, caught.input) == ("a kernel equals its Python twin", "a")


SCANNER = """
import re, tokfw.text

class Numbers(tokfw.text.Scanner):
    def scan(self, text):
        return [match.span() for match in re.finditer({!r}, text)]

@tokfw.hookimpl
def tokfw_scanner(pattern):
    return Numbers() if pattern == "[0-9]+" else None
"""


def test_scanner_with_other_matches_is_caught(install):
    install("numbers_scanner", SCANNER.format(r"\d+"))
    caught = violation(check_scanner, "[0-9]+")
    assert (caught.law, caught.input) == ("a scanner finds the matches of its pattern", "４")


def test_pattern_that_no_plugin_claims_is_caught():
    assert violation(check_scanner, "[0-9]+").law == "an installed plugin claims the pattern"


FORMAT = """
@tokfw.hookimpl
def tokfw_read(path, head):
    if {mine}:
        return {{"model": {{"type": "WordLevel", "vocab": {{"<unk>": 0, "a": {id}}}}}}}

@tokfw.hookimpl
def tokfw_write(format):
    return b"ids 2" if format == "ids" else None
"""


@pytest.mark.parametrize(
    ("mine", "id_", "save_as", "law", "smallest"),
    [
        ("False", "1", "json", "the sample loads", None),
        ("head[:1] != b'{'", "1", "json", "files of other formats are left alone", None),
        ("head[:3] == b'ids'", "int(head[3:])", "json", "a damaged file loads, or is a LoadError", b"ids"),
        ("head[:3] == b'ids'", "1 + (b'2' in head)", "ids", "a copy saved as ids encodes alike", "a"),
    ],
)
def test_broken_format_is_caught(install, tmp_path, mine, id_, save_as, law, smallest):
    install("ids_format", FORMAT.format(mine=mine, id=id_))
    (tmp_path / "sample").write_text("ids 1")
    caught = violation(check_format, tmp_path / "sample", save_as=save_as)
    assert (caught.law, caught.input) == (law, smallest)


@pytest.mark.parametrize(
    ("subject", "options"), [(Letters, {}), (Letters(), {"texts": "ab"}), (Letters(), {"examples": 0})]
)
def test_wrong_use_is_an_input_error(subject, options):
    with pytest.raises(tokfw.InputError):
        check(subject, **options)


def test_missing_hypothesis_names_the_extra():
    code = "import sys; sys.modules['hypothesis'] = None; import tokfw.testing"
    assert b"tokfw[testing]" in subprocess.run([sys.executable, "-P", "-c", code], capture_output=True).stderr
