"""encode_after, for each source of a word mark."""

import functools

import pytest
import real

import tokfw
from tokfw import AddedToken, InputError, Padding, Truncation
from tokfw_plugins import pre_tokenizers
from tokfw_plugins.spm_gguf import from_vocab

TEXTS = ["hello", " hello world", "  two", "\nline", "猫", "1 2", ""]


def with_metaspace(scheme):
    return real.ours("mistral-v1").replace(
        normalizer=None, pre_tokenizer=pre_tokenizers.Metaspace("▁", scheme, split=False)
    )


SOURCES = {
    "Prepend": lambda: real.ours("mistral-v1"),
    "Replace": lambda: real.ours("llm-jp-v2.2"),
    "Metaspace always": lambda: with_metaspace("always"),
    "Metaspace first": lambda: with_metaspace("first"),
    "GGUF": lambda: tokfw.load(real.data_file("gguf/ggml-vocab-llama-spm.gguf")),
    "SentencePiece": lambda: tokfw.load(real.data_file("vocab/llama2/tokenizer.model")),
    "ByteLevel": lambda: tokfw.load("demo").replace(
        pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=True)
    ),
}


@functools.cache
def source(name):
    tok = SOURCES[name]().with_added_tokens([AddedToken("<end>", special=True)])
    return tok, tok.token_to_id("<end>")


def ids(tok, text):
    return tok.encode(text, add_special_tokens=False).ids


@pytest.mark.parametrize("name", SOURCES)
def test_after_an_ordinary_token_the_text_gets_no_mark(name):
    tok, _ = source(name)
    start = ids(tok, "Say:")
    for text in TEXTS:
        assert tok.decode(start + tok.encode_after(start[-1], text).ids) == tok.decode(start) + text
    assert tok.encode_after(start[-1], "hello").ids != ids(tok, "hello")


@pytest.mark.parametrize("name", SOURCES)
def test_after_an_added_token_the_ids_are_those_in_the_whole_text(name):
    tok, end = source(name)
    for text in TEXTS:
        assert [*ids(tok, "Say"), end, *tok.encode_after(end, text).ids] == ids(tok, f"Say<end>{text}")


@pytest.mark.parametrize("name", SOURCES)
def test_a_chat_fed_turn_by_turn_has_the_tokens_of_the_whole(name):
    tok, _ = source(name)
    turns = ["user:\nhello<end>", "\nbot:\n", "Yes", " indeed<end>user:", "\n猫<end>", "<end>bye"]
    fed = ids(tok, turns[0])
    for turn in turns[1:]:
        fed += tok.encode_after(fed[-1], turn).ids
    assert fed == ids(tok, "".join(turns))


def test_the_ids_after_an_added_token_are_those_of_tokenizers():
    tok, theirs = real.ours("mistral-v1"), real.theirs("mistral-v1")
    assert [2, *tok.encode_after(2, "b c").ids] == theirs.encode("</s>b c", add_special_tokens=False).ids
    assert tok.encode_after(264, "b").ids == [28726]


def test_a_word_after_the_first_keeps_its_mark_where_spaces_are_dropped():
    tok = real.ours("t5")
    previous = tok.token_to_id("▁the")
    assert tok.encode_after(previous, "s cat").tokens == ["s", "▁cat"]
    assert tok.encode_after(previous, " cat").tokens == ["▁cat"]


def test_a_vocabulary_with_a_space_prefix_gets_none_after_an_ordinary_token():
    tok = from_vocab(["<unk>", "<s>", "▁", "a", "▁a"], [0, 0, -1, -2, -3], [2, 3, 1, 1, 1])
    assert [tok.encode_after(previous, "a a").ids for previous in (1, 3)] == [[4, 4], [3, 4]]


def test_tokens_never_merge_across_the_cut():
    tok = real.ours("gpt2")
    assert ids(tok, "hello") == [31373]
    assert tok.encode_after(tok.token_to_id("hel"), "lo").tokens == ["lo"]


def test_no_template_truncation_or_padding_applies_and_offsets_are_in_the_new_text():
    tok = real.ours("mistral-v1").replace(truncation=Truncation(2), padding=Padding(8, pad_id=0))
    assert tok.encode_after(264, " a b c").offsets == [(0, 2), (2, 4), (4, 6)]


def test_special_tokens_in_the_text_can_stay_text():
    tok = tokfw.load("demo")
    assert tok.encode_after(100, "<|im_end|>").ids == [tok.eos_token_id]
    assert tok.eos_token_id not in tok.encode_after(100, "<|im_end|>", split_special_tokens=True).ids


@pytest.mark.parametrize(
    ("previous", "text", "message"),
    [
        (10**6, "a", "previous_id 1000000 is not in the vocabulary"),
        (-1, "a", "previous_id -1"),
        (None, "a", "previous_id must be a whole number"),
        (5, b"a", "must be a str"),
        (5, "a\ud800", "lone surrogate, U.D800, at position 1"),
    ],
)
def test_bad_input_is_named(previous, text, message):
    with pytest.raises(InputError, match=message):
        tokfw.load("demo").encode_after(previous, text)
