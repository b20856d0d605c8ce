"""Stages that multiply a text are refused before they use up the memory, both compiled and in Python."""

import pytest

import tokfw
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.normalizers import NFKD, Prepend, Replace
from tokfw_plugins.pre_tokenizers import ByteLevel, WhitespaceSplit
from tokfw_plugins.wordlevel import WordLevel

ANY_WORD = WordLevel({"?": 0}, "?")
TENFOLD = Replace("a", "a" * 10)
REFUSAL = "more than 64 times as long"
CALLS = {
    "ids": lambda tok, text: tok.encode_fast(text).ids,
    "offsets": lambda tok, text: tok.encode(text).offsets,
    "words": lambda tok, text: tok.encode([text], is_pretokenized=True).ids,
    "flat": lambda tok, text: tok.encode_batch_flat([text]),
}


@pytest.fixture(params=["compiled", "python"], autouse=True)
def engine(request, monkeypatch):
    if request.param == "python":
        monkeypatch.setattr("tokfw._engine.accelerated", lambda: False)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("stages", "text"),
    [
        ({"normalizer": [TENFOLD] * 12}, "a"),
        ({"normalizer": Replace("a", "b" * 100_000)}, "a" * 10_000),
        ({"pre_tokenizer": [ByteLevel(add_prefix_space=False, use_regex=False)] * 30}, "é"),
    ],
    ids=["many stages", "one stage", "the byte alphabet"],
)
def test_stages_that_multiply_a_text_are_refused(stages, text, call):
    tok = tokfw.Tokenizer(ANY_WORD, **stages)
    with pytest.raises(tokfw.InputError, match=REFUSAL):
        CALLS[call](tok, text)


def test_limit_is_64_times_the_bytes_and_65536_more():
    def grown_to(size):
        return tokfw.Tokenizer(ANY_WORD, normalizer=Prepend("x" * (size - 2))).encode_fast("é").ids

    assert grown_to(2 * 64 + 65536) == [0]
    with pytest.raises(tokfw.InputError, match=REFUSAL):
        grown_to(2 * 64 + 65536 + 1)


def test_limit_holds_for_all_pieces_together_and_anew_for_each_text():
    tok = tokfw.Tokenizer(ANY_WORD, normalizer=Prepend("x" * 50_000))
    tok = tok.replace(added_tokens=[tokfw.AddedToken("|", normalized=False)])
    assert [encoding.ids for encoding in tok.encode_batch(["a"] * 3)] == [[0]] * 3
    with pytest.raises(tokfw.InputError, match=REFUSAL):
        tok.encode_fast("a|a")


@pytest.mark.parametrize("call", ["ids", "offsets"])
def test_word_cache_is_no_way_around_the_limit(call):
    doubling = [ByteLevel(add_prefix_space=False, use_regex=False)] * 8
    model = BPE({"?": 0}, unk_token="?")
    tok = tokfw.Tokenizer(model, pre_tokenizer=[WhitespaceSplit(), *doubling, ByteLevel(use_regex=False)])
    assert len(CALLS[call](tok, "é")) > 500
    with pytest.raises(tokfw.InputError, match=REFUSAL):
        CALLS[call](tok, "é " * 400)


def test_added_tokens_that_grow_are_refused_on_loading():
    tokens = [tokfw.AddedToken(f"t{number}", normalized=True) for number in range(5)]
    with pytest.raises(tokfw.InputError, match=REFUSAL):
        tokfw.Tokenizer(ANY_WORD, normalizer=Prepend("x" * 50_000), added_tokens=tokens)


def test_largest_growth_of_a_real_normalizer_is_allowed():
    tok = tokfw.Tokenizer(ANY_WORD, normalizer=NFKD(), pre_tokenizer=ByteLevel(use_regex=False))
    assert tok.encode_fast("\ufdfa" * 4000).ids == [0]
