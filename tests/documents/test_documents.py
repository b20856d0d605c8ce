"""The readers of plain text, JSON Lines and Parquet, and what all readers share."""

import bz2
import codecs
import contextlib
import gzip
import io
import json
import lzma
import re
import sys
import tarfile

import pyarrow
import pyarrow.parquet
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from shards import jsonl, some_texts

import tokfw
from tokfw._documents import documents
from tokfw._documents._batches import Field, Piece
from tokfw._documents._files import examine
from tokfw._documents._lines import lines_before
from tokfw._documents._reading import blocks, divide

TEXT = Field("text")
TEXTS = ["one", "", "two\r\nlines", "é 語 \u2028 \x85 🙂", " spaced "]
ZSTD_MODULE = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
PACKERS = {".gz": gzip.compress, ".zst": zstandard.compress, ".xz": lzma.compress, ".bz2": bz2.compress}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content)
        return list(documents(tmp_path / name, **options))

    return read


def parquet(columns, **options):
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table(columns), sink, **options)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize(
    "content",
    [
        jsonl(TEXTS),
        codecs.BOM_UTF8 + jsonl(TEXTS),
        jsonl(TEXTS).replace(b"\n", b"\r\n"),
        b"\n \n" + jsonl(TEXTS).replace(b"\n", b" \n\r\n\t"),
        jsonl(TEXTS).rstrip(),
        jsonl(TEXTS).decode().encode("utf-16"),
        jsonl(TEXTS).decode().encode("utf-16-be"),
        b"".join(codecs.BOM_UTF8 + jsonl([text]) for text in TEXTS),
    ],
    ids=["plain", "bom", "crlf", "blanks", "no last newline", "utf-16", "unmarked utf-16", "joined by cat"],
)
@pytest.mark.parametrize("name", ["a.jsonl", "a.JSON", "part-00000", "a.jsonl.gz"])
def test_how_json_lines_were_saved_changes_nothing(read, name, content):
    assert read(name, gzip.compress(content) if name.endswith(".gz") else content) == TEXTS


@pytest.mark.parametrize("suffix", PACKERS)
def test_every_member_of_an_archive_is_read(read, suffix):
    content = jsonl(TEXTS)
    assert read(f"a.jsonl{suffix}", PACKERS[suffix](content[:20]) + PACKERS[suffix](content[20:])) == TEXTS


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("padding", [4, 200_000])
def test_padding_between_and_after_streams_is_passed_over(read, suffix, padding):
    assert read(f"a.jsonl{suffix}", (PACKERS[suffix](jsonl(TEXTS)) + bytes(padding)) * 2) == TEXTS * 2


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.filterwarnings("ignore:.*NUL")  # damage can unpack to anything before its checksum fails
def test_no_damaged_byte_of_a_later_stream_loses_documents_in_silence(read, suffix):
    first, second = PACKERS[suffix](jsonl(["a"])), PACKERS[suffix](jsonl(["b"]))
    for at in range(len(second)):
        damaged = second[:at] + bytes([second[at] ^ 0x55]) + second[at + 1 :]
        with contextlib.suppress(tokfw.InputError):
            assert len(read(f"a.jsonl{suffix}", first + damaged + first)) == 3


def test_a_skippable_zstd_frame_holds_no_documents(read):
    frames = b"\x50\x2a\x4d\x18\x02\0\0\0ab" + zstandard.compress(jsonl(TEXTS))
    assert read("a.jsonl.zst", frames * 2) == TEXTS * 2


def test_the_content_tells_the_compression_and_parquet(read):
    assert read("a.jsonl", gzip.compress(jsonl(TEXTS))) == TEXTS
    assert read("a.jsonl.gz", jsonl(TEXTS)) == TEXTS
    assert read("a.data", parquet({"text": TEXTS})) == TEXTS


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("kept", [0, 1, 12, 400, -1])
@pytest.mark.parametrize("name", ["a.jsonl", "a.txt"])
def test_an_archive_that_is_cut_off_anywhere_is_an_error(read, name, suffix, kept):
    with pytest.raises(tokfw.InputError, match=rf"{name}\{suffix}.* archive is (cut off|damaged)"):
        read(name + suffix, PACKERS[suffix](jsonl(some_texts(200)))[:kept])


def test_a_gzip_archive_with_a_wrong_checksum_is_an_error(read):
    with pytest.raises(tokfw.InputError, match="damaged"):
        read("a.jsonl.gz", gzip.compress(jsonl(TEXTS))[:-8] + bytes(8))


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"text": "cut', "not valid JSON: Unterminated string starting at column 10"),
        (b'{"text": "a"} {"text": "b"}', "not valid JSON: Extra data at column 15"),
        (b'{"body": "a", "id": 1}', 'the field "text" is missing. --field can name one of: "body", "id"'),
        (b'{"text": null}', "is null, not text"),
        (b'{"text": 5}', "is a number, not text"),
        (b'{"text": ["a"]}', "is an array, not text"),
        (b'"text"', "is a string, not a JSON object"),
        (b'{"text": "a\\ud800"}', "lone surrogate, U+D800"),
        (b'{"text": "caf\xe9"}', "not UTF-8: its byte 14 (0xE9)"),
        (b'{"text": "\xed\xa0\x80"}', "not UTF-8"),
        pytest.param(b"[" * 200_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_line_is_named_with_its_file_and_cause(read, line, reason):
    with pytest.raises(tokfw.InputError, match=rf"a\.jsonl, line 3: .*{re.escape(reason)}"):
        read("a.jsonl", b'{"text": "a"}\n\n' + line + b'\n{"text": "b"}\n')


@given(st.lists(st.text()), st.booleans())
def test_texts_come_back_as_json_wrote_them(tmp_path_factory, texts, escaped):
    path = tmp_path_factory.getbasetemp() / "texts.jsonl"
    lines = [f'{{"text": 0, "text": {json.dumps(text, ensure_ascii=escaped)}}}\n' for text in texts]
    path.write_bytes("".join(lines).encode())
    assert list(documents(path)) == texts


def test_odd_values_in_other_fields_do_no_harm(read):
    line = b'{"score": NaN, "url": "\\ud800", "id": ' + b"9" * 5000 + b', "body": "\\ud83d\\ude42"}'
    assert read("a.jsonl", line, field="body") == ["🙂"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"text": "a"}\r{"text": "b"}\r', "CR alone"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_what_stands_in_the_place_of_json_lines_is_named(read, content, cause):
    with pytest.raises(tokfw.InputError, match=cause):
        read("a.jsonl", content.encode())


def test_a_tar_archive_does_not_pass_for_text(tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    with pytest.raises(tokfw.InputError, match="is a tar archive"):
        list(documents(tmp_path))


def test_a_text_file_is_one_document_without_its_mark_and_with_plain_line_ends(read):
    assert read("a.txt", codecs.BOM_UTF8 + "é\r\n\r\nb\n".encode()) == ["é\n\nb\n"]
    assert read("a.md.gz", gzip.compress("é".encode("utf-16"))) == ["é"]
    assert read("a.txt", b'{"text": "a"}') == ['{"text": "a"}']
    assert read("a.txt", b"") == []
    assert read("a.txt", b"a\r\n \r\n b", lines=True) == ["a", " b"]
    with pytest.raises(tokfw.InputError, match="CR alone"):
        read("a.txt", b"a\rb\r", lines=True)


def test_another_encoding_must_be_named(read):
    with pytest.raises(tokfw.InputError, match=r"a\.txt: .*not UTF-8.*line 2.*--encoding"):
        read("a.txt", b"a\ncaf\xe9")
    assert read("a.txt", b"caf\xe9", encoding="cp1252") == ["café"]
    assert read("a.jsonl", b'{"text": "caf\xe9"}', encoding="cp1252") == ["café"]
    with pytest.raises(tokfw.InputError, match="line 2: the line is not CP1252"):
        read("a.jsonl", b'{"text": "a"}\n{"text": "\x81"}', encoding="cp1252")


@given(st.lists(st.text("ab \r", max_size=30), max_size=12), st.integers(1, 40), st.integers(1, 20))
def test_pieces_hold_each_line_once_with_its_number(tmp_path_factory, lines, piece_size, block_size):
    path = tmp_path_factory.getbasetemp() / "pieces.txt"
    lines = ["first", "second", *lines]  # or a lone CR could pass for the file's line end
    path.write_bytes("\n".join(lines).encode())
    found = []
    for piece in divide(examine([str(path)], TEXT, lines=True)[0], TEXT, piece_size):
        for batch in (block.parse() for block in blocks(piece, TEXT, block_size)):
            found += zip((line + lines_before(piece) for line in batch.lines), batch.texts, strict=True)
    assert found == [(i, line.removesuffix("\r")) for i, line in enumerate(lines, 1) if line.strip()]


@pytest.mark.parametrize("kind", ["string", "large_string", "dictionary"])
def test_parquet_columns_of_text_are_read(read, kind):
    column = pyarrow.array(TEXTS).dictionary_encode() if kind == "dictionary" else pyarrow.array(TEXTS, kind)
    content = parquet({"meta": [{"text": 1, "b": 2}] * 5, "text": column}, row_group_size=2)
    assert read("a.parquet", content) == TEXTS


@pytest.mark.parametrize("row_group_size", [7, 300, 1000])
def test_a_parquet_file_is_divided_whatever_its_row_groups(tmp_path, row_group_size):
    texts = some_texts(1000)
    (tmp_path / "a.parquet").write_bytes(parquet({"text": texts}, row_group_size=row_group_size))
    pieces = divide(examine([str(tmp_path / "a.parquet")], TEXT)[0], TEXT, 8000)
    assert len(pieces) >= 4
    assert [t for piece in pieces for b in blocks(piece, TEXT, 999) for t in b.parse().texts] == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (parquet({"text": ["a", "b", None]}, row_group_size=2), 'row 3: the field "text" is null'),
        (parquet({"body": ["a"]}), 'missing. --field can name one of: "body"'),
        (parquet({"text": [1]}), "has the type int64, not text"),
        (parquet({"text": pyarrow.array([b"a", b"\xff"]).view("string")}), "row 2: .* not UTF-8"),
        (parquet({"text": TEXTS})[:-10], "cut off, damaged or not Parquet"),
        (b"", "cut off, damaged or not Parquet"),
    ],
    ids=range(6),
)
def test_bad_parquet_is_named(read, content, message):
    with pytest.raises(tokfw.InputError, match=rf"a\.parquet.*{message}"):
        read("a.parquet", content)


def test_a_damaged_row_group_costs_no_other(tmp_path):
    content = bytearray(parquet({"text": TEXTS}, row_group_size=2))
    content[4:30] = b"\xff" * 26
    (tmp_path / "a.parquet").write_bytes(content)
    (file,) = examine([str(tmp_path / "a.parquet")], TEXT)
    batches = [block.parse() for block in blocks(Piece(file, file.size), TEXT)]
    assert [text for batch in batches for text in batch.texts] == TEXTS[2:]
    assert "row 1: the file is damaged, so the rows from here to 2" in batches[0].bad[0].describe(file)


@pytest.mark.parametrize(
    ("name", "content", "module", "extra"),
    [
        ("a.jsonl.zst", zstandard.compress(jsonl(TEXTS)), ZSTD_MODULE, "zstd"),
        ("a.parquet", parquet({"text": TEXTS}), "pyarrow.parquet", "parquet"),
    ],
    ids=["zstd", "parquet"],
)
def test_a_missing_library_names_its_extra(read, monkeypatch, name, content, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(tokfw.TokfwError, match=rf"tokfw\[{extra}\]"):
        read(name, content)


@pytest.mark.parametrize(
    "page",
    [
        b"<!DOCTYPE html><html>Sign in</html>",
        b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>',
        b"Entry not found",
        b"404: Not Found",
        b'{"error": "Invalid username or password."}',
    ],
)
@pytest.mark.parametrize("name", ["a.txt.gz", "a.jsonl.zst", "a.csv.xz", "a.bz2"])
@pytest.mark.parametrize("lines", [False, True])
def test_an_error_page_under_an_archive_s_name_is_no_document(read, name, page, lines):
    with pytest.raises(tokfw.InputError, match=name):
        read(name, page, lines=lines)


def test_text_that_was_unpacked_under_its_old_name_is_read_with_a_warning(read):
    with pytest.warns(tokfw.TokfwWarning, match=r"a\.txt\.gz is not compressed"):
        assert read("a.txt.gz", b"Rain today, sun tomorrow.") == ["Rain today, sun tomorrow."]


def test_files_with_nuls_are_read_as_they_are_with_one_warning(tmp_path):
    text = "".join(f"file{i:03}\0" for i in range(100))
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(text)
    with pytest.warns(tokfw.TokfwWarning, match=r"a\.txt \(like 1 more\) has NUL.*--encoding") as warned:
        assert list(documents(tmp_path)) == [text, text]
    assert len(warned) == 1
    assert list(documents(tmp_path, encoding="utf-8")) == [text, text]


@pytest.mark.parametrize(
    "content",
    [
        jsonl(["a", "b"]),
        gzip.compress(jsonl(["a", "b"])),
        b'[{"text": "a"}, {"text": "b"}]',
        b'{\n "text": "a"\n}\n{\n "text": "b"\n}',
        b"id;text\n1;a\n2;b",
        parquet({"text": ["a", "b"]}),
    ],
    ids=["jsonl", "gzip", "array", "indented", "csv", "parquet"],
)
def test_the_content_tells_the_format_of_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert list(documents("-")) == ["a", "b"]


def test_a_table_on_standard_input_that_lacks_the_field_is_not_one_document_in_silence(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"id,body\n1,a\n")))
    with pytest.warns(tokfw.TokfwWarning, match='standard input is read as one document.*"text"'):
        assert len(list(documents("-"))) == 1


def test_bad_standard_input_is_named_as_that(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(jsonl(["a"]) + b"{")))
    with pytest.raises(tokfw.InputError, match=r"^standard input, line 2"):
        list(documents("-"))


def test_no_error_holds_an_escape_sequence_from_a_name_or_a_key(read):
    with pytest.raises(tokfw.InputError, match=r"a\\x1b\[2J\.jsonl, line 1") as raised:
        read("a\x1b[2J.jsonl", b'{"\xc2\x9b2J": 1}')
    assert str(raised.value).isprintable()
