"""What tokfw.corpus writes, and reads back."""

import gzip
import hashlib
import json
import pickle
import struct
import subprocess
import sys
import zlib

import attrs
import pyarrow
import pyarrow.parquet
import pytest
import real
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from shards import as_a_trainer_reads, contents, jsonl, some_texts

import tokfw
from tokfw.cli import main
from tokfw.corpus import Corpus, tokenize
from tokfw.corpus._fingerprint import fingerprint
from tokfw_plugins import normalizers, pre_tokenizers
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.post_bert import BertProcessing
from tokfw_plugins.wordlevel import WordLevel

WORDS = ["?", "the", "cat", "sat", "on", "a", "mat", "<s>", "</s>", "<eos>"]
TEXTS = some_texts(400)


def word_level(words=WORDS, **options):
    model = WordLevel({word: i for i, word in enumerate(words)}, "?")
    return tokfw.Tokenizer(model, pre_tokenizer=pre_tokenizers.WhitespaceSplit(), **options)


TOK = word_level(
    post_processor=BertProcessing(sep=("</s>", 8), cls=("<s>", 7)),
    added_tokens=[tokfw.AddedToken("<eos>", special=True)],
    eos_token="<eos>",
    truncation=tokfw.Truncation(3),
    padding=tokfw.Padding(9, pad_token="?"),
)


def ids_of(texts):
    return [[7, *(WORDS.index(w) if w in WORDS else 0 for w in text.split()), 8] for text in texts]


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in.jsonl").write_bytes(jsonl(TEXTS))
    return tmp_path / "in.jsonl"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_the_files_of_format_version_1_are_these(source, out):
    source.write_text('{"text": "the cat"}\n{"text": ""}\n{"text": "mat"}\n')
    tokenize(word_level(), source, out)
    ids = bytes.fromhex("0100 0200 0600")
    index = b"MMIDIDX\0\0" + bytes.fromhex(
        "0100000000000000 08 0300000000000000 0400000000000000 02000000 00000000 01000000"
        "0000000000000000 0400000000000000 0400000000000000"
        "0000000000000000 0100000000000000 0200000000000000 0300000000000000"
    )
    files = contents(out)
    assert json.loads(files.pop("manifest.json")) == {
        "format": "tokfw-corpus",
        "version": 1,
        "tokenizer": {
            "fingerprint": "sha256:9b9d5ba91ab7b9559b3c2a34041c4966ed75465040981afa8636cd23309a6afb",
            "definition": "sha256:3f3d65d746d035989f4313599854f5c925b83bd7134f3e3c4f22efffbac6838c",
            "vocab_size": 10,
        },
        "options": {
            "field": "text",
            "lines": False,
            "encoding": None,
            "add_special_tokens": True,
            "split_special_tokens": False,
            "eos_token_id": None,
            "shard_size": 64_000_000,
            "skip_bad": False,
        },
        "dtype": "uint16",
        "documents": 3,
        "tokens": 3,
        "skipped": 0,
        "inputs": [
            {
                "path": str(source),
                "format": "jsonl",
                "bytes": 49,
                "crc32": [f"{zlib.crc32(source.read_bytes()):08x}"],
                "task": 0,
            }
        ],
        "shards": [
            {
                "name": "shard-000000-000000",
                "documents": 3,
                "tokens": 3,
                "bin_sha256": hashlib.sha256(ids).hexdigest(),
                "idx_sha256": hashlib.sha256(index).hexdigest(),
            }
        ],
    }
    assert files == {"shard-000000-000000.bin": ids, "shard-000000-000000.idx": index}


def test_format_version_1_cuts_shards_here(tmp_path, out):
    """A later release must cut at the same places, or it could not go on with this one's run."""
    (tmp_path / "in").mkdir()
    line = jsonl(["a" * 87])  # 100 bytes
    for name, content in {
        "a": line * 3,
        "b": line * 4,
        "c": line * 26,
        "d": gzip.compress(line * 25, 0),
    }.items():
        (tmp_path / "in" / name).write_bytes(content)
    tokenize(TOK, tmp_path / "in", out, shard_size=1000)
    assert [(shard["name"], shard["documents"]) for shard in Corpus(out).manifest["shards"]] == [
        ("shard-000000-000000", 7),
        ("shard-000001-000000", 9),
        ("shard-000002-000000", 9),
        ("shard-000003-000000", 8),
        ("shard-000004-000000", 10),
        ("shard-000004-000001", 10),
        ("shard-000004-000002", 5),
    ]


@pytest.mark.parametrize(("name", "dtype"), [("bert", "uint16"), ("qwen3", "int32")])
def test_the_ids_are_those_of_the_reference(source, out, name, dtype):
    tokenize(real.ours(name), source, out, shard_size="8kB")
    assert as_a_trainer_reads(out) == [e.ids for e in real.theirs(name).encode_batch(TEXTS)]
    assert Corpus(out).manifest["dtype"] == dtype


@pytest.mark.parametrize(("largest", "dtype"), [(65535, "uint16"), (65536, "int32")])
def test_the_largest_id_picks_the_type_however_few_ids_there_are(source, out, largest, dtype):
    source.write_bytes(jsonl(["a", "b"]))
    tokenize(tokfw.Tokenizer(WordLevel({"?": 0, "a": largest, "b": 0xD801}, "?")), source, out)
    assert as_a_trainer_reads(out) == list(Corpus(out)) == [[largest], [0xD801]]
    assert Corpus(out).manifest["dtype"] == dtype


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({}, [7, 1, 9, 2, 3, 8]),
        ({"add_eos": True}, [7, 1, 9, 2, 3, 8, 9]),
        ({"add_special_tokens": False}, [1, 9, 2, 3]),
        ({"add_special_tokens": False, "add_eos": True}, [1, 9, 2, 3, 9]),
        ({"split_special_tokens": True}, [7, 0, 3, 8]),
    ],
)
def test_options_frame_the_ids_and_nothing_is_truncated_or_padded(source, out, options, ids):
    source.write_bytes(jsonl(["the<eos>cat sat"]))
    tokenize(TOK, source, out, **options)
    assert as_a_trainer_reads(out) == [ids]


def test_all_formats_keep_their_order_and_any_number_of_workers_gives_the_same_bytes(tmp_path, source):
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(jsonl(TEXTS[::-1])))
    pyarrow.parquet.write_table(pyarrow.table({"text": TEXTS[::2]}), tmp_path / "c.parquet")
    (tmp_path / "d.txt").write_text("the\ncat\n")
    inputs = [tmp_path / "d.txt", source, tmp_path / "*.gz", tmp_path / "c.parquet"]
    for workers in (1, 3, 64):
        summary = tokenize(TOK, inputs, tmp_path / str(workers), shard_size=1000, workers=workers)
        assert contents(tmp_path / str(workers)) == contents(tmp_path / "1")
    expected = ids_of(["the cat", *TEXTS, *TEXTS[::-1], *TEXTS[::2]])
    assert as_a_trainer_reads(tmp_path / "1") == expected
    assert (summary.documents, summary.tokens) == (1001, sum(map(len, expected)))
    assert summary.shards == len(list(tmp_path.glob("1/*.idx"))) > 50


def test_lines_makes_a_document_of_each_line_that_is_not_blank(tmp_path, out):
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbf" + b"the cat\r\n\r\n sat\n" * 300 + b"mat")
    assert tokenize(TOK, tmp_path / "a.txt", out, lines=True, shard_size=1000).shards == 5
    assert as_a_trainer_reads(out) == ids_of(["the cat", "sat"] * 300 + ["mat"])


def test_a_document_larger_than_a_shard_stays_whole_and_leaves_no_empty_shard(source, out):
    texts = ["a", "the cat " * 2000, "mat"]
    source.write_bytes(jsonl(texts))
    assert tokenize(TOK, source, out, shard_size=1000).shards == 2
    assert as_a_trainer_reads(out) == ids_of(texts)


def test_an_empty_input_makes_an_empty_corpus_with_a_warning(source, out):
    source.write_text("")
    with pytest.warns(tokfw.TokfwWarning, match="no documents"):
        tokenize(TOK, source, out)
    assert list(Corpus(out)) == []


def test_the_output_is_no_input_even_inside_the_input_folder(tmp_path, source, out):
    tokenize(TOK, tmp_path, out)
    assert tokenize(TOK, tmp_path, out).documents == len(TEXTS)


BAD = {5: b"{", 150: b'{"text": "\\udc00"}', 151: b'{"text": 1}', 390: b'{"body": ""}'}


@pytest.fixture
def spoilt(source):
    lines = jsonl(TEXTS).splitlines()
    source.write_bytes(b"\n".join(BAD.get(number, line) for number, line in enumerate(lines, 1)))
    return source


@pytest.mark.parametrize("number", BAD)
def test_the_first_bad_line_stops_the_run_and_is_named(source, out, number):
    lines = jsonl(TEXTS).splitlines()
    source.write_bytes(
        b"\n".join(BAD.get(n, line) if n >= number else line for n, line in enumerate(lines, 1))
    )
    with pytest.raises(tokfw.InputError, match=rf"in\.jsonl, line {number}: .*--skip-bad"):
        tokenize(TOK, source, out, shard_size=2000, workers=8)
    with pytest.raises(tokfw.InputError, match="has not finished"):
        Corpus(out)


def test_skip_bad_lists_each_bad_line_and_keeps_all_the_others(tmp_path, spoilt, out):
    packed = tmp_path / "packed.jsonl.gz"
    packed.write_bytes(gzip.compress(spoilt.read_bytes()))
    assert tokenize(TOK, [spoilt, packed], out, shard_size=2000, skip_bad=True).skipped == 8
    listed = [json.loads(line) for line in (out / "skipped.jsonl").read_text().splitlines()]
    assert [(e["file"], e["line"]) for e in listed] == [(str(p), n) for p in (spoilt, packed) for n in BAD]
    assert "lone surrogate" in listed[1]["reason"]
    assert as_a_trainer_reads(out) == ids_of(text for n, text in enumerate(TEXTS, 1) if n not in BAD) * 2


def test_skip_bad_keeps_every_whole_line_before_the_cut_in_an_archive(source, out):
    cut = gzip.compress(jsonl(TEXTS))[:3000]
    whole = zlib.decompressobj(31).decompress(cut).count(b"\n")
    source.write_bytes(cut)
    assert tokenize(TOK, source, out, skip_bad=True).skipped == 1
    assert as_a_trainer_reads(out) == ids_of(TEXTS[:whole])
    assert json.loads((out / "skipped.jsonl").read_text())["line"] == whole + 1


def test_text_that_the_tokenizer_refuses_is_bad_input(source, out):
    source.write_bytes(jsonl(["a", "b"]))
    with pytest.raises(tokfw.InputError, match="line 2: 'b' is unknown"):
        tokenize(tokfw.Tokenizer(WordLevel({"a": 0})), source, out)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shard_size": 64}, "Give a unit"),
        ({"shard_size": "big"}, "is no size"),
        ({"workers": 0}, "1 or more"),
        ({"engine": "spark"}, '"threads" or "ray"'),
        ({"address": "auto"}, "needs the engine ray"),
        ({"encoding": "klingon"}, "no text encoding"),
        ({"add_eos": True}, "names no eos token"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(source, out, options, message):
    with pytest.raises(tokfw.InputError, match=message):
        tokenize(word_level(), source, out, **options)
    assert not out.exists()


def test_an_eos_token_that_the_template_has_already_gets_a_warning(source, out):
    with pytest.warns(tokfw.TokfwWarning, match="twice"):
        tokenize(TOK.replace(eos_token="</s>"), source, out, add_eos=True)


@pytest.mark.skipif(not tokfw.accelerated(), reason="needs the kernels")
@given(st.lists(st.integers(0, 65535)))
def test_the_kernel_narrows_ids_as_python_does(ids):
    from tokfw.corpus import _megatron, _megatron_kernel

    wide, narrow = memoryview(struct.pack(f"<{len(ids)}I", *ids)), struct.pack(f"<{len(ids)}H", *ids)
    assert _megatron_kernel.low_halves(wide) == _megatron.low_halves(wide) == narrow


# The fingerprint


def test_the_fingerprint_is_the_same_for_every_file_format(tmp_path):
    tok = tokfw.Tokenizer.from_str(tokfw.load("demo").to_str())
    for format in ("json", "json-2.0", "gguf"):
        tok.save(tmp_path / format, format)
        assert fingerprint(tokfw.load(tmp_path / format)) == fingerprint(tok)


def test_the_fingerprint_ignores_all_that_changes_no_id():
    reordered = attrs.evolve(TOK.model, vocab=dict(reversed(TOK.model.vocab.items())))
    same = TOK.replace(model=reordered, truncation=None, padding=None, chat_template="x", normalizer=[])
    assert fingerprint(same) == fingerprint(TOK)


def test_the_fingerprint_changes_with_the_ids():
    tok = tokfw.load("demo")
    variants = [
        tok,
        tok.replace(normalizer=normalizers.Lowercase()),
        tok.replace(normalizer=normalizers.NFKC()),
        tok.replace(model=attrs.evolve(tok.model, merges=tok.model.merges[:-1])),
        tok.replace(
            post_processor=BertProcessing(sep=("a", tok.token_to_id("a")), cls=("b", tok.token_to_id("b")))
        ),
        tok.with_added_tokens(["<x>"]),
        tok.with_added_tokens([tokfw.AddedToken("<x>", special=True)]),
        tok.with_added_tokens([tokfw.AddedToken("<x>", lstrip=True)]),
    ]
    assert len(set(map(fingerprint, variants))) == len(variants)


def test_a_model_with_random_ids_has_a_steady_fingerprint():
    tok = tokfw.Tokenizer(BPE({"a": 0, "aa": 1}, [("a", "a")], dropout=0.5))
    assert fingerprint(tok) == fingerprint(tok)


def test_a_model_that_raises_on_foreign_text_and_has_pairs_for_keys_has_a_fingerprint():
    @attrs.frozen
    class Pairs(tokfw.Model):
        ids: dict

        def get_vocab(self):
            return {"a": 0, "b": 1}

        def tokenize(self, word):
            return [tokfw.Token(self.ids[tuple(word)], 0, 2)]

    assert len({fingerprint(tokfw.Tokenizer(Pairs({("a", "b"): id_}))) for id_ in (0, 1, 0)}) == 2


# The reader


def test_the_reader_is_a_sequence_of_documents(source, out):
    tokenize(TOK, source, out, shard_size=3000)
    corpus = pickle.loads(pickle.dumps(Corpus(out)))
    assert list(corpus) == [corpus[i] for i in range(len(corpus))] == ids_of(TEXTS)
    assert corpus[-400] == corpus[0]
    with pytest.raises(IndexError):
        corpus[400]


def test_the_reader_names_a_damaged_shard(source, out):
    tokenize(TOK, source, out, shard_size=3000)
    Corpus(out).verify()
    (out / "shard-000001-000000.bin").write_bytes(b"abc")
    with pytest.raises(tokfw.InputError, match="damaged shards: shard-000001-000000"):
        Corpus(out).verify()
    with pytest.raises(tokfw.InputError, match=r"shard-000001-000000\.bin is cut off"):
        list(Corpus(out))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "format version 2"),
        ({"format": "other"}, "not the manifest of a tokfw corpus"),
        ({"dtype": "float"}, 'damaged: "dtype"'),
        ({"shards": [{}]}, "damaged: it lacks 'name'"),
        ({"options": None}, "damaged"),
    ],
)
def test_a_manifest_that_cannot_be_read_is_refused(source, out, change, message):
    tokenize(TOK, source, out)
    (out / "manifest.json").write_text(json.dumps(Corpus(out).manifest | change))
    with pytest.raises(tokfw.InputError, match=message):
        Corpus(out)


def test_keys_that_a_later_release_adds_are_passed_over(source, out):
    tokenize(TOK, source, out)
    (out / "manifest.json").write_text(json.dumps(Corpus(out).manifest | {"note": 1}))
    assert len(Corpus(out)) == 400


# The command


@pytest.fixture
def run(tmp_path, out):
    (tmp_path / "tok.json").write_text(TOK.to_str())
    return lambda *more: CliRunner().invoke(
        main, ["corpus", str(tmp_path / "tok.json"), "-o", str(out), *map(str, more)]
    )


def test_the_command_lists_what_it_skipped_and_sums_up(run, spoilt, out):
    result = run(spoilt, "--skip-bad", "--shard-size", "10KiB")
    assert result.exit_code == 0
    assert f"Skipped {spoilt}, line 151: the field" in result.stderr
    summary = dict(line.split()[:2] for line in result.stdout.splitlines())
    assert list(summary) == ["documents", "tokens", "shards", "skipped", "speed"]
    assert (summary["documents"], summary["skipped"]) == ("396", "4")
    assert Corpus(out).manifest["options"]["shard_size"] == 10240


def test_the_command_passes_its_options_on(run, source, out):
    source.write_text('{"body": "the<eos>cat sat"}')
    options = ["--field", "body", "--eos-token", "mat", "--no-special-tokens", "--split-special-tokens"]
    assert json.loads(run(source, *options, "--json").stdout)["tokens"] == 3
    assert as_a_trainer_reads(out) == [[0, 3, 6]]


def test_the_command_exits_with_1_for_bad_input_and_2_for_wrong_usage(run, spoilt):
    result = run(spoilt)
    assert (result.exit_code, result.stdout) == (1, "")
    assert f"Error: {spoilt}, line 5:" in result.stderr
    assert run(spoilt, "--shard-size", "big").exit_code == run(spoilt, "--address", "auto").exit_code == 2


def test_a_terminal_gets_a_progress_bar(run, source, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "100%" in run(source).stderr.partition("Encoding")[2]


def test_text_and_json_lines_need_no_extra_and_ray_names_its_own(tmp_path, source):
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(jsonl(["a"])))
    (tmp_path / "a.txt").write_text("a")
    script = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["numpy", "pyarrow", "ray", "backports.zstd"]))
        import tokfw, tokfw.corpus
        tok, inputs = tokfw.load("demo"), ["in.jsonl", "a.*"]
        tokfw.corpus.tokenize(tok, inputs, "out", progress=True)
        print(len(list(tokfw.corpus.Corpus("out"))))
        tokfw.corpus.tokenize(tok, inputs, "other", engine="ray")
    """
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout == "402\n"
    assert result.stderr.endswith("tokfw[ray].\n")
