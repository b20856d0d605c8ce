"""tokenize_texts, which takes an iterable."""

import tracemalloc
from pathlib import Path

import pytest
from shards import as_a_trainer_reads, contents, identities, jsonl, some_texts

import tokfw
from tokfw.corpus import Corpus, tokenize, tokenize_texts
from tokfw_plugins import normalizers

TOK = tokfw.load("demo")
TEXTS = ["", *some_texts(200)]
OUT = Path("out")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(texts, folder=OUT, tok=TOK):
    return tokenize_texts(tok, iter(texts), folder, shard_size=2000, add_eos=True)


def ids_of(texts):
    return [[*TOK.encode(text).ids, TOK.eos_token_id] for text in texts]


def test_each_text_is_a_document_even_if_it_is_a_file_s_name():
    Path("a.txt").write_text("other")
    summary = run([*TEXTS, "a.txt"])
    assert as_a_trainer_reads(OUT) == list(Corpus(OUT)) == ids_of([*TEXTS, "a.txt"])
    assert (summary.documents, summary.shards > 3) == (202, True)


def test_the_iterable_s_own_error_comes_through_and_the_next_run_keeps_the_finished_shards():
    def failing():
        yield from TEXTS[:150]
        raise ConnectionResetError("the stream broke")

    with pytest.raises(ConnectionResetError, match="the stream broke"):
        run(failing())
    before = identities(OUT)
    assert run(TEXTS).reused_shards == len(before) // 2 > 1
    assert before.items() < identities(OUT).items()
    run(TEXTS, "unbroken")
    assert contents(OUT) == contents(Path("unbroken"))


def test_more_texts_after_the_same_ones_add_shards_and_a_damaged_one_is_mended():
    first = run(TEXTS[:100])
    assert run(TEXTS[:100]).input_bytes == 0
    (OUT / "shard-000001-000000.bin").write_bytes(b"")
    same = TOK.replace(normalizer=normalizers.Replace("cat", "cat"))
    assert run(TEXTS, tok=same).reused_shards == first.shards - 1
    assert as_a_trainer_reads(OUT) == ids_of(TEXTS)


@pytest.mark.parametrize(
    ("texts", "message"),
    [(TEXTS[::-1], "other texts"), ([TEXTS[1], "", *TEXTS[2:]], "other texts"), ([], "it had more texts")],
)
def test_other_texts_are_refused_and_harm_nothing(texts, message):
    run(TEXTS)
    before = contents(OUT)
    with pytest.raises(tokfw.InputError, match=message):
        run(texts)
    assert contents(OUT) == before


def test_files_and_texts_do_not_share_a_folder():
    Path("a.jsonl").write_bytes(jsonl(TEXTS))
    run(TEXTS)
    with pytest.raises(tokfw.InputError, match="made by tokenize_texts"):
        tokenize(TOK, "a.jsonl", OUT, shard_size=2000, add_eos=True)
    tokenize(TOK, "a.jsonl", "files", shard_size=2000, add_eos=True)
    with pytest.raises(tokfw.InputError, match="made from files"):
        run(TEXTS, "files")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one text", "must be an iterable of str"),
        (5, "must be an iterable of str"),
        (["a", None], "text 1 must be a str"),
        ([{"text": "a"}], r'text 0 is a record.*row\["text"\]'),
        (["a", "\ud800"], "text 1 has a lone surrogate"),
    ],
)
def test_what_is_no_text_is_named(texts, message):
    with pytest.raises(tokfw.InputError, match=message):
        tokenize_texts(TOK, texts, OUT)


@pytest.mark.skipif(not tokfw.accelerated(), reason="takes minutes in Python")
def test_the_texts_are_not_held_in_memory(monkeypatch):
    monkeypatch.setattr("tokfw.corpus._stream._BYTES_IN_A_BATCH", 100_000)
    run(TEXTS, "warm")
    tracemalloc.start()
    try:
        tokenize_texts(TOK, (f"{i}" + " the" * 2500 for i in range(1000)), OUT)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()
