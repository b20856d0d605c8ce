"""Saving to a file or a folder: whole, or not at all."""

import os
import stat

import attrs
import pytest

import tokfw
from tokfw import InputError, Padding, Tokenizer, TokfwWarning, Truncation
from tokfw_plugins.wordlevel import WordLevel

PLAIN = Tokenizer(WordLevel({"?": 0, "é": 1}, "?"), unk_token="?")
CHAT = PLAIN.replace(eos_token="é", chat_template="{{ messages }}")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("format", ["json", "json-2.0"])
def test_options_and_added_tokens_come_back_from_a_file(tmp_path, format):
    tok = PLAIN.with_added_tokens([tokfw.AddedToken("<a>", lstrip=True)]).replace(
        truncation=Truncation(9, 2, "only_second", "left"), padding=Padding(12, 4, "left", 0, "?", 1)
    )
    tok.save(tmp_path / "t", format=format)
    assert tokfw.load(tmp_path / "t") == tok


def test_file_holds_what_to_str_gives(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    PLAIN.save("~/mon modèle.json")
    assert contents(tmp_path) == {"mon modèle.json": PLAIN.to_str().encode()}


def test_last_slash_makes_a_folder_that_holds_everything(tmp_path):
    CHAT.save(f"{tmp_path}/new/model/")
    assert tokfw.load(tmp_path / "new" / "model") == CHAT


@pytest.mark.parametrize("target", ["tokenizer.json", ""])
def test_full_disk_leaves_the_old_files_and_nothing_else(tmp_path, monkeypatch, target):
    PLAIN.save(tmp_path)
    before, room = contents(tmp_path), [True] * (0 if target else 2)

    def fsync(descriptor):
        if not room:
            raise OSError(28, "No space left on device")
        room.pop()

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(InputError, match=r"cannot write .*No space left"):
        (PLAIN if target else CHAT).with_added_tokens(["new"]).save(tmp_path / target)
    assert contents(tmp_path) == before


def test_replaced_file_keeps_its_permissions(tmp_path):
    (tmp_path / "t").touch(0o600)
    PLAIN.save(tmp_path / "t")
    assert stat.S_IMODE((tmp_path / "t").stat().st_mode) == 0o600


def test_link_is_replaced_so_that_a_shared_cache_stays_intact(tmp_path):
    (tmp_path / "blob").write_text("old")
    (tmp_path / "t").symlink_to("blob")
    PLAIN.save(tmp_path / "t")
    assert contents(tmp_path) == {"blob": b"old", "t": PLAIN.to_str().encode()}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no named pipes in folders")
def test_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "t")
    with pytest.raises(InputError, match="not a regular file"):
        PLAIN.save(tmp_path / "t")
    assert (tmp_path / "t").is_fifo()


@pytest.mark.parametrize(
    ("target", "format", "message"),
    [("gone/t.json", "json", "No such file"), ("t", "yaml", "'yaml'.*json-2.0"), ("new/", "yaml", "'yaml'")],
)
def test_bad_target_or_format_writes_nothing(tmp_path, target, format, message):
    with pytest.raises(InputError, match=message):
        PLAIN.save(f"{tmp_path}/{target}", format=format)
    assert contents(tmp_path) == {}


def test_field_that_is_no_plain_data_is_named(tmp_path):
    @attrs.frozen
    class Calling(tokfw.Normalizer):
        function: object

    with pytest.raises(InputError, match=r"normalizer\.function cannot be saved"):
        PLAIN.replace(normalizer=Calling(str.lower)).save(tmp_path / "t")


def test_field_that_would_overwrite_the_type_is_refused():
    @attrs.frozen
    class Typed(tokfw.Normalizer):
        type: str

    for call in (lambda: tokfw.register(Typed), PLAIN.replace(normalizer=Typed("NFC")).to_str):
        with pytest.raises(tokfw.PluginError, match='Typed has a field "type"'):
            call()


def test_class_with_the_name_of_an_installed_one_is_reported():
    @attrs.frozen
    class Lowercase(tokfw.Normalizer):
        pass

    with pytest.warns(TokfwWarning, match="loads another class"):
        PLAIN.replace(normalizer=Lowercase()).to_str()


def test_older_template_that_would_be_loaded_is_reported(tmp_path):
    CHAT.save(tmp_path)
    CHAT.replace(chat_template={"default": "new"}).save(tmp_path)
    with pytest.warns(TokfwWarning, match="another chat template"):
        PLAIN.save(tmp_path)


@pytest.mark.filterwarnings("ignore:.*GGUF")
def test_older_tokenizer_that_would_be_loaded_is_reported(tmp_path):
    PLAIN.save(tmp_path)
    with pytest.warns(TokfwWarning, match=r"older tokenizer\.json"):
        tokfw.load("demo").save(tmp_path, format="gguf")
