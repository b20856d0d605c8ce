import json

import attrs
import daily
import pytest
import real

import tokfw
from tokfw.explaining import explain

TEXT = "Héllo,  wörld ½"


@pytest.mark.parametrize("name", ["gpt2", "bert", "xlmr"])
def test_the_stages_are_the_references(name):
    theirs = real.theirs(name)
    last = {stage.kind: stage.pieces for stage in explain(daily.tokenizer(name), TEXT).stages}
    normalized = theirs.normalizer.normalize_str(TEXT) if theirs.normalizer else TEXT
    assert last.get("normalizer", [TEXT]) == [normalized]
    assert last["pre_tokenizer"] == [word for word, _ in theirs.pre_tokenizer.pre_tokenize_str(normalized)]
    assert last["model"] == theirs.encode(TEXT, add_special_tokens=False).tokens
    assert last["post_processor"] == theirs.encode(TEXT).tokens
    assert last["decoder"] == [theirs.decode(theirs.encode(TEXT).ids, skip_special_tokens=False)]


def test_the_command_prints_a_line_for_each_component(monkeypatch):
    assert daily.run(monkeypatch, "explain", "bert", "Ún [MASK]").stdout.splitlines() == [
        'input                               "Ún [MASK]"',
        'added_tokens    raw                 "Ún " "[MASK]"=103',
        'normalizer      BertNormalizer      "un " "[MASK]"=103',
        'pre_tokenizer   BertPreTokenizer    "un" "[MASK]"=103',
        'model           WordPiece           "un"=4895 "[MASK]"=103',
        'post_processor  TemplateProcessing  "[CLS]"=101 "un"=4895 "[MASK]"=103 "[SEP]"=102',
        'decoder         WordPiece           "[CLS] un [MASK] [SEP]"',
    ]


def test_json_has_each_member_of_a_sequence(monkeypatch):
    report = json.loads(daily.run(monkeypatch, "explain", "gguf", "a b", "--json").stdout)
    normalizers = [(s["name"], s["pieces"]) for s in report["stages"] if s["kind"] == "normalizer"]
    assert normalizers == [("Prepend", ["▁a b"]), ("Replace", ["▁a▁b"])]
    assert report["ids"] == [1, 263, 289]


def test_a_third_partys_component_is_named():
    @attrs.frozen
    class Shout(tokfw.Normalizer):
        def normalize(self, text):
            yield tokfw.Edit(0, len(text), text.upper())

    stage = explain(tokfw.load("demo").replace(normalizer=Shout()), "hi").stages[1]
    assert (stage.kind, stage.name, stage.pieces) == ("normalizer", "Shout", ["HI"])


@pytest.mark.parametrize("name", daily.FAMILIES)
def test_an_empty_text_can_be_explained(name):
    assert "(nothing)" in str(explain(daily.tokenizer(name), ""))
