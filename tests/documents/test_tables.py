"""The readers of CSV, JSON arrays and Arrow."""

import contextlib
import csv
import gzip
import io
import json
import tracemalloc

import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shards import arrow, some_texts

import tokfw
from tokfw._documents import _archives, documents
from tokfw._documents._batches import Field, Piece
from tokfw._documents._files import examine
from tokfw._documents._reading import blocks

TEXTS = ["one", "", 'a, "b"; c\td', "two\r\nlines\n", "é 語 \u2028 \x85 🙂", " spaced "]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def save(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(folder / name)

    return save


def read(path, **options):
    return list(documents(path, **options))


def good_and_bad(path):
    """The texts, and the places of the bad input."""
    (file,) = examine([path], Field("text"))
    batches = [block.parse() for block in blocks(Piece(file, file.size), Field("text"))]
    return [text for batch in batches for text in batch.texts], [
        b.line for batch in batches for b in batch.bad
    ]


def table(texts, **dialect):
    out = io.StringIO(newline="")
    csv.writer(out, **dialect).writerows([("id", "text", "note"), *((i, t, "") for i, t in enumerate(texts))])
    return out.getvalue()


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_table_is_read_however_a_spreadsheet_saves_it(saved, delimiter, encoding, quoting):
    content = table(TEXTS, delimiter=delimiter, quoting=quoting).encode(encoding)
    assert read(saved("a.CSV", content)) == read(saved("a.tsv.gz", gzip.compress(content))) == TEXTS


@given(st.lists(st.text(st.sampled_from('ab ,;\t"\r\n\\é'))), st.sampled_from(",;\t"))
def test_any_cells_come_back_as_they_were_written(saved, texts, delimiter):
    assert read(saved("any.csv", table(texts, delimiter=delimiter))) == texts


@pytest.mark.parametrize(
    "content",
    [
        "text\na, b\nc\n",
        'text\r"a, b"\rc',
        "sep=;\r\nid;text\r\n1;a, b\r\n2;c\r\n",
        "Export of 1 May;\n;\nid;text\n1;a, b\n;\n\n2;c\n;\n",
        'id, Text \n1, "a, b"\n2, c\n',
        ',text,\n0,"a, b",\n1,c\n',
        'id,text\n1,"a, b"\n\ufeffid,text\n2,c\n',
        "\n" * 30 + 'id,"long\nheading",n,text\n1,x,1,"a, b"\n2,y,1,c\n',
    ],
    ids=[
        "one column",
        "cr",
        "sep",
        "title and empty rows",
        "typed",
        "unnamed columns",
        "joined by cat",
        "wrapped",
    ],
)
def test_what_people_add_to_a_table_changes_nothing(saved, content):
    assert read(saved("a.csv", content)) == ["a, b", "c"]


def test_with_one_column_an_empty_text_differs_from_a_blank_line(saved):
    assert read(saved("a.csv", 'text\na\n\n""\nb\n')) == ["a", "", "b"]


def test_a_tsv_that_never_quotes_keeps_its_quotes(saved):
    for texts in (
        ['"Hi," she said', '"Yes"', '"open'],
        ['a "b"', '"open', "c", '"Yes"'],
        ["a", '"open', "b"],
    ):
        assert read(saved("a.tsv", "text\tid\n" + "".join(f"{text}\t1\n" for text in texts))) == texts


def test_a_cell_may_be_long_and_the_csv_module_keeps_its_limit(saved):
    limit = csv.field_size_limit()
    assert read(saved("a.csv", f"id,text\n1,{'a' * 300_000}")) == ["a" * 300_000]
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id;body\n1;a\n", r'a\.csv: the field "text" is missing. --field can name one of: "id", "body"'),
        ("1,a\n2,text\n3,b\n", "The first row must name the columns"),
        ("text,text\na,b\n", "twice"),
        ('id,text\n1,"a\nb"\n2,c, d\n', "line 4: the row has 3 cells and the header has 2"),
        ("text,id\na\nb,1\n", "line 2: the row has 1 cell"),
        ('id,text\n1,"a\n2,b\n', "line 2: a quote is never closed"),
        ('id,text\n1,"a "b" c"\n', "line 2: text follows a cell's closing quote"),
        ('id\ttext\n1\t"a"\n2\t"b" c\n', "line 3: text follows a cell's closing quote"),
        (b"id,text\n1,a\n2,caf\xe9\n", "line 3: the row is not UTF-8.*--encoding"),
        (gzip.compress(table(some_texts(300)).encode())[:-99], r"line \d+: the gzip archive is cut off"),
    ],
    ids=range(10),
)
def test_an_ambiguous_or_broken_table_is_named_with_the_cause(saved, content, message):
    with pytest.raises(tokfw.InputError, match=message):
        read(saved("a.csv", content))


def test_a_bad_row_costs_no_other(saved):
    assert good_and_bad(saved("a.csv", 'id,text\n1,a\n2,b,c\n3,"d"e\n4,f')) == (["a", "f"], [3, 4])


def test_a_header_makes_a_table_of_a_file_with_no_suffix_and_earns_a_txt_a_warning(saved):
    assert read(saved("part-0", "id\ttext\n1\ta\n")) == ["a"]
    assert read(saved("prose", "Sound, text, image\nand more")) == ["Sound, text, image\nand more"]
    with pytest.warns(tokfw.TokfwWarning, match=r"a\.txt is read as one document.*\.tsv"):
        assert read(saved("a.txt", "id\ttext\n1\ta\n")) == ["id\ttext\n1\ta\n"]


def test_with_lines_a_table_is_plain_text_and_an_empty_one_has_no_documents(saved):
    assert read(saved("a.csv", "id,text\n1,a\n"), lines=True) == ["id,text", "1,a"]
    assert read(saved("a.csv", "")) == read(saved("a.csv", "id,text")) == []
    assert read(saved("a.csv", b"id,body\n1,caf\xe9"), field="body", encoding="cp1252") == ["café"]


RECORDS = [{"n": -1.5e10, "text": text, "more": [True, None, {"text": 1}]} for text in TEXTS]


@pytest.mark.parametrize("chunk", [1, 7, 1 << 16])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode("utf-16"),
        "\ufeff\n" + json.dumps(RECORDS[:2], indent=0) + "\ufeff[]" + json.dumps(RECORDS[2:])[:-1] + ",]\n",
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
    ids=["compact", "from Windows", "joined by cat", "from jq"],
)
def test_a_json_array_is_read_wherever_its_chunks_end(saved, monkeypatch, content, chunk):
    monkeypatch.setattr(_archives, "_CHUNK", chunk)
    assert read(saved("a.json", content)) == read(saved("a.jsonl", content)) == TEXTS


def test_a_json_array_that_is_cut_off_anywhere_is_an_error(saved):
    content = json.dumps(RECORDS[:2])
    for end in range(1, len(content)):
        with pytest.raises(tokfw.InputError, match=r"a\.json, item \d: .*(cut off|not valid JSON)"):
            read(saved("a.json", content[:end]))


def test_a_bad_item_is_named_by_its_line_or_in_a_file_of_one_line_by_its_number(saved):
    items = [{"text": "a"}, 12345, {"body": "b"}, {"text": "c"}]
    assert good_and_bad(saved("a.json", json.dumps(items))) == (["a", "c"], [2, 3])
    assert good_and_bad(saved("a.json", json.dumps(items, indent=1))) == (["a", "c"], [5, 6])
    with pytest.raises(tokfw.InputError, match=r"line 3: .*'\{' where a comma should be"):
        read(saved("a.json", '[\n{"text": "a"}\n{"text": "b"}]'))


def test_a_json_array_is_not_held_in_memory(saved):
    path = saved("large.json", json.dumps([{"text": "a" * 10_000}] * 2000))
    tracemalloc.start()
    try:
        assert sum(map(len, documents(path))) == 20_000_000
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", ["string", "large_string", "string_view"])
def test_arrow_streams_and_files_are_read(saved, kind):
    stream = arrow(pyarrow.array(TEXTS, kind))
    assert read(saved("a.arrow", stream)) == TEXTS
    assert read(saved("joined", stream * 2)) == TEXTS * 2
    sink = pyarrow.BufferOutputStream()
    content = pyarrow.table({"id": range(6), "text": pyarrow.array(TEXTS, kind)})
    with pyarrow.ipc.new_file(
        sink, content.schema, options=pyarrow.ipc.IpcWriteOptions(compression="zstd")
    ) as out:
        out.write_table(content, 4)
    assert read(saved("a.feather", sink.getvalue().to_pybytes())) == TEXTS


def test_an_arrow_stream_that_is_cut_off_anywhere_is_an_error(saved):
    content = arrow(TEXTS)
    for end in range(0, len(content), 4):
        with pytest.raises(tokfw.InputError, match=r"a\.arrow, row \d: the file is cut off"):
            read(saved("a.arrow", content[:end]))


def test_no_damaged_byte_of_an_arrow_stream_gives_any_error_but_bad_input(saved):
    content = arrow(["ab", "cd"])
    for at in range(len(content)):
        with contextlib.suppress(tokfw.InputError):
            texts = read(saved("a.arrow", content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :]))
            assert len(texts) == 2


def test_a_null_in_arrow_is_named_by_its_row(saved):
    assert good_and_bad(saved("a.arrow", arrow(["a", "b", None, "c"]))) == (["a", "b", "c"], [3])
