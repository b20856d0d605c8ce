"""Which files stand behind the inputs."""

import json
import os
import sys
from pathlib import Path

import fsspec
import pytest
from shards import arrow, jsonl

import tokfw
from tokfw._documents import documents


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["disk", "url"])
def folder(request, tmp_path):
    """Makes a folder of these files, and gives its name."""
    root = "d" if request.param == "disk" else f"memory://{tmp_path.name}/d"

    def make(files):
        for name, content in files.items():
            with fsspec.open(f"{root}/{name}", "wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
        return root

    return make


def test_folders_and_globs_are_sorted_and_leave_out_hidden_names(folder):
    root = folder({name: name for name in ["b.txt", "a/z.txt", "a.txt", ".git/x.txt", ".DS_Store", ".c.txt"]})
    for name in (root, f"{root}/", f"{root}/**"):
        assert list(documents(name)) == ["a/z.txt", "a.txt", "b.txt"]
    assert list(documents([f"{root}/b.txt", f"{root}/a*.txt"])) == ["b.txt", "a.txt"]
    assert list(documents(f"{root}/**/z.txt")) == ["a/z.txt"]


def test_a_link_back_up_is_not_followed_and_a_file_may_look_like_a_glob():
    Path("d/a").mkdir(parents=True)
    for name in ["d/a/z.txt", "[1].txt", "-"]:
        Path(name).write_text(name)
    Path("d/a/up").symlink_to(Path("d").resolve())
    assert list(documents(["d", "[1].txt", "-"])) == [
        "d/a/z.txt",
        "[1].txt",
        "-",
    ]
    assert list(documents(Path("d/a/z.txt").resolve().as_uri())) == ["d/a/z.txt"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no named pipes in folders")
def test_an_input_that_gives_no_file_is_an_error():
    os.mkdir("empty")
    os.mkfifo("pipe")
    for inputs, message in [
        ("a.jsonl", "no such file"),
        ("*.jsonl", "matches no files"),
        ("empty", "holds no files"),
        ("pipe", "is a pipe"),
        ([], "no inputs"),
        ([5], "must be a path"),
        (["-", "-"], "only once"),
        ("memory://nothing/a.jsonl", "no such file"),
        ("nosuchscheme://a/b", "knows no storage named nosuchscheme"),
        ("zip://a::memory://b.zip", "a chain of URLs"),
        (Path("s3://bucket/a.jsonl"), "lost a slash"),
    ]:
        with pytest.raises(tokfw.InputError, match=message):
            list(documents(inputs))


@pytest.mark.parametrize(("scheme", "driver", "extra"), [("gs", "gcsfs", "gcs"), ("az", "adlfs", "azure")])
def test_a_missing_driver_names_its_extra(monkeypatch, scheme, driver, extra):
    monkeypatch.setitem(sys.modules, driver, None)
    with pytest.raises(tokfw.TokfwError, match=rf"{driver} is not installed.*tokfw\[{extra}\]"):
        list(documents(f"{scheme}://bucket/a.jsonl"))


STRAYS = [
    *("a - Copy.jsonl", "a.bak.jsonl", "a.jsonl.bak.gz"),
    *("README", "readme.md", "README_zh.md", "LICENSE.txt", "LICENCE", "LICENSE-APACHE", "COPYING"),
    *("a.jsonl~", "a.jsonl.bak", "#a.jsonl#", "~$a.csv", "a.jsonl.part", "a.jsonl.sha256", "SHA256SUMS"),
    *(
        "_SUCCESS",
        "_metadata",
        "_committed_123",
        "_temporary/0/part-0.json",
        "dataset_info.json",
        "Thumbs.db",
    ),
]


def test_files_that_hold_no_documents_are_left_out_and_listed_once(folder):
    root = folder({"a.jsonl": jsonl(["a"])} | dict.fromkeys(STRAYS, "stray"))
    for name in (root, f"{root}/*"):
        with pytest.warns(tokfw.TokfwWarning, match=r"left out.*COPYING.* and 15 more") as warned:
            assert list(documents(name)) == ["a"]
        assert len(warned) == 1


def test_a_stray_that_is_asked_for_is_read(folder):
    root = folder({"a/README.md": "a", "b/README.md": "b"})
    assert list(documents(f"{root}/a/README.md")) == ["a"]
    assert list(documents(f"{root}/**/README.md")) == ["a", "b"]
    with pytest.raises(tokfw.InputError, match=r"holds no documents, only .*README"):
        list(documents(root))


def test_data_may_have_a_name_like_a_stray_s(folder):
    names = ["_posts/a.txt", "a copy.txt", "licenses.txt", "notice_board.txt", "old.txt", "readmes.txt"]
    assert list(documents(folder({name: name for name in names}))) == names
    root = folder({"j/readme.jsonl": jsonl(["a"]), "j/state.json": jsonl(["b"])})
    assert list(documents(f"{root}/j")) == ["a", "b"]


def saved(split, names):
    state = {"_data_files": [{"filename": name} for name in names]}
    return {f"{split}/state.json": json.dumps(state), f"{split}/dataset_info.json": "{}"}


def test_a_saved_data_set_is_the_files_that_its_state_lists(folder):
    stale = dict.fromkeys(["t/data-00000-of-00002.arrow", "t/cache-0123456789abcdef.arrow"], arrow(["old"]))
    root = folder(saved("t", ["data-00000-of-00001.arrow"]) | stale)
    with pytest.raises(tokfw.InputError, match=r"00001\.arrow is missing, though state\.json lists it"):
        list(documents(root))
    folder({"t/data-00000-of-00001.arrow": arrow(["new"])})
    with pytest.warns(tokfw.TokfwWarning, match=r"left out.*of-00002\.arrow"):
        assert list(documents(root)) == ["new"]


def test_reading_all_splits_at_once_gets_a_warning(folder):
    files = {"dataset_dict.json": '{"splits": ["train", "test"]}'}
    for split in ("train", "test"):
        files |= saved(split, ["a.arrow"]) | {f"{split}/a.arrow": arrow([split])}
    with pytest.warns(tokfw.TokfwWarning) as warned:
        assert list(documents(folder(files))) == ["test", "train"]
    assert "the splits train, test, and all are read" in str(warned[0].message)


def test_a_delta_table_is_refused(folder):
    with pytest.raises(tokfw.InputError, match="Delta table"):
        list(documents(folder({"a.parquet": "", "_delta_log/0.json": "{}"})))


def test_notes_among_records_and_a_repeated_file_get_a_warning(folder):
    root = folder({"a.jsonl": jsonl(["a"])})
    with pytest.warns(tokfw.TokfwWarning, match="more than once"):
        assert list(documents([root, f"{root}/a.jsonl"])) == ["a", "a"]
    folder({"NOTES.md": "About"})
    with pytest.warns(tokfw.TokfwWarning, match=r"NOTES\.md is read as plain text"):
        assert list(documents(root)) == ["About", "a"]
