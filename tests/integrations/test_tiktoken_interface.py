"""`tokfw.integrations.tiktoken`, beside the library whose interface it has."""

import functools
import hashlib
import pickle
import shutil
import subprocess
import sys

import numpy
import pytest
import real
import samples
import tiktoken

import tokfw
from tokfw import specs
from tokfw.integrations import tiktoken as ours

MERGED = [b"ab", b"abc", b" a", b" ab", b"  ", b"\n\n", b"\xc3\xa9", b"b\xc3", b"cab", b"<a"]
TOY = {
    "pat_str": specs.GPT2_PATTERN,
    "mergeable_ranks": {token: id_ for id_, token in enumerate([*(bytes([b]) for b in range(256)), *MERGED])},
    "special_tokens": {"<|endoftext|>": 300, "<a>": 305, "é!": 306},
}
TEXT = "abc <a> cabé!<|endoftext|>  ab"
TEXTS = [TEXT, "", "a\ud83d\udc4d\ud800", *samples.fuzzed(30, markers=["<a>", "ab"])]


@functools.cache
def toys():
    return ours.Encoding("toy", **TOY), tiktoken.Encoding("toy", **TOY)


def test_it_has_each_public_member_of_tiktoken():
    mine, theirs = toys()
    assert [name for name in dir(theirs) if name[0] != "_" and not hasattr(mine, name)] == []


def test_it_imports_no_tiktoken():
    code = "import sys; sys.modules['tiktoken'] = sys.modules['tokenizers'] = None;"
    subprocess.run([sys.executable, "-c", code + "import tokfw.integrations.tiktoken"], check=True)


@pytest.mark.parametrize(
    "use",
    [
        lambda e: [e.encode_ordinary(text) for text in TEXTS],
        lambda e: [e.encode(text, allowed_special="all") for text in TEXTS],
        lambda e: [e.encode(text, allowed_special={"<a>", "x"}, disallowed_special=()) for text in TEXTS],
        lambda e: e.encode("<a>é!", allowed_special={"<a>"}, disallowed_special={"<|endoftext|>"}),
        lambda e: [
            e.encode_ordinary_batch(TEXTS),
            e.encode_batch(TEXTS, allowed_special="all", num_threads=2),
        ],
        lambda e: [e.encode_batch([]), e.encode_batch(iter(["ab", "c"]))],
        lambda e: [(array := e.encode_to_numpy(TEXT, allowed_special="all")).dtype, array.tolist()],
        lambda e: [e.encode_single_token(token) for token in ("ab", b"b\xc3", "<a>", "é!".encode())],
        lambda e: [e.decode([97, 0xC3, 305]), e.decode([0xC3], "ignore"), e.decode_bytes([0xC3, 300, 256])],
        lambda e: [e.decode(numpy.array([97, 305])), e.decode_batch([[97], [], [306]])],
        lambda e: [e.decode_bytes_batch([[0xFF]]), e.decode_tokens_bytes([256, 306])],
        lambda e: e.decode_with_offsets([97, 263, 0xA9, 305, 256]),
        lambda e: [e.name, repr(e), e.n_vocab, e.max_token_value, e.eot_token, e.special_tokens_set],
        lambda e: [e.is_special_token(300), e.is_special_token(97), e.token_byte_values()],
        lambda e: [e._pat_str, e._mergeable_ranks, e._special_tokens],
        lambda e: [e._encode_bytes(data) for data in (b"ab  \xc3", b"\x80\x80", b"a b\xc3 ab", b"")],
        lambda e: pickle.loads(pickle.dumps(e)).encode(TEXT, allowed_special="all"),
    ],
)
def test_a_call_equals_that_of_tiktoken(use):
    mine, theirs = toys()
    assert use(mine) == use(theirs)


@pytest.mark.parametrize("text", ["", "c a", "ab cab", "a\n\n  ", "a <a>", "<a> ", "a bé", "\u3000\u3000"])
def test_unstable_ends_equal_those_of_tiktoken(text):
    mine, (stable, completions) = (e.encode_with_unstable(text, allowed_special="all") for e in toys())
    assert mine == (stable, sorted(map(list, completions)))


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (lambda e: e.encode(TEXT), ValueError, "corresponding to disallowed special token '<a>'"),
        (lambda e: e.encode(TEXT, allowed_special={"<a>"}), ValueError, "disallowed special token 'é!'"),
        (lambda e: e.encode(TEXT, allowed_special="all", disallowed_special={"cab"}), ValueError, "'cab'"),
        (lambda e: e.encode_batch(["a", "<a>"]), ValueError, "disallowed"),
        (lambda e: e.encode(7), TypeError, None),
        (lambda e: e.encode_ordinary(b"a"), TypeError, None),
        (lambda e: e.encode_ordinary_batch([["a", "b"]]), TypeError, None),
        (lambda e: e.encode_single_token("ba"), KeyError, "b'ba'"),
        (lambda e: e.decode([97, 299]), KeyError, "Invalid token for decoding: 299"),
        (lambda e: e.decode([-1]), OverflowError, None),
        (lambda e: e.decode([0xC3], errors="strict"), UnicodeDecodeError, None),
        (lambda e: e.decode_single_token_bytes(299), KeyError, "299"),
        (lambda e: type(e)("toy", **TOY, explicit_n_vocab=269), AssertionError, None),
    ],
)
def test_bad_input_raises_what_tiktoken_raises(use, error, message):
    for encoding in toys():
        with pytest.raises(error, match=message):
            use(encoding)


def test_text_that_the_pattern_skips_is_dropped_and_a_missing_byte_is_an_error():
    encoding = ours.Encoding("few", pat_str="[a-c]+", mergeable_ranks={b"a": 0, b"b": 1}, special_tokens={})
    assert encoding.encode("a, b") == [0, 1]
    with pytest.raises(tokfw.InputError):
        encoding.encode("abc")


def test_the_names_and_models_are_those_of_tiktoken():
    assert ours.list_encoding_names() == tiktoken.list_encoding_names()
    models = [*tiktoken.model.MODEL_TO_ENCODING, *(f"{p}x" for p in tiktoken.model.MODEL_PREFIX_TO_ENCODING)]
    assert [*map(ours.encoding_name_for_model, models)] == [*map(tiktoken.encoding_name_for_model, models)]
    with pytest.raises(KeyError, match="Could not automatically map llama"):
        ours.encoding_for_model("llama")
    with pytest.raises(ValueError, match="Unknown encoding demo"):
        ours.get_encoding("demo")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cl100k_base", "o200k_harmony"])
def test_a_named_encoding_equals_that_of_tiktoken(name, tmp_path, monkeypatch):
    file = name.replace("harmony", "base")
    address = f"https://openaipublic.blob.core.windows.net/encodings/{file}.tiktoken"
    cached = tmp_path / hashlib.sha1(address.encode()).hexdigest()
    shutil.copy(real.data_file(f"vocab/{file}/{file}.tiktoken"), cached)
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    mine, theirs = ours.get_encoding(name), tiktoken.get_encoding(name)
    texts = samples.fuzzed(100, markers=["<|endoftext|>", "<|reserved_200018|>", "<|endofprompt|>"])
    for use in [
        lambda e: [e.encode_batch(texts, allowed_special="all"), e.encode_ordinary_batch(texts)],
        lambda e: [e.n_vocab, e._pat_str, e._special_tokens, e._mergeable_ranks],
        lambda e: e.decode([e.eot_token, 9468, 239]),
    ]:
        assert use(mine) == use(theirs)
    assert pickle.loads(pickle.dumps(mine)) is mine
