"""The roles beyond the usual four, stop tokens, and what else a tokenizer carries from its source."""

import pickle

import pytest

import tokfw
from tokfw import AddedToken, InputError, Tokenizer
from tokfw_plugins.wordlevel import WordLevel

TOK = Tokenizer(
    WordLevel({"?": 0, "a": 1, "[CLS]": 2}, "?"),
    added_tokens=[AddedToken("<end>", special=True), AddedToken("<turn>", special=True)],
    eos_token="<end>",
    extra_roles={"cls_token": "[CLS]", "eot_token": "<turn>"},
    stop_tokens=["<turn>", "<end>"],
    metadata={"source": {"side": "left"}},
)


def test_named_tokens_has_every_role_that_is_set():
    assert TOK.named_tokens == {"eos_token": "<end>", "cls_token": "[CLS]", "eot_token": "<turn>"}


def test_stop_token_ids_start_with_eos_and_have_each_id_once():
    assert TOK.stop_token_ids == (3, 4)
    assert TOK.replace(eos_token=None, stop_tokens=()).stop_token_ids == ()


@pytest.mark.parametrize(
    "change",
    [
        {"extra_roles": {"cls_token": "absent"}},
        {"extra_roles": {"eos_token": "a"}},
        {"extra_roles": {"cls_token": None}},
        {"extra_roles": ["a"]},
        {"stop_tokens": ["absent"]},
        {"stop_tokens": [3]},
        {"stop_tokens": "a"},
        {"metadata": "a"},
    ],
)
def test_wrong_value_is_refused(change):
    with pytest.raises(InputError):
        TOK.replace(**change)


def test_extra_role_and_stop_token_go_with_their_token():
    smaller = TOK.replace(added_tokens=iter(TOK.added_tokens[:1]))
    assert (smaller.extra_roles, smaller.stop_tokens) == ({"cls_token": "[CLS]"}, ("<end>",))


@pytest.mark.parametrize(
    "copy", [lambda tok: pickle.loads(pickle.dumps(tok)), lambda tok: Tokenizer.from_spec(tok.to_spec())]
)
def test_copy_has_all_of_it(copy):
    tok = TOK.replace(split_special_tokens=True)
    assert (copy(tok), copy(tok).metadata) == (tok, {"source": {"side": "left"}})


def test_metadata_does_not_count_in_a_comparison():
    assert TOK.replace(metadata=None) == TOK


def test_tokenizers_own_split_special_tokens_applies_unless_the_call_says_otherwise():
    usual = tokfw.load("demo")
    tok, text = usual.replace(split_special_tokens=True), "<|im_end|>"
    as_text = usual.encode(text, split_special_tokens=True).ids
    assert tok.encode(text).ids == tok.encode_batch([text])[0].ids == as_text
    assert tok.encode(text, split_special_tokens=False).ids == [2]
