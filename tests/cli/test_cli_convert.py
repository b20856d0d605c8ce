"""The commands `convert` and `info`."""

import json
import os

import attrs
import ggufs
import pytest
import real
from click.testing import CliRunner

import tokfw
from tokfw.cli import main
from tokfw_plugins import normalizers

DEMO = tokfw.load("demo")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def report(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def source(**changes):
    DEMO.replace(**changes).save("source/")
    return "source"


@pytest.mark.parametrize(
    ("arguments", "format"),
    [
        (["out.gguf"], "GGUF (gpt2, pre gpt-2)"),
        (["out.json"], "tokenizer.json 1.0"),
        (["out.json", "--format", "json-2.0"], "tokenizer.json 2.0"),
        (["out/"], "tokenizer.json 1.0"),
        (["out/", "--format", "gguf"], "GGUF (gpt2, pre gpt-2)"),
    ],
)
def test_convert_writes_the_format_that_the_name_or_the_option_gives(arguments, format):
    result = run("convert", "demo", *arguments)
    assert result.exit_code == 0
    assert "the same ids for all" in result.stdout
    assert report("info", arguments[0])["format"] == format
    assert os.listdir() == [arguments[0].rstrip("/")]


def test_a_folder_loses_nothing():
    assert report("convert", source(chat_template="{{ messages }}"), "out/")["losses"] == []
    assert tokfw.load("out") == tokfw.load("source")


def test_convert_tells_of_an_older_file_that_outranks_the_new_one():
    assert "older tokenizer.json" in run("convert", "demo", source(), "--format", "gguf").stderr


def test_convert_names_a_loss_and_the_texts_that_it_changes():
    result = run("convert", source(normalizer=normalizers.NFC()), "out.gguf")
    assert "Warning: GGUF holds no NFC" in result.stderr
    assert "other ids for 1 of" in result.stdout
    (text,) = report("convert", "source", "out.gguf")["other_ids"]
    assert "e\u0301" in text


def test_convert_tells_of_a_role_that_the_format_fills_in():
    losses = report("convert", source(bos_token=None), "out.gguf")["losses"]
    assert any(f"bos_token is now {DEMO.id_to_token(11)!r}" in loss for loss in losses)


def test_random_ids_are_not_compared():
    result = run("convert", source(model=attrs.evolve(DEMO.model, dropout=0.5)), "out/")
    assert (result.exit_code, "not compared" in result.stdout) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["old", "--format", "gguf"], "GGUF cannot hold the normalizer Lowercase"),
        (["old", "--format", "yaml"], "no installed plugin writes the format 'yaml'"),
        (["out.tiktoken"], "cannot write them"),
        (["old/inside.json"], "cannot write old/inside.json"),
    ],
)
def test_a_failure_leaves_what_was_there(arguments, message, tmp_path):
    (tmp_path / "old").write_text("old")
    result = run("convert", source(normalizer=normalizers.Lowercase()), *arguments)
    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
    assert (sorted(os.listdir()), (tmp_path / "old").read_text()) == (["old", "source"], "old")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda content: content[:100], "does not load"),
        (lambda content: content.replace(b"gpt-2", b"qwen2"), "gives other ids"),
    ],
)
def test_what_a_faulty_writer_makes_is_not_kept(fault, message, monkeypatch):
    from tokfw_plugins.spm_gguf._gguf import writing

    write = writing.write_gguf
    monkeypatch.setattr(writing, "write_gguf", lambda spec: fault(write(spec)))
    result = run("convert", real.tokenizer_json("gpt2"), "out.gguf")
    assert (result.exit_code, message in result.stderr, os.listdir()) == (1, True, [])


def test_a_models_weights_are_never_replaced(tmp_path):
    content = bytearray(ggufs.write(tmp_path / "model.gguf", **ggufs.tiny_llama()).read_bytes())
    content[8] = 1  # the number of tensors
    (tmp_path / "model.gguf").write_bytes(content)
    result = run("convert", "demo", "model.gguf")
    assert (result.exit_code, "weights" in result.stderr) == (1, True)
    assert (tmp_path / "model.gguf").read_bytes() == content


def test_info_shows_format_vocabulary_stages_roles_and_template():
    ggufs.write("m.gguf", {"tokenizer.chat_template": "{{ messages }}"}, **ggufs.tiny_llama())
    lines = [" ".join(line.split()) for line in run("info", "m.gguf").stdout.splitlines()]
    assert lines[:2] == ["format GGUF (llama)", "vocabulary 265 tokens (4 added, 3 special)"]
    assert {"bos_token '<s>' (id 1)", "pad_token none"} <= set(lines)
    assert lines[-1].startswith("chat template yes, 14 characters")
    facts = report("info", "m.gguf")
    assert " ".join(stage["type"] for stage in facts["stages"]) == (
        "Prepend Replace MergeByScore TemplateProcessing Replace ByteFallback Fuse Strip"
    )
    assert (facts["roles"]["eos_token"], facts["chat_template"]) == (
        {"token": "</s>", "id": 2},
        "{{ messages }}",
    )


def test_info_tells_compiled_stages_from_those_in_python(monkeypatch):
    @attrs.frozen
    class Nothing(tokfw.Normalizer):
        def normalize(self, text):
            return []

    monkeypatch.setattr("tokfw._discovery.registry._registered", {})
    tokfw.register(Nothing)
    compiled = {
        stage["kind"]: stage["compiled"] for stage in report("info", source(normalizer=Nothing()))["stages"]
    }
    assert compiled == {"normalizer": False} | dict.fromkeys(
        ["pre_tokenizer", "model", "decoder"], tokfw.accelerated()
    )


def test_info_says_which_bytes_are_dropped():
    assert "are dropped: 0x04 0x06" in run("info", real.tokenizer_json("smollm2")).stdout
    assert "missing bytes" not in run("info", "demo").stdout


def test_the_conversions_of_the_docs_can_follow_one_another():
    for step in ("demo demo.gguf", "demo.gguf v2.json --format json-2.0", "v2.json model/"):
        assert report("convert", *step.split())["other_ids"] == []


RANKS = "YQ== 0\nYg== 1\nYWI= 2\n"


@pytest.mark.parametrize(
    "flags",
    [
        ["--option", "pattern=[ab]+", "--option", 'special_tokens={"<s>": 7}'],
        ["--pattern", "[ab]+", "--special-token", "<s>=7"],
    ],
)
@pytest.mark.filterwarnings("ignore::tokfw.TokfwWarning")
def test_option_passes_text_or_json_to_the_plugin_as_the_older_flags_do(tmp_path, flags):
    (tmp_path / "ranks").write_text(RANKS)
    assert report("encode", "ranks", "ab<s>", *flags)["ids"] == [2, 7]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--option", "pattern"], "NAME=VALUE"),
        (["--option", "source=a"], "NAME=VALUE"),
        (["--option", "a=1", "--option", "a=2"], "a is given twice"),
        (["--option", "pattern=a", "--pattern", "b"], "pattern is given twice"),
        (["--option", "path=red"], "path= does not apply"),
    ],
)
def test_bad_option_is_named(flags, message):
    result = run("info", "demo", *flags)
    assert (result.exit_code > 0, message in result.stderr) == (True, True), result.stderr


@pytest.mark.parametrize("command", ["encode", "explain", "show"])
def test_tokenizers_own_setting_for_special_tokens_applies_without_the_flag(command):
    flagged = run(command, "demo", "<|endoftext|>", "--split-special-tokens").stdout
    assert run(command, source(split_special_tokens=True), "<|endoftext|>").stdout == flagged
    unsplit = run(command, source(split_special_tokens=True), "<|endoftext|>", "--no-split-special-tokens")
    assert run(command, "demo", "<|endoftext|>").stdout == unsplit.stdout != flagged


def test_count_follows_the_tokenizers_own_setting_unless_a_flag_overrides_it(tmp_path):
    (tmp_path / "a.txt").write_text("<|endoftext|>")
    command = "count", source(split_special_tokens=True), str(tmp_path / "a.txt")
    assert int(run(*command).stdout.split()[0]) > 1
    assert run(*command, "--no-split-special-tokens").stdout.split()[0] == "1"
