import base64
import functools
import itertools
import json
import pickle
import random
import unicodedata

import attrs
import pytest
import real
import samples
import tokenizers
from patterns import COMBINING_ATOMS, check_starts, showing
from pipelines import charsmap

import tokfw
from tokfw import Edit, LoadError, Place
from tokfw.kernel import is_compiled
from tokfw_plugins import normalizers as n
from tokfw_plugins.normalizers._alignment import changes
from tokfw_plugins.normalizers._unicode import (
    COMBINING,
    DECOMPOSABLE,
    MARKS,
    NONSPACING_MARKS,
    lowercase,
    lowercase_table,
)

# Texts in which a character changes what becomes of its neighbour.
NEIGHBOURS = [
    "½\x01",
    "½e\u0301",
    "©\u200d™\u0301",
    "क\u094dष\u0301",
    "\u0600\u1100가",
    "\r\n",
    "가\u11a8\u0301",
]
ASCII = "".join(map(chr, range(128))) + "@AZ[`az{ "
compiled_only = pytest.mark.skipif(not tokfw.accelerated(), reason="the kernels are not in use")


ODD_RULES = {
    **{char: f"<{ord(char):x}>" for char in "½\rक\u0958™©가\u1100\u1161\u11a8\u0600\u0301\u200d"},
    "\x01": "",
    "e\u0301": "",
    "o\u0323": "1",
    "o\u0323\u0302": "2",
    "a\u093f": "345",
    "ष\u0301": "6",
}


@functools.cache
def made(name):
    if name == "t5":
        spec = json.loads(real.tokenizer_json("t5").read_text(encoding="utf-8"))
        return n.Precompiled(spec["normalizer"]["precompiled_charsmap"])
    return n.Precompiled(charsmap(ODD_RULES)) if name == "odd rules" else NORMALIZERS[name]


FLAGS = itertools.product([True, False], [True, False], [None, True, False], [True, False])
BY_CLUSTER = [n.NFC(), n.NFD(), n.NFKC(), n.NFKD(), n.Lowercase(), n.StripAccents(), n.Nmt(), n.ByteLevel()]
BY_CLUSTER += [n.BertNormalizer(), n.BertNormalizer(False, False, True, False)]
OTHERS = [
    *(n.BertNormalizer(*flags) for flags in FLAGS),
    *(n.Strip(left, right) for left in (True, False) for right in (True, False)),
    *map(n.Prepend, ["▁", "ab", ""]),
    *(n.Replace(old, new) for old in [" ", "  ", "", "a"] for new in ["", "a", "▁▁"]),
    n.Replace(" ", "▁"),
    *(n.Replace({"Regex": old}, "_") for old in [" {2,}", r"\s*", "^", "$", r"(?<!\n)^", r"\p{M}+"]),
]
NORMALIZERS = {repr(normalizer): normalizer for normalizer in BY_CLUSTER + OTHERS}
CLUSTERED = [*map(repr, BY_CLUSTER), "t5", "odd rules"]
ALL = [*NORMALIZERS, "t5", "odd rules"]


def reference(normalizer):
    model = {"type": "WordLevel", "vocab": {}, "unk_token": "?"}
    spec = {"model": model, "normalizer": {"type": normalizer.type_name, **attrs.asdict(normalizer)}}
    return tokenizers.Tokenizer.from_str(json.dumps(spec)).normalizer


def their_alignment(normalizer, text):
    string = tokenizers.PreTokenizedString(text)
    string.normalize(normalizer.normalize)
    tokenizers.pre_tokenizers.FixedLength(1).pre_tokenize(string)
    return [(char, span) for char, span, _ in string.get_splits()]


def alignment(normalizer, text):
    """Each new character, and the span of the text that it stands for."""
    result, position = [], 0
    for start, end, new in [*normalizer.normalize(text), Edit(len(text), len(text), "")]:
        assert position <= start <= end
        result += [(text[i], (i, i + 1)) for i in range(position, start)]
        result += [(char, (start, end) if start < end else (max(start - 1, 0), start)) for char in new]
        position = end
    return result


def normalized(normalizer, text):
    parts, position = [], 0
    for start, end, new in normalizer.normalize(text):
        parts += text[position:start], new
        position = end
    return "".join(parts) + text[position:]


def hard_texts(count, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(COMBINING_ATOMS, k=rng.randint(1, 10))) for _ in range(count)]


@pytest.mark.parametrize("name", ALL)
def test_text_and_offsets_are_those_of_tokenizers(name):
    ours, theirs = made(name), reference(made(name))
    texts = [*samples.ADVERSARIAL[1:], *samples.fuzzed(50), *hard_texts(2000 if name in CLUSTERED else 150)]
    for text in texts:
        if isinstance(ours, n.Precompiled):
            assert normalized(ours, text) == theirs.normalize_str(text), ascii(text)
            text = "\n" + text  # tokenizers' offsets are wrong after a first character that is dropped
        assert alignment(ours, text) == their_alignment(theirs, text), ascii(text)


@pytest.mark.parametrize("name", CLUSTERED)
@pytest.mark.slow
def test_code_points_of_every_version_of_unicode_are_treated_as_in_tokenizers(name):
    # Left out: most ideographs and syllables, private use, and the planes with nothing in them.
    blocks = [(0, 0x3500), (0x9F00, 0xAD00), (0xD700, 0xD800), (0xF800, 0x12000), (0x16000, 0x17000)]
    blocks += [(0x1BC00, 0x20100), (0x2F800, 0x2FB00), (0xE0000, 0xE0200)]
    ours, theirs = made(name), reference(made(name))
    for start in (start for block in blocks for start in range(*block, 256)):
        text = "".join(f"a{chr(code)}\u0323 " for code in range(start, start + 256))
        assert normalized(ours, text) == theirs.normalize_str(text), hex(start)


def assert_kernel_agrees(normalizer, texts):
    """With a word for each character, the tokens show the new text and all its offsets."""
    tok = showing(normalizer)
    for text in texts:
        encoding = tok.encode(text)
        assert [*zip(encoding.tokens, encoding.offsets, strict=True)] == alignment(normalizer, text), ascii(
            text
        )


@compiled_only
@pytest.mark.parametrize("name", ALL)
def test_kernel_gives_the_same_text_and_offsets(name):
    assert all(is_compiled(variant) for place in Place if (variant := made(name).at(place)))
    texts = hard_texts(400 if name in CLUSTERED else 40, seed=1)
    assert_kernel_agrees(
        made(name), [*texts, *NEIGHBOURS, "plain ASCII\tText ".join(texts[:20]), ASCII * 2, "a  b " * 200]
    )


@compiled_only
@pytest.mark.parametrize("name", CLUSTERED)
def test_kernel_knows_every_character_that_any_table_names(name):
    sets = [DECOMPOSABLE, COMBINING, MARKS, NONSPACING_MARKS, lowercase_table()]
    characters = sorted({char for members in sets for char in members if not "갛" < char < "힉"})
    assert_kernel_agrees(
        made(name), ["".join(characters), unicodedata.normalize("NFD", " ".join(characters))]
    )


@compiled_only
@pytest.mark.parametrize("name", [*CLUSTERED[:4], *CLUSTERED[-4:]])
def test_kernel_takes_long_runs_of_marks(name):
    assert_kernel_agrees(made(name), ["a" + "\u0301\u0323\U0001d16d\x01\U0001d165\u0f73" * 300])


@compiled_only
@pytest.mark.parametrize("name", ALL)
def test_start_of_a_text_gives_the_start_of_its_tokens(name):
    tok = showing(made(name))
    for text in [*hard_texts(150 if name in CLUSTERED else 20, seed=2), *NEIGHBOURS]:
        check_starts(tok, text + "  a ")


def test_lowercase_table_is_complete():
    assert lowercase_table() == changes("".join(map(chr, range(0x20000))), lowercase)


@pytest.mark.parametrize("name", CLUSTERED[:-1])
def test_text_that_stays_has_no_edits(name):
    assert list(made(name).normalize("plain,text")) == []


def test_a_long_run_of_marks_is_sorted_and_composed():
    text = "a" + "\u0301\u0323" * 20_000
    assert normalized(n.NFC(), text) == "\u1ea1" + "\u0323" * 19_999 + "\u0301" * 20_000


def test_characters_newer_than_unicode_9_have_no_normal_form():
    assert unicodedata.normalize("NFKC", "\u32ff") == "令和"
    assert normalized(n.NFKC(), "\u32ff") == "\u32ff"


def test_lowercase_makes_no_final_sigma():
    assert normalized(n.Lowercase(), "ΣΟΦΟΣ") == "σοφοσ"


def test_precompiled_takes_the_shortest_match_of_a_short_grapheme():
    assert normalized(made("t5"), "e\u0323\u0302 \u1112\u1161") == "\u1eb9 \u1112\u1161"


def test_a_first_character_that_precompiled_drops_shifts_no_offset():
    assert alignment(made("t5"), "\x01\x02ab") == [("a", (2, 3)), ("b", (3, 4))]


@pytest.mark.parametrize(
    "mark", [n.Prepend("▁"), *(n.Replace({"Regex": r}, "▁") for r in [r"(?<!\n)^", r"\A"])]
)
def test_a_mark_is_left_out_only_where_text_continues(mark):
    assert [mark.at(place) for place in (Place.START, Place.INSIDE, Place.CONTINUING)] == [mark, mark, None]


@pytest.mark.parametrize(
    ("pattern", "expected"), [("^", "a b\n▁c"), (r"\A| ", "a▁b\nc"), ("^a", "▁ b\nc"), (" +", "a▁b\nc")]
)
def test_continuing_text_loses_only_what_replace_inserts_at_its_start(pattern, expected):
    assert normalized(n.Replace({"Regex": pattern}, "▁").at(Place.CONTINUING), "a b\nc") == expected


def test_normalizers_pickle_and_compare_by_their_fields():
    for normalizer in [*NORMALIZERS.values(), made("odd rules")]:
        expected = normalized(normalizer, " É½  a")
        copy = pickle.loads(pickle.dumps(normalizer))
        assert (copy, hash(copy), normalized(copy, " É½  a")) == (normalizer, hash(normalizer), expected)
    assert n.NFC() != n.NFD()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: n.Strip("yes"), "strip_left"),
        (lambda: n.Prepend(None), "prepend"),
        (lambda: n.BertNormalizer(strip_accents=1), "strip_accents"),
        (lambda: n.Replace({"Glob": "*"}, ""), "pattern"),
        (lambda: n.Replace({"Regex": "("}, ""), "not closed"),
        (lambda: n.Replace("a", 1), "content"),
        (lambda: n.Precompiled(None), "must be a string"),
        (lambda: n.Precompiled("not base64!"), "not base64"),
        (lambda: n.Precompiled(""), "cannot hold a trie"),
        (lambda: n.Precompiled(charsmap({"a": "b"})[:500]), "cannot hold a trie"),
        (lambda: n.Precompiled(charsmap({"a": "b"}) + b"\xff"), "not UTF-8"),
    ],
)
def test_bad_fields_are_refused(make, message):
    with pytest.raises(LoadError, match=message):
        make()


def test_a_damaged_trie_gives_a_result_or_a_load_error():
    rng, refused = random.Random(0), 0
    whole = base64.b64decode(
        n.Precompiled(charsmap({"a": "é", "é": "", "o\u0301": "ó"})).precompiled_charsmap
    )
    used = [i for i in range(len(whole)) if any(whole[i & ~3 : (i & ~3) + 4])]
    for _ in range(500):
        damaged = bytearray(whole)
        damaged[rng.choice(used)] = rng.randrange(256)
        try:
            assert_kernel_agrees(n.Precompiled(bytes(damaged)), ["aéo\u0301"])
        except LoadError:
            refused += 1
    assert refused > 100
