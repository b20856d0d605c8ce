"""Conversations, to ids and a loss mask."""

import csv
import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from click.testing import CliRunner
from shards import as_a_trainer_reads, jsonl, some_texts

import tokfw
from tokfw.chat import Chat
from tokfw.cli import main
from tokfw.corpus import Corpus, tokenize

TOK = tokfw.load("demo")
TEMPLATE = """\
{%- if tools %}{{ tools | tojson }}{% endif %}{{ greeting }}
{%- for m in messages %}<|im_start|>{{ m.role }}
{{ m.content or "" }}{% if m.tool_calls is defined %}{{ m.tool_calls | tojson }}{% endif %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


def talk(question, answer="Yes.", **more):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer, **more}]


def call(**arguments):
    return talk("Do it", None, tool_calls=[{"function": {"name": "f", "arguments": arguments}}])


RECORDS = [
    {"messages": call(n=1), "tools": [{"name": "f"}]},
    {"messages": call(city="Oslo"), "chat_template_kwargs": {"greeting": "Hi"}},
    *({"messages": talk(text, f"<|im_end|>{text}")} for text in some_texts(20)),
]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_lines(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def write(name):
    columns = ["messages", "tools", "chat_template_kwargs"]
    if name.endswith(".parquet"):
        pyarrow.parquet.write_table(pyarrow.table({c: [r.get(c) for r in RECORDS] for c in columns}), name)
    elif name.endswith(".csv"):
        with open(name, "w", newline="") as file:
            rows = [[json.dumps(record[c]) if c in record else "" for c in columns] for record in RECORDS]
            csv.writer(file).writerows([columns, *rows])
    elif name.endswith(".json"):
        Path(name).write_text(json.dumps(RECORDS, indent=1))
    else:
        write_lines(name, RECORDS)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet", "a.csv"])
def test_the_ids_and_masks_are_those_of_chat_in_every_format(name):
    write(name)
    assert tokenize(TOK, name, "out", chat=True, template=TEMPLATE, shard_size=1000).shards > 1
    chat, corpus = Chat(TOK, TEMPLATE), Corpus("out")
    expected = [
        chat.encode(r["messages"], tools=r.get("tools"), **r.get("chat_template_kwargs", {})) for r in RECORDS
    ]
    assert list(corpus) == as_a_trainer_reads(Path("out")) == [encoding.ids for encoding in expected]
    assert [corpus.loss_mask(i) for i in range(len(corpus))] == [e.assistant_mask for e in expected]
    corpus.merge("all")
    assert list(Path("all.mask").read_bytes()) == [bit for e in expected for bit in e.assistant_mask]


def test_messages_may_be_maps_as_spark_writes_them():
    kind = pyarrow.list_(pyarrow.map_(pyarrow.string(), pyarrow.string()))
    column = pyarrow.array([[list(message.items()) for message in talk("a")]], kind)
    pyarrow.parquet.write_table(pyarrow.table({"messages": column}), "a.parquet")
    tokenize(TOK, "a.parquet", "out", chat=True)
    assert list(Corpus("out")) == [Chat(TOK).encode(talk("a")).ids]


@pytest.mark.parametrize("count", [1, 3])
def test_a_line_may_be_a_bare_list_of_messages(count):
    write_lines("a.jsonl", [talk("Rain?")] * count)
    tokenize(TOK, "a.jsonl", "out", chat=True)
    corpus = Corpus("out")
    learnt = [id_ for id_, bit in zip(corpus[0], corpus.loss_mask(0), strict=True) if bit]
    assert (len(corpus), TOK.decode(learnt, skip_special_tokens=False)) == (count, "Yes.<|im_end|>")


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"text": "a"}, 'the field "messages" is missing'),
        ({"messages": 5}, "is a number, not an array"),
        ({"messages": "Hello"}, "is not valid JSON"),
        ({"messages": [{"from": "human", "value": "a"}]}, "role"),
        ({"messages": talk("\ud800")}, "surrogate"),
        ({"messages": talk("a"), "chat_template_kwargs": []}, "is an array, not an object"),
    ],
)
def test_a_bad_conversation_is_named_by_its_file_and_line(record, reason):
    write_lines("a.jsonl", [{"messages": talk("a")}, record, {"messages": talk("b")}])
    with pytest.raises(tokfw.InputError, match=rf"a\.jsonl, line 2: .*{reason}"):
        tokenize(TOK, "a.jsonl", "out", chat=True)
    summary = tokenize(TOK, "a.jsonl", "out", chat=True, skip_bad=True)
    assert (summary.documents, summary.skipped) == (2, 1)
    assert Corpus("out").loss_mask(1) == Chat(TOK).encode(talk("b")).assistant_mask


def test_a_damaged_mask_is_found_and_mended_and_another_template_is_refused():
    write_lines("a.jsonl", [talk("a")])
    tokenize(TOK, "a.jsonl", "out", chat=True)
    mask = Path("out/shard-000000-000000.mask")
    mask.write_bytes(bytes(mask.stat().st_size))
    with pytest.raises(tokfw.InputError, match="damaged shards"):
        Corpus("out").verify()
    tokenize(TOK, "a.jsonl", "out", chat=True)
    Corpus("out").verify()
    with pytest.raises(tokfw.InputError, match="the chat template has changed"):
        tokenize(TOK.replace(chat_template=TEMPLATE), "a.jsonl", "out", chat=True)


def test_texts_and_conversations_are_not_taken_for_each_other():
    Path("a.jsonl").write_bytes(jsonl(["a"]))
    Path("a.txt").write_text("a")
    write_lines("b.jsonl", [{"text": talk("a")}])
    tokenize(TOK, "a.jsonl", "texts")
    for act, message in [
        (lambda: Corpus("texts").loss_mask(0), "only conversations"),
        (lambda: tokenize(TOK, "a.txt", "out", chat=True), "is plain text"),
        (lambda: tokenize(TOK, "b.jsonl", "out"), "use --chat"),
        (lambda: tokenize(TOK, "b.jsonl", "out", chat=True, add_eos=True), "do not go with --chat"),
        (lambda: tokenize(TOK, "a.jsonl", "out", template="chatml"), "needs --chat"),
    ]:
        with pytest.raises(tokfw.InputError, match=message):
            act()


def test_the_command_takes_a_template_s_file_a_field_and_standard_input():
    Path("t.jinja").write_text(TEMPLATE)
    arguments = ["corpus", "demo", "-", "-o", "out", "--chat", "--template", "t.jinja", "--field", "talk"]
    assert CliRunner().invoke(main, arguments, input=json.dumps({"talk": talk("a")})).exit_code == 0
    assert list(Corpus("out")) == [Chat(TOK, TEMPLATE).encode(talk("a")).ids]
    assert sorted(path.suffix for path in Path("out").iterdir()) == [".bin", ".idx", ".json", ".mask"]
    other = CliRunner().invoke(main, arguments, input=json.dumps({"talk": talk("b")}))
    assert "standard input is gone" in other.stderr
