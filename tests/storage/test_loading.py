"""Files, folders and the demo as sources, and files as people have them."""

import base64
import gc
import gzip
import importlib.metadata
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import attrs
import pytest

import tokfw
from tokfw import InputError, LoadError, Tokenizer
from tokfw._discovery.entry_points import entry_points
from tokfw._discovery.registry import registry

WORDS = json.dumps({"model": {"type": "WordLevel", "vocab": {"?": 0, "é": 1}, "unk_token": "?"}}, indent=1)
RANKS = [bytes([byte]) for byte in range(256)] + [b"ab"]
FOLDERS = {
    "json": {
        "tokenizer.json": WORDS,
        "tokenizer_config.json": '{\n "eos_token": "é"\n}\n',
        "special_tokens_map.json": '{\n "pad_token": "<p>"\n}\n',
        "added_tokens.json": '{\n "<p>": 2\n}\n',
        "config.json": '{\n "bos_token_id": 0\n}\n',
    },
    "merges": {"vocab.json": '{\n"a": 0,\n"é": 1,\n"aé": 2}', "merges.txt": "#version: 0.2\na é\n"},
    "wordpiece": {"vocab.txt": "[PAD]\n[UNK]\né\n##a\n"},
    "ranks": {"a.tiktoken": "".join(f"{base64.b64encode(t).decode()} {i}\n" for i, t in enumerate(RANKS))},
}
SAVED_AGAIN = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "blank last lines": lambda text: (text + "\n \n\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
}


def write(folder, files, encode=str.encode):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(encode(text))
    return folder


def run(code, *arguments):
    command = [sys.executable, "-P", "-c", code, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


@pytest.mark.parametrize("way", SAVED_AGAIN)
@pytest.mark.parametrize("kind", FOLDERS)
def test_files_that_were_saved_again_load_as_the_clean_ones(tmp_path, kind, way):
    options = {"pattern": "ab|."} if kind == "ranks" else {}
    clean = tokfw.load(write(tmp_path / "clean", FOLDERS[kind]), **options)
    assert tokfw.load(write(tmp_path / "again", FOLDERS[kind], SAVED_AGAIN[way]), **options) == clean


def test_demo_has_its_chat_tokens_and_takes_any_text():
    tok = tokfw.load("demo")
    assert all(tok.token_to_id(f"<|{name}|>") is not None for name in ("endoftext", "im_start", "im_end"))
    assert tok.decode(tok.encode("Ünï 語 🙂\n").ids) == "Ünï 語 🙂\n"


def test_folder_called_demo_needs_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "demo", {"tokenizer.json": WORDS})
    assert tokfw.load("./demo").vocab_size == tokfw.load(Path("demo")).vocab_size == 2
    assert tokfw.load("demo").vocab_size > 256


@pytest.mark.parametrize("load", [tokfw.load, Tokenizer.from_file, Tokenizer.from_pretrained])
@pytest.mark.parametrize("name", ["~/my modèle [v2]", "~/my modèle [v2]/", "~/my modèle [v2]/tokenizer.json"])
def test_path_may_hold_spaces_accents_and_a_tilde(tmp_path, monkeypatch, load, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(tmp_path / "my modèle [v2]", {"tokenizer.json": WORDS})
    assert load(name).get_vocab() == {"?": 0, "é": 1}


def test_local_folder_wins_over_the_hub_id_that_it_spells(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "openai-community" / "gpt2", {"tokenizer.json": WORDS})
    assert tokfw.load("openai-community/gpt2").vocab_size == 2


def test_format_is_told_by_content_and_not_by_name(tmp_path):
    assert tokfw.load(write(tmp_path, {"vocab.gguf": WORDS}) / "vocab.gguf").vocab_size == 2


def test_tokenizer_json_wins_in_its_folder(tmp_path):
    write(tmp_path, FOLDERS["merges"] | FOLDERS["wordpiece"] | FOLDERS["ranks"] | {"tokenizer.json": WORDS})
    assert tokfw.load(tmp_path).model.type_name == "WordLevel"


def test_two_files_of_one_rank_are_not_guessed_between_but_hidden_ones_do_not_count(tmp_path):
    write(tmp_path, FOLDERS["ranks"] | {"._a.tiktoken": "\0"})
    assert tokfw.load(tmp_path, pattern="a").vocab_size == 257
    with pytest.raises(LoadError, match=r"both a\.tiktoken and b\.tiktoken"):
        tokfw.load(write(tmp_path, {"b.tiktoken": ""}), pattern="a")


@pytest.mark.parametrize("source", [None, 3, b"demo", "", "a\0b", "\ud800", ["demo"]], ids=range(7))
def test_source_that_is_no_path_is_refused(source):
    with pytest.raises(InputError, match="must be a path"):
        tokfw.load(source)


@pytest.mark.parametrize("option", ["pattern", "algorithm", "revision", "revison"])
def test_option_that_does_not_apply_is_refused(option):
    with pytest.raises(InputError, match=f"{option}="):
        tokfw.load("demo", **{option: "x"})


def test_collector_is_never_switched(monkeypatch):
    for switch in ("disable", "enable", "freeze", "set_threshold"):
        monkeypatch.delattr(gc, switch)
    assert Tokenizer.from_str(WORDS).vocab_size < tokfw.load("demo").vocab_size


def test_subfolder_and_filename_pick_within_a_folder(tmp_path):
    write(tmp_path / "text", FOLDERS["json"] | FOLDERS["wordpiece"])
    assert tokfw.load(tmp_path, subfolder="text/") == tokfw.load(tmp_path / "text")
    assert tokfw.load(tmp_path / "text", subfolder="", token="unused", local_files_only=True).eos_token == "é"
    write(tmp_path / "two", {"tokenizer.json": WORDS, "vocab.txt": FOLDERS["wordpiece"]["vocab.txt"]})
    assert tokfw.load(tmp_path, subfolder="two", filename="vocab.txt").model.type_name == "WordPiece"
    with pytest.raises(LoadError, match="Pass subfolder= with one of text, two"):
        tokfw.load(tmp_path)
    with pytest.raises(LoadError, match="no subfolder test"):
        tokfw.load(tmp_path, subfolder="test")
    with pytest.raises(LoadError, match=r"no file a\.json"):
        tokfw.load(tmp_path, filename="a.json")


@pytest.mark.parametrize(
    "options",
    [{"subfolder": "../a"}, {"filename": "/a"}, {"filename": 1}, {"token": 1}, {"local_files_only": "no"}],
)
def test_bad_option_of_where_to_look_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        tokfw.load("demo", **options)


def test_option_with_a_lone_surrogate_is_refused():
    @attrs.frozen
    class Marked(tokfw.Normalizer):
        mark: str | None

    with pytest.raises(LoadError, match=r"Marked\.mark .* lone surrogate at position 1"):
        Marked("é\ud800")


def test_loading_a_file_imports_nothing_heavy():
    code = "import sys; old = set(sys.modules); import tokfw; tokfw.load('demo').encode('a')"
    imported = run(f"{code}; print(*set(sys.modules) - old)")
    heavy = {"click", "huggingface_hub", "importlib.metadata", "jinja2", "numpy", "regex", "rich"}
    assert heavy.isdisjoint(imported)


@pytest.mark.parametrize("zipped", [False, True])
def test_entry_points_are_those_that_the_standard_library_finds(tmp_path, monkeypatch, zipped):
    declared = (
        "[other]\nx = y\n\n[tokfw]\n# no = no\n a = os.path : join [extra]\nb=json\n[tokfw.more]\nc = d"
    )
    for folder in ("first/My.Plugin-2.dist-info", "second/my_plugin-1.dist-info", "second/old.egg-info"):
        name = "METADATA" if "dist" in folder else "PKG-INFO"
        write(tmp_path / folder, {"entry_points.txt": declared, name: f"Name: {Path(folder).stem}\n"})
    with zipfile.ZipFile(tmp_path / "plugins.zip", "w") as archive:
        archive.writestr("packed-1.dist-info/entry_points.txt", "[tokfw]\npacked = json")
        archive.writestr("packed-1.dist-info/METADATA", "Name: packed")
    for place in ["second", "first", "gone", "plugins.zip"][: 3 + zipped]:
        monkeypatch.syspath_prepend(tmp_path / place)
    ours = [(e.name, e.distribution, e.load()) for e in entry_points("tokfw")]
    assert ours == [(e.name, e.dist.name, e.load()) for e in importlib.metadata.entry_points(group="tokfw")]
    assert ("a", "old", os.path.join) in ours


@pytest.mark.parametrize(
    ("content", "ending"),
    [(b"version https://git-lfs.github.com/spec/v1", "`git lfs pull`."), (b"PK\3\4\0\0", "read as it is.")],
)
def test_file_that_only_has_the_name_of_json_is_diagnosed(tmp_path, content, ending):
    (tmp_path / "tokenizer.json").write_bytes(content)
    with pytest.raises(LoadError) as caught:
        tokfw.load(tmp_path)
    assert str(caught.value).endswith(ending)


def test_plugin_may_take_a_file_that_looks_like_an_archive(tmp_path, monkeypatch):
    def read(path, **_):
        return json.loads(zipfile.ZipFile(path).read("words"))

    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("words", WORDS)
    monkeypatch.setitem(vars(registry().hook), "tokfw_read", read)
    assert tokfw.load(tmp_path / "a.zip").vocab_size == 2
