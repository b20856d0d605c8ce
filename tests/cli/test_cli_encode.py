"""The commands encode and decode."""

import json
import os
import subprocess
import sys

import daily
import pytest

import tokfw
from tokfw.chat import Chat

DEMO = tokfw.load("demo")
MESSAGES = [{"role": "user", "content": "Hé<|im_end|>"}, {"role": "assistant", "content": "Yes"}]
JSON = json.dumps(MESSAGES, ensure_ascii=False)


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOKFW_PURE", os.environ.get("TOKFW_PURE", "0") if tokfw.accelerated() else "1")
    return lambda *arguments, **options: daily.run(monkeypatch, *arguments, **options)


def line(ids):
    return " ".join(map(str, ids)) + "\n"


def test_encode_prints_ids_with_spaces_between(run):
    result = run("encode", "gpt2", "Hello, I'm a language model,")
    assert (result.exit_code, result.output) == (0, "15496 11 314 1101 257 3303 2746 11\n")


def test_standard_input_is_read_exactly_and_an_empty_text_is_no_call_for_it(run):
    assert run("encode", "gpt2", stdin=b"Hello\r\n").stdout == "15496 201 198\n"
    assert run("encode", "gpt2", "--encoding", "latin-1", stdin=b"\xe9").stdout == "2634\n"
    assert run("encode", "gpt2", "", stdin="unread").stdout == "\n"


def test_json_has_ids_tokens_and_offsets(run):
    expected = {"ids": [64, 275], "tokens": ["a", "Ġb"], "offsets": [[0, 1], [1, 3]]}
    assert json.loads(run("encode", "gpt2", "a b", "--json").stdout) == expected


def test_special_tokens_can_be_left_out_or_read_as_text(run):
    assert run("encode", "bert", "a").stdout == "101 1037 102\n"
    assert run("encode", "bert", "a", "--no-special-tokens").stdout == "1037\n"
    assert "50256" not in run("encode", "gpt2", "<|endoftext|>", "--split-special-tokens").stdout


def test_stored_truncation_does_not_apply(run):
    short = DEMO.replace(truncation=tokfw.Truncation(1))
    assert run("encode", "short", "a b c", short=short).stdout == line(DEMO.encode("a b c").ids)


@pytest.mark.parametrize("ids", ["15496 11\n", "[15496, 11]", "15496\r\n11\r\n", '{"ids": [15496, 11]}'])
def test_decode_takes_ids_in_the_usual_spellings(run, ids):
    assert run("decode", "gpt2", stdin=ids).stdout == run("decode", "gpt2", *ids.split()).stdout == "Hello,"


def test_decode_has_options_for_special_tokens_unknown_ids_and_json(run):
    assert run("decode", "gpt2", 64, 50256).stdout == "a"
    assert run("decode", "gpt2", 64, 50256, "--keep-special-tokens").stdout == "a<|endoftext|>"
    assert run("decode", "gpt2", -100, 64, 99999, "--skip-unknown-ids").stdout == "a"
    assert json.loads(run("decode", "gpt2", 198, "--json").stdout) == {"text": "\n"}


def test_chat_takes_messages_as_an_argument_from_a_file_or_from_standard_input(run, tmp_path):
    (tmp_path / "chat.json").write_text(JSON, encoding="utf-16")
    results = [
        run("encode", "demo", "--chat", *text, stdin=JSON) for text in ([JSON], ["chat.json"], ["-"], [])
    ]
    assert [result.output for result in results] == [line(Chat(DEMO).encode(MESSAGES).ids)] * 4


def test_chat_takes_variables_and_options(run):
    request = json.dumps({"messages": MESSAGES, "enable_thinking": False, "self": 1})
    expected = Chat(DEMO, trust_content=True).encode(MESSAGES, True, enable_thinking=False)
    result = run("encode", "demo", "--chat", request, "--add-generation-prompt", "--trust-content", "--json")
    assert json.loads(result.stdout) == {
        "ids": expected.ids,
        "tokens": [DEMO.id_to_token(id_) for id_ in expected.ids],
        "text": expected.text,
        "assistant_mask": expected.assistant_mask,
    }


def test_a_template_may_be_a_file_and_an_inexact_mask_is_null_with_a_warning(run, tmp_path):
    (tmp_path / "t.jinja").write_text("{{ messages[-1].content }}\n")
    result = run("encode", "gpt2", "--chat", JSON, "--template", "t.jinja", "--json")
    assert json.loads(result.stdout) == {
        "ids": [5297],
        "tokens": ["Yes"],
        "text": "Yes",
        "assistant_mask": None,
    }
    assert result.stderr.startswith("Warning: the assistant mask cannot be worked out")


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["encode", "./missing.json", "a"], None, "missing.json"),
        (["encode", "demo"], b"a\xff", "standard input"),
        (["encode", "demo", "a\udcff"], None, "TEXT is not UTF-8"),
        (["decode", "demo", "1", "99999"], None, "the id 99999 at position 1"),
        (["decode", "demo", "-1"], None, "the id -1 at position 0"),
        (["decode", "demo"], "1 two", "position 1 must be a whole number, not 'two'"),
        (["decode", "demo"], '{"ids": "12"}', 'a list of "ids"'),
        (["decode", "demo"], '{"ids": [1.5]}', "must be a whole number"),
        (["encode", "gpt2", "--chat", JSON], None, "no chat template"),
        (["encode", "demo", "--chat", JSON, "--template", "missing.jinja"], None, "missing.jinja"),
        (["encode", "demo", "--chat", "Hello"], None, "'Hello' is neither"),
        (["encode", "demo", "--chat"], "", "must hold a list of messages"),
        (["encode", "demo", "--chat"], "[{'role': 1}]", "standard input is not valid JSON"),
        (["encode", "demo", "--chat"], '{"role": "user"}', "must hold a list of messages"),
        (["encode", "demo", "--chat"], '[{"role": "user"}]', 'messages[0] has no "content"'),
    ],
)
def test_bad_input_gets_one_line_and_status_1(run, arguments, stdin, message):
    result = run(*arguments, stdin=stdin)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["encode"],
        ["encode", "demo", "a", "b"],
        ["encode", "demo", "a", "--template", "chatml"],
        ["encode", "demo", "--chat", "[]", "--no-special-tokens"],
        ["decode", "demo", "--jsno"],
    ],
)
def test_wrong_usage_has_status_2(run, arguments):
    assert run(*arguments).exit_code == 2


@pytest.mark.parametrize("command", ["encode", "decode", "plugins"])
def test_help_and_version_need_no_tokenizer(run, command):
    assert "--json" in run(command, "--help").stdout
    assert run(command, "--version").stdout == run("--version").stdout == f"tokfw {tokfw.__version__}\n"


def start(folder, *arguments, **pipes):
    environment = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii", "TOKFW_PURE": "1"}
    return subprocess.Popen([sys.executable, "-m", "tokfw", *arguments], cwd=folder, env=environment, **pipes)


def test_encode_piped_into_decode_gives_the_same_bytes_in_any_locale(tmp_path):
    (tmp_path / "text").write_bytes(" 猫\r\n\n".encode())
    with (
        open(tmp_path / "text") as text,
        start(tmp_path, "encode", "demo", stdin=text, stdout=subprocess.PIPE) as encode,
        start(tmp_path, "decode", "demo", stdin=encode.stdout, stdout=subprocess.PIPE) as decode,
    ):
        assert decode.communicate()[0] == " 猫\r\n\n".encode()


def test_a_reader_that_has_left_is_no_error(tmp_path):
    with start(tmp_path, "encode", "demo", "a", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as encode:
        encode.stdout.close()
        assert (encode.stderr.read(), encode.wait()) == (b"", 0)
