import pickle

import pytest
import tokenizers
from patterns import EVERY_CHARACTER
from samples import ADVERSARIAL, fuzzed

import tokfw
from tokfw import Edit, LoadError, Place
from tokfw.kernel import is_compiled
from tokfw.text import to_alphabet
from tokfw_plugins import pre_tokenizers
from tokfw_plugins.pre_tokenizers import ByteLevel, CharDelimiterSplit, FixedLength, Metaspace, Split

BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
MARKING = ["ByteLevel", "Metaspace"]
BOTH = [False, True]
TEXTS = [*ADVERSARIAL, *fuzzed(300)]
CASES = [
    *[(name, {}) for name in ["Whitespace", "WhitespaceSplit", "BertPreTokenizer", "UnicodeScripts"]],
    *[(name, {}) for name in ["ByteLevel", "Metaspace", "Punctuation", "Digits", "FixedLength"]],
    *[("ByteLevel", {"add_prefix_space": space, "use_regex": use}) for space in BOTH for use in BOTH],
    *[("Metaspace", {"prepend_scheme": s, "split": split}) for s in ["first", "never"] for split in BOTH],
    *[("Metaspace", {"replacement": mark}) for mark in " a"],
    *[("Punctuation", {"behavior": behavior}) for behavior in BEHAVIORS],
    ("Digits", {"individual_digits": True}),
    ("CharDelimiterSplit", {"delimiter": " "}),
    ("FixedLength", {"length": 1}),
]


def words(component, text):
    for start, end, new in reversed(list(component.rewrite(text))):
        text = text[:start] + new + text[end:]
    found = [text[start:end] for start, end in component.split(text) if start < end]
    return [to_alphabet(word.encode()) for word in found] if component.byte_level else found


def reference_words(reference, text):
    return [word for word, _ in reference.pre_tokenize_str(text)]


def both(name, options):
    return getattr(pre_tokenizers, name)(**options), getattr(tokenizers.pre_tokenizers, name)(**options)


@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_words_are_those_of_tokenizers(name, options):
    ours, theirs = both(name, options)
    assert [words(ours, text) for text in TEXTS] == [reference_words(theirs, text) for text in TEXTS]


@pytest.mark.parametrize("invert", BOTH)
@pytest.mark.parametrize("behavior", BEHAVIORS)
def test_split_is_that_of_tokenizers_even_with_empty_matches(behavior, invert):
    patterns = [(literal, literal) for literal in [" ", "..", ""]]
    patterns += [({"Regex": r}, tokenizers.Regex(r)) for r in [r"\w", r"\s*", r"\b", r"|a", r"^|\d+|$"]]
    for pattern, reference_pattern in patterns:
        ours = Split(pattern, behavior, invert)
        theirs = tokenizers.pre_tokenizers.Split(reference_pattern, behavior, invert)
        for text in TEXTS[:120]:
            assert words(ours, text) == reference_words(theirs, text), (pattern, text)


@pytest.mark.parametrize(
    "name", ["Whitespace", "WhitespaceSplit", "BertPreTokenizer", "Punctuation", "Digits", "UnicodeScripts"]
)
@pytest.mark.slow
def test_class_changes_at_the_same_code_points_as_in_tokenizers(name):
    ours, theirs = both(name, {})
    text = "a" + EVERY_CHARACTER
    assert words(ours, text) == reference_words(theirs, text)


@pytest.mark.skipif(not tokfw.accelerated(), reason="the kernels are not in use")
@pytest.mark.parametrize(("name", "options"), [case for case in CASES if case[0] not in MARKING], ids=str)
def test_kernel_finds_the_same_words_in_long_texts(name, options):
    ours = getattr(pre_tokenizers, name)(**options)
    assert is_compiled(ours)
    model = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    tok = tokfw.Tokenizer.from_spec({"model": model}).replace(pre_tokenizer=ours)
    mixed = "".join(TEXTS[:150])
    plain = mixed.encode("ascii", "ignore").decode()
    for text in [mixed, plain, *(plain[size : 2 * size] for size in range(1, 140))]:
        assert tok.encode(text).offsets == [(start, end) for start, end in ours.split(text) if start < end]


def test_mark_stands_for_the_first_character():
    assert list(ByteLevel().rewrite("a b")) == [Edit(0, 1, " a")]
    assert list(Metaspace().rewrite("a b")) == [Edit(0, 1, "▁a"), Edit(1, 2, "▁")]


@pytest.mark.parametrize(
    ("component", "expected"),
    [
        (ByteLevel(), ["Ġa", "Ġa", "a"]),
        (Metaspace(), ["▁a", "▁a", "a"]),
        (Metaspace(prepend_scheme="first", split=False), ["▁a", "a", "a"]),
        (Metaspace(prepend_scheme="never"), ["a", "a", "a"]),
    ],
)
def test_mark_depends_on_the_place(component, expected):
    places = [Place.START, Place.INSIDE, Place.CONTINUING]
    assert [words(component.at(place), "a")[0] for place in places] == expected


@pytest.mark.parametrize(
    "component", [Split({"Regex": r"\w+"}, "Removed"), ByteLevel(), Metaspace(split=False)]
)
def test_pickle_holds_only_the_fields(component):
    expected = words(component, "a b")
    data = pickle.dumps(component)
    assert len(data) < 400
    assert {pickle.loads(data)} == {component}
    assert words(pickle.loads(data), "a b") == expected


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Split({"Regex": "("}, "Removed"), "not closed"),
        (lambda: Split(3, "Removed"), "a pattern must be"),
        (lambda: Split(" ", "dropped"), "Split.behavior must be one of .* not 'dropped'"),
        (lambda: Split(" ", ["Removed"]), "Split.behavior"),
        (lambda: Metaspace("__"), "one character"),
        (lambda: Metaspace(split="yes"), "Metaspace.split must be true or false"),
        (lambda: Metaspace(prepend_scheme="once"), "prepend_scheme"),
        (lambda: CharDelimiterSplit(""), "one character"),
        (lambda: CharDelimiterSplit(None), "a string"),
        (lambda: FixedLength(0), "at least 1"),
    ],
)
def test_bad_field_is_refused_when_the_component_is_made(make, message):
    with pytest.raises(LoadError, match=message):
        make()
