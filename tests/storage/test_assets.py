"""Files and folders that a component owns."""

import gc
import json
import pickle
import shutil

import attrs
import pytest
from click.testing import CliRunner

import tokfw
from tokfw import Asset, InputError, LoadError, Tokenizer
from tokfw.cli import main

DEMO = tokfw.load("demo")


@attrs.frozen
class Censor(tokfw.Normalizer):
    """Hides the word that a file holds, or that each file of a folder does."""

    words: Asset
    spares: tuple[Asset, ...] = ()

    def normalize(self, text):
        files = self.words.path.rglob("*.txt") if self.words.path.is_dir() else [self.words.path]
        spans = [(text.find(word), len(word)) for file in files if (word := file.read_text()) in text]
        return [tokfw.Edit(start, start + length, "*") for start, length in sorted(spans)]


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr("tokfw._discovery.registry._registered", {})
    tokfw.register(Censor)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture(params=["words.txt", "words/sea/a.txt"], ids=["file", "folder"])
def tok(request, tmp_path):
    write(tmp_path / "source" / request.param, "tide")
    return DEMO.replace(normalizer=Censor(Asset(tmp_path / "source" / request.param.partition("/")[0])))


def censored(tok):
    return tok.decode(tok.encode("low tide").ids)


def saved_with(folder, path):
    spec = json.loads(DEMO.to_str()) | {"normalizer": {"type": "Censor", "words": path}}
    return write(folder / "tokenizer.json", json.dumps(spec))


@pytest.mark.parametrize("format", ["json", "json-2.0"])
def test_asset_travels_with_a_saved_folder(tok, tmp_path, format):
    tok.save(f"{tmp_path}/a/", format)
    assert tokfw.load(tmp_path / "a").normalizer == tok.normalizer
    shutil.rmtree(tmp_path / "source")
    moved = shutil.move(tmp_path / "a", tmp_path / "b")
    assert censored(tokfw.load(moved)) == censored(tokfw.load(moved / "tokenizer.json")) == "low *"
    tokfw.load(moved).save(moved, format)
    assert censored(tokfw.load(moved)) == "low *"


def test_convert_puts_the_asset_beside_a_single_file(tok, tmp_path):
    tok.save(f"{tmp_path}/a/")
    (tmp_path / "b").mkdir()
    assert CliRunner().invoke(main, ["convert", f"{tmp_path}/a", f"{tmp_path}/b/one.json"]).exit_code == 0
    assert tokfw.load(tmp_path / "b/one.json").normalizer.words.path.is_relative_to(tmp_path / "b")


@pytest.mark.parametrize(
    ("pack", "unpack"),
    [
        (pickle.dumps, pickle.loads),
        (Tokenizer.to_str, Tokenizer.from_str),
        (Tokenizer.to_spec, Tokenizer.from_spec),
    ],
    ids=["pickle", "str", "spec"],
)
def test_pickle_text_and_spec_hold_the_content(tok, tmp_path, pack, unpack):
    packed = pack(tok)
    shutil.rmtree(tmp_path / "source")
    copy = unpack(packed)
    assert censored(copy) == "low *"
    temporary = copy.normalizer.words.path
    del copy
    gc.collect()
    assert not temporary.parent.exists()


def test_assets_of_one_name_stay_apart(tmp_path):
    a, b = (Asset(write(tmp_path / word / "words.txt", word)) for word in ("tide", "low"))
    DEMO.replace(normalizer=Censor(a, (b, a))).save(f"{tmp_path}/out/")
    assert a != b
    assert tokfw.load(tmp_path / "out").normalizer == Censor(a, (b, a))


@pytest.mark.parametrize(
    "path", ["../secret.txt", "a/../../secret.txt", "{}/secret.txt", "..\\secret.txt", "C:a", ".", "", 1]
)
def test_path_in_a_file_cannot_leave_its_folder(tmp_path, path):
    write(tmp_path / "secret.txt", "tide")
    file = saved_with(tmp_path / "model", path.format(tmp_path) if isinstance(path, str) else path)
    with pytest.raises(LoadError, match=r"normalizer\.words must be a path inside"):
        tokfw.load(file)


@pytest.mark.parametrize("link", ["words", "words/a.txt"])
def test_link_cannot_leave_the_folder(tmp_path, link):
    file = saved_with(tmp_path / "model", "words")
    (file.parent / link).parent.mkdir(exist_ok=True)
    (file.parent / link).symlink_to(write(tmp_path / "secret.txt", "tide"))
    with pytest.raises(LoadError, match="leads outside"):
        tokfw.load(file.parent)


def test_link_into_the_blobs_of_the_hubs_cache_is_followed(tmp_path):
    file = saved_with(tmp_path / "models--a--b/snapshots/0123", "words.txt")
    (file.parent / "words.txt").symlink_to(write(tmp_path / "models--a--b/blobs/4567", "tide"))
    assert censored(tokfw.load(file.parent)) == "low *"


@pytest.mark.parametrize("name", ["../a", "/a", "a/../../b", "b"])
def test_packed_file_cannot_leave_its_temporary_folder(name):
    censor = {"type": "Censor", "words": {"asset": "a", "files": {name: ""}}}
    with pytest.raises(LoadError, match="must have paths that start with"):
        Tokenizer.from_spec(DEMO.to_spec() | {"normalizer": censor})


def test_path_means_nothing_without_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "words.txt", "tide")
    with pytest.raises(LoadError, match="Load the tokenizer by its path"):
        Tokenizer.from_str(saved_with(tmp_path, "words.txt").read_text())


def test_missing_asset_is_named(tok, tmp_path):
    with pytest.raises(LoadError, match=r"'gone\.txt', which the folder lacks"):
        tokfw.load(saved_with(tmp_path, "gone.txt"))
    with pytest.raises(InputError, match="exists"):
        Asset(tmp_path / "gone.txt")
    shutil.rmtree(tmp_path / "source")
    with pytest.raises(InputError, match=r"words.* cannot be read"):
        tok.save(f"{tmp_path}/a/")


def test_format_that_cannot_hold_the_component_says_so_and_writes_nothing(tok, tmp_path):
    with pytest.raises(InputError, match="cannot hold the normalizer Censor"):
        tok.save(f"{tmp_path}/a/", "gguf")
    assert not (tmp_path / "a").exists()


def test_asset_past_the_limit_is_refused(tok, monkeypatch):
    monkeypatch.setattr("tokfw._storage.assets.MAX_ASSET_BYTES", 3)
    with pytest.raises(InputError, match="the limit"):
        tok.to_str()
