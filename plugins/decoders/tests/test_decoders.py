import json
import pickle
import random

import attrs
import pytest
import tokenizers

import tokfw
from tokfw import LoadError
from tokfw_plugins import decoders as d

ATOMS = [*"ab ▁|#.?,'ĠÃ©éð猫\n", "##", "</w>", "<pad>", " do not", "n't", "'s", "'m", " ' ", "'ve", "'re"]
VALID_BYTES = [["<0x41>"], ["<0x0a>"], ["<0x+A>"], ["<0xC3>", "<0xA9>"], ["<0xE2>", "<0x96>", "<0x81>"]]
NOT_BYTES = [["<0x4>"], ["<0xGG>"], ["<0X41>"], ["<0x 1>"], ["<0x-1>"], ["<0x41>a"], ["<0x٤١>"]]
SPELLING = [
    d.ByteLevel(),
    d.ByteFallback(),
    d.Fuse(),
    *(d.Metaspace("▁", scheme) for scheme in ("always", "first", "never")),
    *(d.WordPiece(prefix, cleanup) for prefix in ("##", "") for cleanup in (True, False)),
    *(d.Replace(old, "_") for old in ("▁", "ab", "", {"Regex": " +"}, {"Regex": "a*"}, {"Regex": "^"})),
    *(d.Strip(" ", start) for start in (0, 1, 2)),
]
DECODERS = [*SPELLING, d.BPEDecoder(), d.BPEDecoder(""), d.CTC(), d.CTC(cleanup=False), d.CTC("", "")]


def token_lists(count=400):
    rng = random.Random(0)

    def some_tokens():
        if rng.random() < 0.2:
            return rng.choice(VALID_BYTES + NOT_BYTES)
        return ["".join(rng.choices(ATOMS, k=rng.randint(0, 3)))] * rng.choice([1, 1, 2])

    return [[token for _ in range(rng.randint(1, 6)) for token in some_tokens()] for _ in range(count)]


def their_pieces(decoder):
    """tokenizers shows only the joined text, so a second decoder marks where each piece starts."""
    marker = {"type": "WordPiece", "prefix": "\0", "cleanup": False}
    spec = {"type": "Sequence", "decoders": [{"type": decoder.type_name, **attrs.asdict(decoder)}, marker]}
    model = {"type": "WordLevel", "vocab": {}, "unk_token": "?"}
    return tokenizers.Tokenizer.from_str(json.dumps({"model": model, "decoder": spec})).decoder.decode


@pytest.mark.parametrize("decoder", DECODERS, ids=repr)
def test_pieces_are_those_of_tokenizers(decoder):
    theirs = their_pieces(decoder)
    for tokens in token_lists():
        assert " ".join(decoder.decode(tokens)) == theirs(tokens), tokens


@pytest.mark.parametrize("decoder", SPELLING, ids=repr)
def test_spellings_end_to_end_are_the_text(decoder):
    for tokens in token_lists(100):
        spelt = [decoder.spell(token, i == 0) for i, token in enumerate(tokens)]
        data = b"".join(part if isinstance(part, bytes) else part.encode() for part in spelt)
        assert data.decode(errors="replace") == "".join(decoder.decode(tokens))


def test_each_bad_byte_is_one_replacement_and_spoils_no_neighbour():
    tokens = ["<0xC3>", "<0xA9>", "<0x0A>", "<0xF0>", "<0x9F>", "a"]
    assert d.ByteFallback().decode(tokens) == ["é\n", "\ufffd", "\ufffd", "a"]


def test_byte_level_gives_one_replacement_for_an_unfinished_character():
    assert d.ByteLevel().decode(["ð", "Ł", "a"]) == ["\ufffda"]


def test_strip_takes_no_more_than_it_is_told():
    assert d.Strip("_", 1, 2).decode(["___a___", "a_", "_a_b"]) == ["__a_", "a", "a_b"]


def test_strip_leaves_nothing_of_a_token_that_is_too_short_for_both_ends():
    assert d.Strip("_", 2, 2).decode(["", "_", "___"]) == ["", "", ""]


@pytest.mark.parametrize("decoder", DECODERS, ids=repr)
def test_lone_surrogates_pass_through(decoder):
    text = "".join(decoder.decode(["a", "\udcc3", "\udca9b", "<0xFF>", "\udcff"]))
    assert [char for char in text if "\ud800" <= char <= "\udfff"] == ["\udcc3", "\udca9", "\udcff"]


def test_decoders_pickle_and_compare_by_their_fields():
    copies = pickle.loads(pickle.dumps(DECODERS))
    assert copies == DECODERS
    assert len({*copies, *DECODERS}) == len(DECODERS)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: d.Strip("ab"), "one character"),
        (lambda: d.Strip(" ", -1), "0 or more"),
        (lambda: d.Metaspace(""), "one character"),
        (lambda: d.Metaspace(prepend_scheme="sometimes"), "prepend_scheme"),
        (lambda: d.WordPiece(None), "prefix"),
        (lambda: d.Replace({"Regex": "("}, ""), "not closed"),
    ],
)
def test_bad_fields_are_refused(make, message):
    with pytest.raises(LoadError, match=message):
        make()


@pytest.mark.skipif(not tokfw.accelerated(), reason="the kernels are not in use")
def test_the_kernel_of_byte_level_spells_as_python_does():
    decoder = d.ByteLevel()
    kernel, characters = decoder.kernel(), [*map(chr, range(0x210)), "猫", "🦩", "\udc80"]
    for token in ["", *characters, *(f"Ġa{character}b" for character in characters)]:
        assert kernel.spell(token, False) == decoder.spell(token, False)
