"""The parser that reads a model's pairs apart from the rest of the text gives what `json` gives."""

import gc
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokfw
from tokfw import LoadError, files
from tokfw_plugins.format_json._parsing import parse
from tokfw_plugins.format_json._scores import read_decimal

TOKEN = st.text('a "\\/],[\n\0é語🦩', max_size=4)
PAIRS = '[["a", "b"], ["ab", -10.5], ["c", 0.5]]'


def plain(text, name):
    return files.parse_json(text, name, read_decimal)


def outcome(parser, text):
    try:
        return json.dumps(parser(text, "the text"))
    except LoadError as error:
        return str(error)


@given(st.lists(st.lists(TOKEN, min_size=2, max_size=2)), st.sampled_from([None, 2, "\t"]), st.booleans())
def test_merges_are_those_of_json_in_any_layout(merges, indent, is_ascii):
    document = {"model": {"type": "BPE", "merges": merges, "vocab": {"merges": 0}}}
    text = json.dumps(document, indent=indent, ensure_ascii=is_ascii)
    assert outcome(parse, text) == json.dumps(document)


@pytest.mark.parametrize(
    "text",
    [
        f'{{"other": {{"merges": {PAIRS}}}, "model": {{"type": "BPE", "merges": [["x", "y"]]}}}}',
        f'{{"model": {{"type": "BPE", "merges": {PAIRS}, "merges": []}}}}',
        f'{{"model": {{"type": "BPE", "no\\"merges": {PAIRS}, "merges": "x"}}}}',
        f'{{"model": {{"type": "BPE", "merges": {PAIRS}, "vocab": nothing}}}}',
    ],
)
def test_pairs_go_nowhere_but_to_their_own_place(text):
    assert outcome(parse, text) == outcome(plain, text)


def test_each_damage_to_the_merges_has_the_result_or_the_error_of_json():
    text = f'{{"model": {{"type": "BPE", "merges": {PAIRS}}}}}'
    for at in range(text.index("["), len(text)):
        changed = [text[:at] + new + text[at + cut :] for new in ("", *'[],"\\01-.e \n\0') for cut in (0, 1)]
        for damaged in [text[:at], *changed]:
            assert outcome(parse, damaged) == outcome(plain, damaged), damaged


@pytest.mark.skipif(not tokfw.accelerated(), reason="it takes the kernel")
def test_merges_give_the_garbage_collector_no_work():
    merges = parse(f'{{"model": {{"type": "BPE", "merges": {PAIRS}}}}}', "the text")["model"]["merges"]
    assert [gc.is_tracked(pair) for pair in merges] == [False] * 3
