"""Wrong, damaged and oversized files: each gives a result or a TokfwError, and nothing else."""

import base64
import contextlib
import copy
import gzip
import io
import json
import lzma
import os
import pickle
import random
import re
import subprocess
import sys
import zipfile

import pytest

import tokfw
from tokfw import LoadError, Tokenizer, TokfwError, TokfwWarning

LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 1355256\n"
HTML = b"\n<!DOCTYPE html>\n<html><head><title>tokenizer.json</title>"
TOKENS = ["?", "<s>", "</s>", "a", "b", "ab", "▁", "▁a", "Ġ", "Ġa", "##b", "1", "<0x0A>"]
VOCAB = {token: id_ for id_, token in enumerate(TOKENS)}
BPE = {"type": "BPE", "vocab": VOCAB, "merges": [["a", "b"], ["▁", "a"], ["Ġ", "a"]], "unk_token": "?"}
FLAGS = {"single_word": False, "lstrip": True, "rstrip": False, "normalized": False, "special": True}
BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
MARK = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": True}
ENDS = {"cls": ["<s>", 1], "sep": ["</s>", 2]}
A, B = ({"Sequence": {"id": name, "type_id": n}} for n, name in enumerate("AB"))
START = {"SpecialToken": {"id": "<s>", "type_id": 0}}
REPLACE = {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}
SPLIT = {"type": "Split", "pattern": {"String": "1"}, "behavior": "Isolated", "invert": False}
PAD = {"strategy": {"Fixed": 9}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "?"}
STRIP = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
BERT = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True, "lowercase": True}
PIECES = {"continuing_subword_prefix": "##", "max_input_chars_per_word": 9, "unk_token": "?"}
SPECS = [
    {
        "added_tokens": [{"id": 1, "content": "<s>"} | FLAGS, {"id": 13, "content": "<x>"} | FLAGS],
        "truncation": {"max_length": 8, "stride": 1, "strategy": "LongestFirst", "direction": "Right"},
        "padding": PAD,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [SPLIT, BYTES]},
        "model": BPE | {"merges": ["a b", "Ġ a"], "ignore_merges": True},
        "post_processor": {"type": "RobertaProcessing", "trim_offsets": True, "add_prefix_space": False}
        | ENDS,
        "decoder": BYTES,
    },
    {
        "normalizer": {"type": "Sequence", "normalizers": [REPLACE, {"type": "Prepend", "prepend": "▁"}]},
        "pre_tokenizer": MARK,
        "model": {
            "type": "Unigram",
            "vocab": [[t, -1.5] for t in TOKENS],
            "unk_id": 0,
            "byte_fallback": True,
        },
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [START, A],
            "pair": [START, A, B],
            "special_tokens": {"<s>": {"id": "<s>", "ids": [1], "tokens": ["<s>"]}},
        },
        "decoder": {
            "type": "Sequence",
            "decoders": [MARK, {"type": "ByteFallback"}, {"type": "Fuse"}, STRIP],
        },
    },
    {
        "normalizer": BERT,
        "pre_tokenizer": {"type": "FixedLength", "length": 3},
        "model": {"type": "WordPiece", "vocab": VOCAB} | PIECES,
        "post_processor": {"type": "BertProcessing"} | ENDS,
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
    },
    {
        "version": "2.0",
        "added_tokens": [{"id": 1, "content": "<s>", "control": False} | FLAGS],
        "role_to_token": {"eos_token": "</s>"},
        "piece_normalizer": {
            "type": "Metaspace",
            "replacement": "▁",
            "prepend": "always",
            "whitespace_match": "any_unicode",
        },
        "pre_tokenizer": SPLIT | {"pattern": {"Regex": {"pattern": "▁[^▁]*", "syntax": "fancy_regex"}}},
        "model": BPE | {"byte_level": False},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [{"ids": [1]}, {"seq": "A"}],
            "pair": [{"seq": "A"}, {"seq": "B", "type_id": 1}],
        },
    },
    {
        "version": "2.0",
        "normalizer": {
            "type": "MetaspaceNormalizer",
            "replacement": "▁",
            "prepend": True,
            "drop_whitespace": True,
        },
        "pre_tokenizer": SPLIT,
        "model": BPE | {"byte_level": True},
    },
]
SIDE_FILES = {
    "tokenizer_config.json": {
        "tokenizer_class": "RobertaTokenizer",
        "add_bos_token": True,
        "eos_token": {"content": "</s>", "lstrip": False},
        "additional_special_tokens": ["<s>"],
        "added_tokens_decoder": {"13": {"content": "<x>"} | FLAGS},
        "chat_template": [{"name": "default", "template": "x"}],
    },
    "special_tokens_map.json": {"unk_token": "?"},
    "added_tokens.json": {"<y>": 13},
    "config.json": {"bos_token_id": 1, "pad_token_id": [0], "model_type": "gpt2", "vocab_size": 14},
    "vocab.json": VOCAB,
}
RANKS = b"".join(
    b"%s %d\n" % (base64.b64encode(t), i) for i, t in enumerate([b"a", b"b", b" ", b"ab", b" ab"])
)
ODD = [None, True, 0, -1, 1, 14, 1.5, 1e308, 2**24, 2**32, 2**70, "", " ", "a b", "(", "\ud800", [], [[]], {}]


def zipped(name):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(name, "x")
    return content.getvalue()


def refusal(source):
    with pytest.raises(LoadError) as caught:
        tokfw.load(source)
    return str(caught.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty. Get the file again"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        (gzip.compress(b""), "is empty"),
        (LFS, "is a Git LFS pointer.*git lfs pull"),
        (HTML, "is an HTML page.*raw file"),
        (gzip.compress(json.dumps(SPECS[0]).encode())[:-30], "is cut off.*again"),
        (b'\x20\0\0\0\0\0\0\0{"__metadata__":{"format":"pt"}}', "holds a model's weights.*folder"),
        (pickle.dumps({"weight": 1}), "holds a model's weights"),
        (zipped("archive/data.pkl"), "holds a model's weights"),
        (zipped("tokenizer.json"), "is packed with zip. Unpack"),
        (lzma.compress(b"{}"), "is packed with xz. Unpack"),
        (b"Entry not found", "is in no tokenizer format.*Entry not found"),
    ],
    ids=range(12),
)
def test_file_in_the_tokenizers_place_gets_its_cause_and_cure(tmp_path, content, message):
    (path := tmp_path / "tokenizer.model").write_bytes(content)
    for source in (path, tmp_path):
        assert re.match(f"{re.escape(str(path))} ({message})", refusal(source))


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (LFS, "a Git LFS"), (HTML, "an HTML page")])
@pytest.mark.parametrize("name", ["vocab.json", "merges.txt", "tokenizer_config.json", "config.json"])
def test_failed_download_of_any_file_is_named(tmp_path, name, content, cause):
    (tmp_path / "vocab.json").write_text('{"a": 0, "aa": 1}')
    (tmp_path / "merges.txt").write_text("a a")
    (tmp_path / name).write_bytes(content)
    for source in (tmp_path, tmp_path / "vocab.json"):
        assert refusal(source).startswith(f"{tmp_path / name} is {cause}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("escaped", [True, False])
def test_json_that_ends_anywhere_is_cut_off(tmp_path, encoding, escaped):
    spec = {"padding": None, "model": {"vocab": [["▁🙂\n", -1.5e-30]], "byte_fallback": False}}
    content = json.dumps(spec, ensure_ascii=escaped).encode(encoding)
    for length in range(4, len(content)):
        (tmp_path / "t").write_bytes(content[:length])
        assert "is cut off" in refusal(tmp_path / "t"), content[:length]


def test_cut_off_merges_are_noticed(tmp_path):
    pairs = [(a, b) for a in "abcde" for b in "abcde"]
    tokens = [*"abcde", *map("".join, pairs), "<|endoftext|>"]
    (tmp_path / "vocab.json").write_text(json.dumps({token: id_ for id_, token in enumerate(tokens)}))
    (tmp_path / "merges.txt").write_text("\n".join(map(" ".join, pairs[:5])))
    assert "merges.txt may be cut off: no merge makes 'ba' and 19 more" in refusal(tmp_path)
    (tmp_path / "merges.txt").write_text("\n".join(map(" ".join, pairs[:-1])))
    with pytest.warns(TokfwWarning, match="cut off: no merge makes 'ee'"):
        tokfw.load(tmp_path)


def test_vocab_txt_far_below_the_models_size_is_reported(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\na\n")
    (tmp_path / "config.json").write_text('{"vocab_size": 30522}')
    with pytest.warns(TokfwWarning, match="cut off.*30522"):
        tokfw.load(tmp_path)


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json"])
@pytest.mark.skipif(os.name == "nt", reason="Windows has no named pipes in folders")
def test_broken_link_or_pipe_in_a_folder_is_not_passed_over(tmp_path, name):
    (tmp_path / "vocab.txt").write_text("[UNK]\n")
    (tmp_path / name).symlink_to("blobs/gone")
    assert f"{name} is a link to a file that is gone" in refusal(tmp_path)
    (tmp_path / name).unlink()
    os.mkfifo(tmp_path / name)
    assert f"{name} is not a regular file" in refusal(tmp_path)


def test_missing_file_and_folder_without_a_tokenizer_are_named(tmp_path):
    assert refusal(tmp_path / "gone").startswith(f"{tmp_path / 'gone'}: there is no such file or folder")
    assert refusal("gone.json").startswith("gone.json: there is no such file or folder")
    assert "no such file" in refusal(tmp_path / ("x" * 5000))
    assert "Give a hub id" in refusal("https://localhost/model")
    assert refusal(tmp_path).startswith(f"{tmp_path}: it holds no tokenizer: none of tokenizer.json")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": {"type": "RWKV"}}, 'model.type "RWKV" is not installed. Installed models: BPE, '),
        ({"normalizer": {"type": "os.system"}}, 'normalizer.type "os.system" is not installed'),
        ({"model": {"type": "MergeByScore", "colour": 1}}, 'model has the unknown field "colour"'),
        ({"model": BPE | {"vocab": VOCAB | {"c": 3}}}, "'a' and 'c' both have the id 3"),
        ({"model": BPE | {"vocab": VOCAB | {"c": "13"}}}, "model.vocab['c'] must be a whole number"),
        ({"model": BPE | {"vocab": VOCAB | {"c": -1}}}, "'c' has the id -1"),
        ({"model": BPE | {"merges": [["b", "a"]]}}, "'ba' is not in the vocabulary"),
        ({"pre_tokenizer": SPLIT | {"invert": "no"}}, "pre_tokenizer.invert must be true or false"),
        ({"padding": PAD | {"direction": "Up"}}, "padding.direction must be one of Right, Left"),
    ],
)
def test_fault_in_a_spec_is_named_with_its_file_and_place(tmp_path, changes, message):
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": BPE} | changes))
    error = refusal(tmp_path)
    assert error.startswith(f"{tmp_path / 'tokenizer.json'}: ") and message in error


# Limits

CAPPED = """
import resource, sys, tokfw
resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
try:
    tokfw.load(sys.argv[1]).encode("a")
except tokfw.LoadError as error:
    print(error)
"""


def bomb(start, part, megabytes):
    """Gzip files can be joined end to end, so this takes no time to make."""
    return gzip.compress(start) + gzip.compress(part * ((1 << 20) // len(part))) * megabytes


def nested(depth):
    opening = '{"type": "Sequence", "normalizers": ['
    return f'{{"model": {json.dumps(BPE)}, "normalizer": {opening * depth}{"]}" * depth}}}'.encode()


def with_id(id_):
    return json.dumps({"model": BPE | {"vocab": VOCAB | {"last": id_}}}).encode()


OVERSIZED = {
    "gzip bomb": (lambda: bomb(b"{", b" ", 4096), "more than 256 MB"),
    "keys": (lambda: bomb(b'{"model": {"vocab": {', b'"ab":12,', 33), "more than 4,194,304 keys"),
    "values": (lambda: bomb(b'{"model": [', b"[[]],[],", 64), "more than 16,777,216 values"),
    "vocab.txt": (lambda: bomb(b"[UNK]\n", b"abc\n", 64), "more than 4,194,304 lines"),
    "rank file": (lambda: bomb(b"", b"YQ== 12\n", 64), "more than 4,194,304 lines"),
    "the cap itself": (lambda: bomb(b'{"model": [', b"[[]],[],", 24), "does not fit in memory"),
    "sequences": (lambda: nested(40), "nested more than 32 deep"),
    "more sequences": (lambda: nested(400), "nested"),
    "brackets": (lambda: b'{"model":' + b"[" * 1_000_000, "nested too deeply"),
    "id": (lambda: with_id(2**24), "ids go from 0 to 16777215"),
    "huge id": (lambda: with_id(2**70), "ids go from 0 to 16777215"),
    "digits": (lambda: b'{"model": ' + b"9" * 1_000_000 + b"}", "not valid JSON"),
}


def load_capped(path):
    command = [sys.executable, "-P", "-c", CAPPED, path]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("name", OVERSIZED)
@pytest.mark.slow
def test_refusal_past_a_limit_takes_little_memory_and_time(tmp_path, name):
    make, message = OVERSIZED[name]
    (tmp_path / "t").write_bytes(make())
    assert message in load_capped(tmp_path / "t")


def test_huge_file_is_refused_unread(tmp_path):
    (tmp_path / "t").write_bytes(b"{")
    os.truncate(tmp_path / "t", 40 << 30)
    assert "more than 256 MB" in load_capped(tmp_path / "t")


@pytest.mark.parametrize("content", [nested(30), with_id(2**24 - 1)], ids=["depth", "id"])
def test_file_just_within_a_limit_loads(tmp_path, content):
    (tmp_path / "t").write_bytes(content)
    assert load_capped(tmp_path / "t") == ""


def test_vocabulary_limit_holds_for_any_spec(monkeypatch):
    monkeypatch.setattr("tokfw._storage.spec.MAX_TOKENS", 12)
    with pytest.raises(LoadError, match="13 tokens; the limit for a vocabulary is 12"):
        Tokenizer.from_spec({"model": BPE})


# Random damage


def places(value):
    """Each container inside a JSON value with each of its keys; of long ones, only the first."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys[:2] if len(keys) == len(TOKENS) else keys:
        yield value, key
        yield from places(value[key])


def mutated(document, rng):
    document = json.loads(json.dumps(document))
    for _ in range(rng.choice([1, 1, 2])):
        parent, key = rng.choice(list(places(document)) or [([0], 0)])
        donor, donor_key = rng.choice(list(places(rng.choice(SPECS))))
        alike = [value for value in ODD if type(value) is type(parent[key])]
        new = copy.deepcopy(rng.choice([rng.choice(ODD), rng.choice(alike or ODD), donor[donor_key]]))
        if rng.random() < 0.15:
            del parent[key]
        elif rng.random() < 0.1 and isinstance(parent, dict):
            parent[str(donor_key)] = new
        else:
            parent[key] = new
    return json.dumps(document)


def spliced(content, rng):
    at = rng.randrange(len(content))
    new = rng.choice([b"", rng.randbytes(1), b"\n", b" ", b"=", b"-", b"9" * 12, content[at : at + 9]])
    return content[:at] + new + content[at + rng.choice([0, 1, 1, 5, len(content)]) :]


def works(load, *arguments, **options):
    """Whether it loads. What loads must also encode, decode and save, or raise a TokfwError."""
    try:
        tok = load(*arguments, **options)
    except TokfwError:
        return False
    with contextlib.suppress(TokfwError):
        encoding = tok.encode("ab a1 é\n<s> <x>", "b", padding=None)
        assert len(encoding.offsets) == len(encoding.tokens)
        tok.decode(encoding.ids)
    with contextlib.suppress(TokfwError):
        tok.to_str()
    return True


@pytest.mark.filterwarnings("ignore::tokfw.TokfwWarning")
class TestRandomDamage:
    @pytest.mark.parametrize("seed", range(len(SPECS)))
    @pytest.mark.slow
    def test_to_a_spec(self, seed):
        rng, spec = random.Random(seed), SPECS[seed % len(SPECS)]
        assert works(Tokenizer.from_str, json.dumps(spec))
        assert {works(Tokenizer.from_str, mutated(spec, rng)) for _ in range(400)} == {True, False}

    @pytest.mark.parametrize("name", SIDE_FILES)
    @pytest.mark.slow
    def test_to_a_side_file(self, tmp_path, name, seed=0):
        rng, outcomes = random.Random(seed), set()
        (tmp_path / "vocab.json").write_text(json.dumps(VOCAB))
        (tmp_path / "merges.txt").write_text("a b\n▁ a\nĠ a\n", "utf-8")
        for round_ in range(200):
            if round_ == 120:
                (tmp_path / "tokenizer.json").write_text(json.dumps(SPECS[seed % len(SPECS)]))
            (tmp_path / name).write_text(mutated(SIDE_FILES[name], rng))
            outcomes.add(works(tokfw.load, tmp_path))
        assert True in outcomes

    @pytest.mark.parametrize("content", [RANKS, gzip.compress(RANKS, mtime=0)], ids=["plain", "gzip"])
    def test_to_a_rank_file(self, tmp_path, content, seed=0):
        rng, outcomes = random.Random(seed), set()
        for _ in range(300):
            (tmp_path / "t").write_bytes(spliced(content, rng))
            outcomes.add(works(tokfw.load, tmp_path / "t", pattern=r" ?\S+", special_tokens={"<s>": 9}))
        assert outcomes == {True, False}
