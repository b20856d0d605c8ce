import array

import numpy
import pytest
import real
import samples
import toys

from tokfw import InputError

BERT, ROBERTA, LLAMA = toys.bert(), toys.roberta(), toys.llama()


def test_special_tokens_are_skipped_unless_asked_for():
    assert BERT.decode([2, 57, 48, 56, 4, 3]) == "cats, a"
    assert BERT.decode([2, 57, 3], skip_special_tokens=False) == "[CLS] cat [SEP]"
    assert BERT.decode([]) == BERT.decode([2]) == ""


def test_without_a_decoder_tokens_are_joined_by_spaces():
    assert BERT.replace(decoder=None).decode([57, 48]) == "cat ##s"


@pytest.mark.parametrize("tokenizer", [ROBERTA, LLAMA], ids=["bytes", "characters"])
def test_text_comes_back(tokenizer):
    texts = [text.replace("▁", "") for text in [*samples.ADVERSARIAL, *samples.fuzzed(100)]]
    id_lists = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
    assert tokenizer.decode_batch(id_lists) == texts
    assert [tokenizer.decode_bytes(ids) for ids in id_lists] == [text.encode() for text in texts]


def test_an_unfinished_character_is_replaced_in_text_and_kept_in_bytes():
    ids = [0xC3, 0xA9, 0xF0, 0x9F, 0x61]
    assert (ROBERTA.decode(ids), LLAMA.decode(ids)) == ("é\ufffda", "é\ufffd\ufffda")
    assert ROBERTA.decode_bytes(ids) == LLAMA.decode_bytes(ids) == bytes(ids)


def test_an_added_token_with_accents_decodes_to_itself_at_byte_level():
    tokenizer = ROBERTA.with_added_tokens(["<é>", "猫 é"])
    assert tokenizer.decode(tokenizer.encode("a<é>猫 é").ids) == "a<é>猫 é"


def test_strip_segment_space_takes_the_mark_off_after_each_kept_special_token():
    ids, stripping = LLAMA.encode("a<s>b").ids, LLAMA.replace(strip_segment_space=True)
    assert LLAMA.decode(ids, False) == stripping.decode(ids, False, strip_segment_space=False) == "a<s> b"
    assert stripping.decode(ids, False) == LLAMA.decode(ids, False, strip_segment_space=True) == "a<s>b"
    assert stripping.decode_batch([ids], False) == ["a<s>b"]
    assert stripping.decode_bytes(ids, False) == b"a<s>b"
    assert stripping.decode(ids) == "a b"


def test_llm_jp_gives_back_text_with_special_tokens():
    tokenizer = real.ours("llm-jp-v2.2")
    text = f"自然{tokenizer.added_tokens[1].content}言語 a"
    assert tokenizer.decode(tokenizer.encode(text, add_special_tokens=False).ids, False) == text


@pytest.mark.parametrize(
    "ids",
    [
        (4, 5),
        range(4, 6),
        [numpy.int64(4), numpy.uint8(5)],
        numpy.array([4, 5], "int32"),
        numpy.array([4, 5], ">u2"),
        numpy.array([4, 0, 5])[::2],
        array.array("I", [4, 5]),
    ],
    ids=repr,
)
def test_ids_are_any_whole_numbers(ids):
    assert BERT.decode(ids) == BERT.decode(iter(ids)) == "a b"


def test_a_batch_may_be_a_matrix():
    assert BERT.decode_batch(BERT.encode_arrays(["a", "b c"])["input_ids"]) == ["a", "b c"]


@pytest.mark.parametrize("id_", [58, -1, -100, 2**32 + 4, 2**70])
def test_an_id_outside_the_vocabulary_is_named_or_skipped_on_request(id_):
    for decode in (BERT.decode, BERT.decode_bytes):
        with pytest.raises(InputError, match=f"id {id_} at position 1"):
            decode([4, id_])
    assert BERT.decode([4, id_, 5], skip_unknown_ids=True) == "a b"
    assert BERT.id_to_token(id_) is None
