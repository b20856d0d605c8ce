import json
import warnings

import attrs
import daily
import pytest

import tokfw
from tokfw_plugins import decoders, normalizers, pre_tokenizers
from tokfw_plugins.wordlevel import WordLevel


def diff(monkeypatch, a, b, *arguments):
    result = daily.run(monkeypatch, "diff", "a", "b", *arguments, "--json", a=a, b=b)
    report = json.loads(result.stdout)
    assert result.exit_code == (not report["same"])
    assert daily.run(monkeypatch, "diff", "a", "b", *arguments, a=a, b=b).exit_code == result.exit_code
    return report


@pytest.mark.parametrize("name", daily.FAMILIES)
def test_a_tokenizer_is_the_same_as_itself(monkeypatch, name):
    result = daily.run(monkeypatch, "diff", name, name, "--strict")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "They are the same.")


@pytest.mark.parametrize("format_", ["json", "json-2.0", "gguf"])
def test_a_faithful_conversion_passes(monkeypatch, tmp_path, format_):
    with warnings.catch_warnings(action="ignore", category=tokfw.TokfwWarning):
        daily.tokenizer("gpt2").save(tmp_path / "copy", format_)
    assert diff(monkeypatch, daily.tokenizer("gpt2"), tokfw.load(tmp_path / "copy"))["same"]


def test_the_report_names_the_first_place_and_the_stage(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "same").write_text("all lower")
    (tmp_path / "other").write_bytes("one\r\ntwo Three Four".encode("utf-16"))
    tok = daily.tokenizer("gpt2")
    lower = tok.replace(normalizer=[normalizers.NFC(), normalizers.Lowercase()])
    result = daily.run(monkeypatch, "diff", "a", "b", "same", "other", a=tok, b=lower)
    assert result.exit_code == 1
    assert result.stdout.split("\n\n")[1:] == [
        "Pipeline: 1 difference\n  normalizer\n    A: none\n    B: NFC > Lowercase",
        "Vocabulary: the same 50,257 tokens",
        "Files: other ids for 1 of 2 files\n"
        "  First in other, line 2, column 4 (character 8, token 4):\n"
        '    A: "ĠThree"=7683 "ĠFour"=6675\n'
        '    B: "Ġthree"=1115 "Ġfour"=1440\n'
        '  They part at the normalizer, on " Three":\n'
        '    A: no change  " Three"\n'
        '    B: Lowercase  " three"',
        "The tokenizers differ.\n",
    ]


@pytest.mark.parametrize(
    ("name", "change", "stage"),
    [
        ("bert", lambda tok: {"normalizer": attrs.evolve(tok.normalizer, lowercase=False)}, "normalizer"),
        (
            "gpt2",
            lambda tok: {"pre_tokenizer": [pre_tokenizers.Digits(True), tok.pre_tokenizer]},
            "pre_tokenizer",
        ),
        ("gpt2", lambda tok: {"added_tokens": []}, "added_tokens"),
        ("xlmr", lambda tok: {"post_processor": None}, "post_processor"),
        ("gguf", lambda tok: {"decoder": decoders.Fuse()}, "decoder"),
    ],
)
def test_the_stage_that_was_changed_gets_the_blame(monkeypatch, name, change, stage):
    tok = daily.tokenizer(name)
    assert diff(monkeypatch, tok, tok.replace(**change(tok)))["probe"]["first"]["stage"] == stage


def test_one_missing_merge_is_found(monkeypatch):
    tok = tokfw.load("demo")
    report = diff(monkeypatch, tok, tok.replace(model=attrs.evolve(tok.model, merges=tok.model.merges[:-1])))
    assert report["pipeline"][0]["what"] == "model BPE.merges"
    assert report.get("every_token", report["probe"])["first"]["stage"] == "model"


def test_other_decoding_does_not_hide_other_ids(monkeypatch):
    tok = daily.tokenizer("gpt2")
    probe = diff(monkeypatch, tok, tok.replace(decoder=None, normalizer=normalizers.NFKC()))["probe"]
    assert probe["other_decoding"] > 0
    assert probe["first"]["stage"] == "normalizer"


def test_a_difference_that_heals_is_not_blamed(monkeypatch, tmp_path):
    (tmp_path / "text").write_text("x")
    a = tokfw.Tokenizer(WordLevel({"▁x": 0, "?": 1}, "?"), normalizer=normalizers.Prepend("▁"))
    b = tokfw.Tokenizer(WordLevel({"▁x": 1, "?": 0}, "?"), pre_tokenizer=pre_tokenizers.Metaspace())
    report = diff(monkeypatch, a, b, tmp_path / "text")
    assert report["files"]["first"]["stage"] == "model"
    assert report["vocabulary"]["other_id"] == {"total": 2, "examples": [["▁x", 0, 1], ["?", 1, 0]]}


def test_files_that_agree_do_not_hide_a_difference(monkeypatch, tmp_path):
    (tmp_path / "text").write_text("all lower")
    tok = tokfw.load("demo")
    report = diff(monkeypatch, tok, tok.replace(normalizer=normalizers.Lowercase()), tmp_path / "text")
    assert (report["files"]["other_ids"], report["same"]) == (0, False)


def test_a_text_that_one_side_refuses_is_a_difference(monkeypatch):
    a, b = (tokfw.Tokenizer(WordLevel({"?": 0}, unknown)) for unknown in ("?", "absent"))
    assert "refuses the text" in diff(monkeypatch, a, b)["probe"]["first"]["b"]["output"]


def test_a_setting_counts_if_it_conflicts_and_with_strict_if_one_lacks_it(monkeypatch):
    tok = tokfw.load("demo").replace(pad_token=None, truncation=None)
    with_a, with_b = tok.replace(pad_token="a"), tok.replace(pad_token="b")
    assert diff(monkeypatch, tok, with_a)["same"]
    assert not diff(monkeypatch, tok, with_a, "--strict")["same"]
    assert not diff(monkeypatch, with_a, with_b)["same"]
    assert not diff(monkeypatch, tok, tok.replace(truncation=tokfw.Truncation(9)))["same"]


@pytest.mark.parametrize("name", ["bert", "xlmr", "gguf"])
def test_two_families_can_be_compared(monkeypatch, name):
    report = diff(monkeypatch, daily.tokenizer("gpt2"), daily.tokenizer(name))
    assert report["vocabulary"]["only_b"]["total"] > 20_000
    assert report["probe"]["first"]["position"] == 0


def test_an_option_of_loading_goes_to_the_source_that_takes_it(monkeypatch):
    result = daily.run(monkeypatch, "diff", "demo", daily.path("gguf"), "--algorithm", "merge")
    assert result.stdout.endswith("The tokenizers differ.\n")
    assert "does not apply" in daily.run(monkeypatch, "diff", "demo", "demo", "--algorithm", "merge").stderr
