import json
import pickle

import attrs
import pytest
import tokenizers

from tokfw import LoadError, Slot, Tokenizer
from tokfw_plugins.post_template import TemplateProcessing

SPECIALS = [("<s>", 10), (11, "</s>"), {"id": "two", "ids": [12, 13], "tokens": ["<x>", "<y>"]}]
TEMPLATES = [
    ("<s> $A </s>", "<s> $A </s> $B:1 </s>:1"),
    ("$ two:3", "$b:2 two <s>:1 $1"),
    (["$0:4"], ["$a", "</s>", "$B"]),
]


def file(*templates):
    processor = {"type": "TemplateProcessing", **attrs.asdict(TemplateProcessing(*templates, SPECIALS))}
    model = {"type": "BPE", "vocab": {"a": 0, "b": 1}, "merges": []}
    return json.dumps({"model": model, "post_processor": processor})


@pytest.mark.parametrize("templates", TEMPLATES)
@pytest.mark.parametrize("pair", [None, "bba"])
@pytest.mark.parametrize("add", [True, False])
def test_the_layout_is_that_of_tokenizers(templates, pair, add):
    ours = Tokenizer.from_str(file(*templates)).encode("ab", pair, add_special_tokens=add)
    theirs = tokenizers.Tokenizer.from_str(file(*templates)).encode("ab", pair, add_special_tokens=add)
    for field in ("ids", "tokens", "type_ids", "sequence_ids", "special_tokens_mask"):
        assert getattr(ours, field) == getattr(theirs, field), field


@pytest.mark.parametrize("arguments", [(), *((*templates, SPECIALS) for templates in TEMPLATES)])
def test_short_forms_become_the_json_of_tokenizers(arguments):
    theirs = json.loads(tokenizers.processors.TemplateProcessing(*arguments).__getstate__())
    del theirs["type"]
    assert json.loads(json.dumps(attrs.asdict(TemplateProcessing(*arguments)))) == theirs
    assert TemplateProcessing(**theirs) == TemplateProcessing(*arguments)


def test_type_ids_and_sequence_ids_stay_without_special_tokens():
    tokenizer = Tokenizer.from_str(file("$A", "<s> $A:2 </s> $B:3"))
    encoding = tokenizer.encode("ab", "b", add_special_tokens=False)
    assert encoding.tokens == ["a", "b", "b"]
    assert encoding.type_ids == [2, 2, 3]
    assert encoding.sequence_ids == [0, 0, 1]


def test_the_pair_of_a_file_may_leave_a_sequence_out():
    assert TemplateProcessing(pair=[{"Sequence": {"id": "A", "type_id": 0}}]).template(True) == (Slot(0),)


def test_it_pickles_and_compares_by_its_fields():
    processor = TemplateProcessing(*TEMPLATES[0], SPECIALS)
    assert {pickle.loads(pickle.dumps(processor))} == {processor}
    assert processor != TemplateProcessing(*TEMPLATES[1], SPECIALS)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"single": "[CLS] $A"}, "add it and its id to special_tokens"),
        ({"pair": "$A [SEP] $B"}, "add it and its id to special_tokens"),
        ({"single": "$A $B"}, "only a pair"),
        ({"pair": "$A"}, "both"),
        ({"single": "$C"}, "not a piece"),
        ({"single": "$A:x"}, "not a piece"),
        ({"single": 3}, "a template is"),
        ({"single": [{"Sequence": {"id": "C", "type_id": 0}}]}, "a piece of a template"),
        ({"single": [{"Sequence": {"id": "A"}}]}, "a piece of a template"),
        ({"single": [{"Sequence": {"id": "A", "type_id": 0, "more": 1}}]}, "a piece of a template"),
        ({"special_tokens": "<s>"}, "special_tokens must be"),
        ({"special_tokens": [("<s>", -1)]}, "a special token is"),
        ({"special_tokens": {"s": {"id": "s", "ids": [1, 2], "tokens": ["s"]}}}, "one id for each token"),
    ],
)
def test_bad_fields_are_refused(fields, message):
    with pytest.raises(LoadError, match=message):
        TemplateProcessing(**fields)
