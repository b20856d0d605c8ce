"""The readers of documents: CSV and JSON arrays against the standard library, and Arrow for crashes."""

import csv
import io
import json
import tempfile
from pathlib import Path

import pyarrow

from tokfw._documents import _archives, documents

FOLDER = tempfile.TemporaryDirectory()


def read(name, data):
    path = Path(FOLDER.name, name)
    path.write_bytes(data)
    return list(documents(path))


def seeds_csv_files():
    yield b'id,text\r\n1,"a, ""b""\nc"\r\n2,d\r\n'
    yield b"\xef\xbb\xbfsep=;\nTitle;\nid;text\n1;a\n;\n"
    yield b'text\tid\n"a" b\t1\n"c\t2\n'


def fuzz_csv_files(data):
    """Any bytes give texts or an InputError, and those texts come back from a file that holds them."""
    texts = read("a.csv", data)
    out = io.StringIO(newline="")
    csv.writer(out, delimiter=",;\t"[len(data) % 3]).writerows([("id", "text"), *enumerate(texts)])
    assert read("b.csv", out.getvalue().encode("utf-8-sig")) == texts


def seeds_json_arrays():
    yield b'[{"text": "a\\u00e9\\n", "n": [-1.5e3, null]}, {"text": ""}]'
    yield b'{\n "text": "a"\n}\n[\n {"text": "b"}\n]'


def fuzz_json_arrays(data):
    """Where the chunks end changes nothing, and an array gives the texts that `json` finds in it."""
    texts, usual = read("a.json", data), _archives._CHUNK
    try:
        _archives._CHUNK = 1 + len(data) % 7
        in_small_chunks = list(documents(Path(FOLDER.name, "a.json")))
    except ValueError as error:
        raise AssertionError("refused only in small chunks") from error
    finally:
        _archives._CHUNK = usual
    assert in_small_chunks == texts
    try:
        records = json.loads(data.decode())
    except ValueError:
        return
    if isinstance(records, list):
        assert [record["text"] for record in records] == texts


def seeds_arrow_files():
    table = pyarrow.table({"id": [1, 2, 3], "text": ["a", "", "é"]})
    for new_writer in (pyarrow.ipc.new_stream, pyarrow.ipc.new_file):
        sink = pyarrow.BufferOutputStream()
        with new_writer(sink, table.schema) as writer:
            writer.write_table(table, 2)
        yield sink.getvalue().to_pybytes()


def fuzz_arrow_files(data):
    assert all(isinstance(text, str) for text in read("a.arrow", data))
