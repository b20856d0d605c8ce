import html.parser
import json
import os
import pickle
import subprocess
import sys
import unicodedata

import click
import daily
import pytest

import tokfw

HOSTILE = "</span><script>alert(1)</script>\"'&amp; \x1b[2J\x07\x9b\u202e\r\x08\0"


def shown(monkeypatch, name, text, *options):
    result = daily.run(monkeypatch, "show", name, *options, stdin=text.encode())
    assert result.exit_code == 0, result.output
    return result.stdout


class Page(html.parser.HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.titles, self.text = set(), [], ""
        self.feed(content)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.titles += [value for name, value in attributes if name == "title"]

    def handle_data(self, data):
        self.text += data * (self.lasttag != "style")


@pytest.mark.parametrize(
    ("name", "text", "view"),
    [
        ("gpt2", "Hi  you\tall\nok", "[Hi][·][·you][→][all][↵]\n[ok]"),
        ("gpt2", "a 語b", r"[a][·\xe8][\xaa][\x9e]語[b]"),
        ("bert", "Unhappily 🦩 so", "[[CLS]][Un][ha][pp][ily]·[[UNK]]🦩·[so][[SEP]]"),
        ("xlmr", "語 <mask>", "[<s>][▁][語]·[<mask>][</s>]"),
        ("gguf", "Hello 🦩", r"[<s>][Hello][·][\xf0][\x9f][\xa6][\xa9]🦩"),
        ("roberta", "big  cat", "[<s>][big][·][·cat][</s>]"),
    ],
)
def test_in_a_pipe_each_token_stands_in_brackets(monkeypatch, name, text, view):
    tok = daily.tokenizer(name)
    result = daily.run(monkeypatch, "show", "it", text, it=tok)
    assert result.stdout == f"{view}\n{tok.count(text)} tokens, {len(text)} characters\n"


def test_ids_come_on_request(monkeypatch):
    assert shown(monkeypatch, "gpt2", "Hello world", "--ids").startswith("[Hello 15496][·world 995]\n")


def test_the_template_can_be_left_out(monkeypatch):
    assert shown(monkeypatch, "bert", "a", "--no-special-tokens") == "[a]\n1 token, 1 character\n"


def test_an_argument_that_the_locale_could_not_read_is_taken_as_utf_8(monkeypatch):
    assert daily.run(monkeypatch, "show", "gpt2", "\udcc3\udca9").stdout.startswith("[é]")


def test_an_empty_text_has_only_its_count(monkeypatch):
    assert shown(monkeypatch, "gpt2", "") == "0 tokens, 0 characters\n"


def test_neighbours_get_different_colours(monkeypatch):
    first, second = shown(monkeypatch, "gpt2", "a a", "--color", "always").split("\x1b[0m")[:2]
    assert first.removesuffix("a") != second.removesuffix("·a")
    assert click.unstyle(first + second) == "a·a"


@pytest.mark.parametrize("name", daily.FAMILIES)
@pytest.mark.parametrize("command", [["show", "--color=always"], ["explain"], ["explain", "--json"]])
def test_no_control_character_of_the_text_is_printed(monkeypatch, name, command):
    output = daily.run(monkeypatch, *command, name, stdin=HOSTILE.encode()).stdout
    assert "\x1b[2J" not in output
    assert {c for c in click.unstyle(output) if unicodedata.category(c) in ("Cc", "Cf")} == {"\n"}


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(no_color, coloured):
    reader, terminal = os.openpty()
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run([sys.executable, "-Pm", "tokfw", "show", "demo", "hi"], stdout=terminal, env=environment)
    os.close(terminal)
    with open(reader, "rb", buffering=0) as screen:
        assert (b"\x1b[" in screen.read(4096)) == coloured


@pytest.mark.parametrize("name", daily.FAMILIES)
def test_the_page_has_each_id_and_span_and_keeps_text_as_text(monkeypatch, name, tmp_path):
    shown(monkeypatch, name, HOSTILE, "--html", tmp_path / "a.html")
    page, encoding = Page((tmp_path / "a.html").read_text("utf-8")), daily.tokenizer(name).encode(HOSTILE)
    assert page.tags <= {
        "html",
        "head",
        "meta",
        "title",
        "style",
        "body",
        "h1",
        "p",
        "div",
        "span",
        "br",
        "wbr",
    }
    assert "<script>alert(1)</script>" in page.text
    assert [title.split(", token")[0] for title in page.titles] == [
        f"id {id_}, offsets {span}" for id_, span in zip(encoding.ids, encoding.offsets, strict=True)
    ]


def test_a_page_that_cannot_be_written_is_an_error(monkeypatch, tmp_path):
    result = daily.run(monkeypatch, "show", "demo", "a", "--html", tmp_path / "no" / "a.html")
    assert (result.exit_code, "cannot write" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda tok: tok.encode("<b> x", "Y"), "[CLS]<b>·x[SEP]Y[SEP]"),
        (lambda tok: tok.encode("A", padding=tokfw.Padding(4, direction="left")), "[PAD][CLS]A[SEP]"),
        (lambda tok: tok.encode("A B C D E", truncation=tokfw.Truncation(4)).overflowing[0], "[CLS]C·D[SEP]"),
        (lambda tok: tok.encode(["A", "B"], is_pretokenized=True), "[CLS]ab[SEP]"),
        (lambda tok: tok.encode_pretokenized(["A", "B"]), "[CLS]a·b[SEP]"),
        (lambda tok: tok.encode_fast("A B"), "[CLS]A·B[SEP]"),
        (lambda tok: pickle.loads(pickle.dumps(tok.encode("A B"))), "[CLS]ab[SEP]"),
    ],
)
def test_a_notebook_shows_any_encoding(make, text):
    encoding = make(daily.tokenizer("bert"))
    page = Page(encoding._repr_html_())
    assert page.text == f"{text}{len(encoding)} tokens"
    assert [int(title.split()[1].rstrip(",")) for title in page.titles] == encoding.ids


def test_a_notebook_says_when_it_shows_only_the_start():
    page = Page(daily.tokenizer("gpt2").encode(" a" * 5001)._repr_html_())
    assert len(page.titles) == 5000
    assert page.text.endswith("5,001 tokens; the first 5,000 are shown")


def test_a_chat_shows_what_is_trained_on_and_typed_text_stays_text(monkeypatch, tmp_path):
    messages = [{"role": "user", "content": HOSTILE}, {"role": "assistant", "content": "The é"}]
    (file := tmp_path / "chat.json").write_text(json.dumps(messages))
    plain = shown(monkeypatch, "demo", "", "--chat", str(file))
    assert plain.splitlines()[-2] == r"[The][·][\xc3][é][<|im_end|>]↵"
    assert plain.endswith(" tokens, 5 trained on\n") and "\x1b" not in plain
    coloured = shown(monkeypatch, "demo", "", "--chat", str(file), "--color", "always")
    assert "\x1b[48;5;" in coloured.splitlines()[-2]
    assert "\x1b[48;5;" not in "".join(coloured.splitlines()[:-2])
    page = shown(monkeypatch, "demo", "", "--chat", str(file), "--html", "-")
    assert page.count("<span class=") - page.count('class="between"') == 5 and "<script>" not in page
