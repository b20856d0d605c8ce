import base64
import gzip
import json
import random

import pytest
import real
import samples
import tiktoken
import tokenizers
from tiktoken_ext import openai_public

import tokfw
from tokfw import InputError, LoadError, TokfwWarning

BYTES = [bytes([byte]) for byte in range(256)]
WORDS = r"\S+|\s+"


def lines(tokens):
    return "".join(f"{base64.b64encode(token).decode()} {rank}\n" for rank, token in enumerate(tokens))


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "ranks").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tokfw.load(tmp_path / "ranks", **options)

    return load


def reference(tokens, pattern, special_tokens):
    ranks = {token: rank for rank, token in enumerate(tokens)}
    return tiktoken.Encoding("test", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special_tokens)


@pytest.mark.parametrize("seed", range(10))
def test_any_ranks_merge_as_in_tiktoken(load, seed):
    rng = random.Random(seed)
    tokens = list(dict.fromkeys(BYTES + [bytes(rng.choices(b"ab", k=rng.randint(2, 6))) for _ in range(40)]))
    rng.shuffle(tokens)
    ours, theirs = load(lines(tokens), pattern=WORDS), reference(tokens, WORDS, {})
    for text in ("".join(rng.choices("aaabb ", k=40)) for _ in range(100)):
        assert ours.encode(text).ids == theirs.encode(text)


def test_pattern_is_in_tiktokens_dialect_and_drops_what_it_does_not_match(load):
    tok = load(lines([*BYTES, b"11", b"111"]), pattern=r"1{1,2}+|a$")
    assert tok.encode("111 a\na").ids == [256, 49, 97]


@pytest.mark.parametrize("specials", [{"<|end|>": 258, "END": 259}, {"<|end|>": 300, "END": 260, "é é": 270}])
def test_special_tokens_keep_their_ids_and_never_come_from_plain_text(load, specials):
    tokens = [*BYTES, b"en", b"ND"]
    ours, theirs = (
        load(lines(tokens), pattern=WORDS, special_tokens=specials),
        reference(tokens, WORDS, specials),
    )
    saved = tokenizers.Tokenizer.from_str(ours.to_str())
    for text in ("END", "a <|end|> END é é", "<|end|>x"):
        ids = theirs.encode(text, allowed_special="all")
        assert ours.encode(text).ids == saved.encode(text).ids == ids
        assert ours.decode(ids, skip_special_tokens=False) == text
        assert ours.encode(text, split_special_tokens=True).ids == theirs.encode_ordinary(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines(BYTES) + "YW", "line 257.*cut off"),
        (lines(BYTES) + "YWI= 25", "line 257.*repeats.*cut off"),
        (lines(BYTES) + "Y!I= 256\nYWI= 257\n", "line 257.*damaged"),
        (lines([*BYTES, b"a" * 2000]), "more than 1024 bytes"),
    ],
    ids=range(4),
)
def test_bad_line_is_named(load, text, message):
    with pytest.raises(LoadError, match=message):
        load(text, pattern=WORDS)


@pytest.mark.parametrize(
    "specials", [["<s>"], {"<s>": "1"}, {"<s>": 5}, {"a": 300}, {"<s>": 300, "<t>": 300}]
)
def test_special_tokens_that_cannot_work_are_refused(load, specials):
    with pytest.raises(InputError, match="special"):
        load(lines(BYTES), pattern=WORDS, special_tokens=specials)


def test_merges_that_ranks_imply_have_a_limit(load, monkeypatch):
    monkeypatch.setattr("tokfw.specs._MAX_MERGES", 1000)
    with pytest.raises(LoadError, match="more than 1,000 merges"):
        load(lines(BYTES + [b"a" * length for length in range(2, 50)]), pattern=WORDS)


def test_unknown_file_asks_for_its_pattern(load):
    with pytest.raises(LoadError, match="pattern="):
        load(lines(BYTES))


def test_missing_bytes_are_reported(load):
    with pytest.warns(TokfwWarning, match="no token for 1 bytes"):
        load(lines(BYTES[1:]), pattern=WORDS)


def test_cl100k_is_known_however_it_was_saved_and_equals_tiktoken(load, monkeypatch):
    text = real.data_file("vocab/cl100k_base/cl100k_base.tiktoken").read_text()
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(str.split, text.splitlines())}
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: ranks)
    theirs = tiktoken.Encoding(**openai_public.cl100k_base())
    ours = load(gzip.compress((text + "\n\n").replace("\n", "\r\n").encode("utf-8-sig"), 1))
    assert ours.eos_token_id == 100257
    for text in samples.ADVERSARIAL + samples.fuzzed(500, markers=["<|endofprompt|>", "<|endoftext|>"]):
        assert ours.encode(text).ids == theirs.encode(text, allowed_special="all")
        assert ours.encode(text, split_special_tokens=True).ids == theirs.encode_ordinary(text)


@pytest.mark.slow
def test_llama3s_file_gives_the_merges_and_tokens_of_its_tokenizer_json():
    tok = tokfw.load(real.data_file("vocab/llama3/tokenizer.model"))
    ours, theirs = json.loads(tok.to_str()), json.loads(real.tokenizer_json("llama3").read_bytes())
    assert list(map(" ".join, ours["model"]["merges"])) == theirs["model"]["merges"]
    assert ours["added_tokens"] == theirs["added_tokens"]
    assert ours["pre_tokenizer"]["pretokenizers"][0] == theirs["pre_tokenizer"]["pretokenizers"][0]
