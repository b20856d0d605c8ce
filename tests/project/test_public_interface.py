"""What a release has promised: its names, and that the files it wrote can be read.

Add to the records in stored/, and change none. A new name is a new line in interface.txt, and a new
optional argument extends its function's line. scripts/make_stored_files.py makes a release's folder.
"""

import json
import pickle
import shutil
from pathlib import Path

import interface
import pytest
import tokenizers

import tokfw
from tokfw import corpus

STORED = Path(__file__).parents[1] / "stored"
RELEASES = sorted(path for path in STORED.iterdir() if path.is_dir())


def read(path):
    return json.loads(path.read_bytes())


def shards(folder):
    return {path.name: path.read_bytes() for path in folder.glob("shard-*")}


def stored_tokenizers():
    for release in RELEASES:
        entries = read(release / "expected.json")
        texts = entries.pop("texts")
        for name, expected in entries.items():
            yield pytest.param(release / name, texts, expected, id=f"{release.name}/{name}")


TOKENIZERS = list(stored_tokenizers())
VERSION_1_0 = [case for case in TOKENIZERS if case.id.endswith(".json") and "-2.0" not in case.id]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@pytest.fixture(scope="module")
def names():
    return (STORED / "interface.txt").read_text(encoding="utf-8").splitlines(), interface.lines()


def test_no_public_name_or_signature_is_gone(names):
    recorded, present = names
    gone = [line for line in recorded if line not in present]
    assert not gone, "users rely on these:\n" + "\n".join(gone)


def test_every_public_name_is_on_record(names):
    recorded, present = names
    new = [line for line in present if line not in recorded]
    assert not new, "make these private, or add them to interface.txt for good:\n" + "\n".join(new)


def test_every_public_class_and_call_has_a_docstring():
    assert list(interface.undocumented()) == []


def test_the_api_reference_has_every_public_module():
    pages = "".join(path.read_text(encoding="utf-8") for path in (STORED.parents[1] / "docs/api").iterdir())
    modules = interface.public_modules("tokfw", "tokfw_plugins")
    listed = {line.removeprefix("::: ") for line in pages.splitlines()} | {"tokfw.cli"}
    assert [module.__name__ for module in modules if module.__all__ and module.__name__ not in listed] == []


def test_demo_keeps_its_ids():
    ids = tokfw.load("demo").encode("The tokenizer counts words, é.<|im_end|>").ids
    assert ids == [603, 671, 1314, 990, 14, 223, 130, 105, 16, 2]


def assert_gives(tok, texts, expected):
    assert [tok.encode(text).ids for text in texts] == expected["ids"]
    assert tok.decode_batch(expected["ids"], skip_special_tokens=False) == expected["decoded"]
    assert {name: getattr(tok, name) for name in expected["settings"]} == expected["settings"]


@pytest.mark.parametrize(("path", "texts", "expected"), TOKENIZERS)
def test_stored_tokenizer_gives_its_ids_text_and_settings(path, texts, expected):
    assert_gives(tokfw.load(path), texts, expected)


@each_release
def test_pickled_tokenizers_give_their_ids_text_and_settings(release):
    expected = read(release / "expected_pickles.json")
    pickled = pickle.loads((release / "tokenizers.pickle").read_bytes())
    assert pickled.keys() == expected.keys() - {"texts", "encoding"}
    for name, tok in pickled.items():
        assert_gives(tok, expected["texts"], expected[name])
        assert_gives(tokfw.Tokenizer.from_spec(tok.to_spec()), expected["texts"], expected[name])


@each_release
def test_pickled_encoding_has_all_its_fields(release):
    expected = read(release / "expected_pickles.json")["encoding"]
    encoding = pickle.loads((release / "encoding.pickle").read_bytes())
    assert [window.ids for window in encoding.overflowing] == expected.pop("overflowing")
    expected["offsets"] = [tuple(span) for span in expected["offsets"]]
    assert {name: getattr(encoding, name) for name in expected} == expected
    assert (len(encoding), encoding.n_sequences) == (14, 2)
    assert (encoding.char_to_token(4, 1), encoding.word_to_tokens(1)) == (6, (2, 4))


@pytest.mark.parametrize(("path", "texts", "expected"), VERSION_1_0)
def test_recorded_ids_are_those_of_tokenizers(path, texts, expected):
    reference = tokenizers.Tokenizer.from_file(str(path))
    assert [reference.encode(text).ids for text in texts] == expected["ids"]


@each_release
def test_finished_corpus_gives_its_documents(release):
    stored = corpus.Corpus(release / "finished")
    stored.verify()
    assert list(stored) == read(release / "expected_corpus.json")["ids"]
    assert stored.manifest.items() >= read(release / "finished" / "manifest.json").items()


@each_release
@pytest.mark.parametrize(("state", "reused"), [("finished", 4), ("stopped", 2), (None, 0)])
def test_the_same_run_keeps_the_stored_shards_and_makes_the_rest_alike(release, state, reused, tmp_path):
    expected, folder = read(release / "expected_corpus.json"), tmp_path / "corpus"
    if state:
        shutil.copytree(release / state, folder)
    tok = tokfw.load(release / "byte_level")
    summary = corpus.tokenize(tok, release / "documents.jsonl", folder, **expected["options"])
    assert (summary.reused_shards, summary.skipped) == (reused, 1)
    assert shards(folder) == shards(release / "finished")
    assert list(corpus.Corpus(folder)) == expected["ids"]
    assert read(folder / "skipped.jsonl")["line"] == 2
