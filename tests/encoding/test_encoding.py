"""The encode calls, and the fields of what they give."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import samples
import toys
from pipelines import CHARSMAP
from reference import fields

from tokfw import AddedToken, Padding, Tokenizer, Truncation
from tokfw_plugins import normalizers, post_bytelevel, pre_tokenizers
from tokfw_plugins.post_template import TemplateProcessing
from tokfw_plugins.unigram import Unigram

BERT, ROBERTA, LLAMA = toys.bert(), toys.roberta(), toys.llama()
BARE = {"add_special_tokens": False}


def test_a_pair_has_every_field():
    assert fields(BERT.encode("Cats, a", "é")) == {
        "ids": [2, 57, 48, 56, 4, 3, 8, 3],
        "tokens": ["[CLS]", "cat", "##s", ",", "a", "[SEP]", "e", "[SEP]"],
        "offsets": [(0, 0), (0, 3), (3, 4), (4, 5), (6, 7), (0, 0), (0, 1), (0, 0)],
        "type_ids": [0, 0, 0, 0, 0, 0, 1, 1],
        "attention_mask": [1] * 8,
        "special_tokens_mask": [1, 0, 0, 0, 0, 1, 0, 1],
        "word_ids": [None, 0, 0, 1, 2, None, 0, None],
        "sequence_ids": [None, 0, 0, 0, 0, None, 1, None],
        "n_sequences": 2,
    }


def test_an_empty_text_gives_the_template_alone():
    assert BERT.encode("").ids == [2, 3]
    assert BERT.encode("", "").ids == [2, 3, 3]
    assert BERT.encode("", **BARE).offsets == []


def test_a_field_is_built_once():
    encoding = BERT.encode("a b c", truncation=Truncation(3))
    for name in [*fields(encoding), "overflowing"]:
        assert getattr(encoding, name) is getattr(encoding, name)


def test_changing_the_ids_spoils_no_other_field_and_no_later_call():
    encoding = BERT.encode("a b")
    encoding.ids[:] = [0] * 9
    assert encoding.tokens == ["[CLS]", "a", "b", "[SEP]"]
    assert BERT.encode("a b").ids == [2, 4, 5, 3]


def test_changing_the_list_of_words_afterwards_changes_nothing():
    words = ["a", "b"]
    encodings = [BERT.encode(words, is_pretokenized=True), BERT.encode_pretokenized(words)]
    words.clear()
    assert [encoding.word_ids for encoding in encodings] == [[None, 0, 1, None]] * 2


def test_encodings_compare_copy_and_pickle_without_their_tokenizer():
    encoding = ROBERTA.encode("a b a b", "ab", truncation=Truncation(7), padding=Padding(9, pad_id=0))
    data = pickle.dumps(encoding)
    assert pickle.loads(data) == encoding == copy.deepcopy(encoding) != ROBERTA.encode("a b a b", "ab")
    assert pickle.loads(data).char_to_token(0, 1) == encoding.char_to_token(0, 1)
    assert b"BPE" not in data


def test_lookups_lead_between_characters_tokens_and_words():
    encoding = BERT.encode("a cats", "b")
    assert [encoding.char_to_token(i) for i in range(7)] == [1, None, 2, 2, 2, 3, None]
    assert (encoding.char_to_token(0, 1), encoding.char_to_word(5)) == (5, 1)
    assert (encoding.word_to_tokens(1), encoding.word_to_chars(1)) == ((2, 4), (2, 6))
    assert (encoding.token_to_chars(3), encoding.token_to_word(3)) == ((5, 6), 1)
    assert [encoding.token_to_sequence(i) for i in (0, 1, 5, 7)] == [None, 0, 1, None]
    assert encoding.token_to_chars(0) is encoding.word_to_tokens(2) is encoding.token_to_word(99) is None


def test_byte_offsets_count_in_utf8():
    encoding = BERT.encode_with_byte_offsets("é 猫 a", "ü b", **BARE)
    assert encoding.offsets == [(0, 2), (3, 6), (7, 8), (0, 2), (3, 4)]
    split = BERT.encode_with_byte_offsets(["é,", "ü"], is_pretokenized=True, **BARE)
    assert split.offsets == [(0, 2), (2, 3), (0, 2)]


def test_what_is_inserted_in_front_stands_at_the_start_of_its_segment():
    tokenizer = Tokenizer(
        Unigram([("_", -1.0), ("a", -1.0)]),
        normalizer=[normalizers.Nmt(), normalizers.Replace({"Regex": r"\A"}, "_")],
        added_tokens=toys.special("<s>"),
    )
    assert tokenizer.encode("\x01a<s>\x01a").offsets == [(0, 0), (1, 2), (2, 5), (5, 5), (6, 7)]


def test_a_mark_for_the_first_word_survives_what_precompiled_drops():
    tokenizer = LLAMA.replace(
        normalizer=normalizers.Precompiled(CHARSMAP), pre_tokenizer=pre_tokenizers.Metaspace("▁", "first")
    )
    encoding = tokenizer.encode("\x01a<s>\x01a")
    assert (encoding.ids, encoding.offsets) == ([260, 256, 258], [(1, 2), (2, 5), (6, 7)])


def test_a_template_may_repeat_the_text():
    tokenizer = BERT.replace(
        post_processor=TemplateProcessing("$A [SEP] $A:1", special_tokens=[("[SEP]", 3)])
    )
    assert tokenizer.encode("a b").ids == [4, 5, 3, 4, 5]
    assert tokenizer.count("a b") == 5
    assert tokenizer.encode_batch_flat(["a"])[0].tolist() == [4, 3, 4]


# Words


def test_split_words_are_split_again_and_their_offsets_restart():
    encoding = BERT.encode(["a,b", "", "cats"], is_pretokenized=True, **BARE)
    assert encoding.tokens == ["a", ",", "b", "cat", "##s"]
    assert encoding.offsets == [(0, 1), (1, 2), (2, 3), (0, 3), (3, 4)]
    assert encoding.word_ids == [0, 0, 0, 2, 2]


def test_whole_words_are_never_split_further():
    encoding = BERT.encode_pretokenized(["a,b", "", "CATS"], **BARE)
    assert (encoding.ids, encoding.tokens) == ([1, 57, 48], ["[UNK]", "cat", "##s"])
    assert encoding.offsets == [(0, 3), (5, 8), (8, 9)]
    assert encoding.word_ids == [0, 2, 2]


def test_offsets_of_whole_words_count_in_the_normalized_words():
    tokenizer = BERT.replace(normalizer=normalizers.NFKC())
    assert tokenizer.encode_pretokenized(["ﬁ", "a"], **BARE).offsets == [(0, 1), (1, 2), (3, 4)]


@pytest.mark.parametrize(
    "tokenizer",
    [
        LLAMA,
        LLAMA.replace(normalizer=None, pre_tokenizer=pre_tokenizers.Metaspace("▁", "first")),
        toys.roberta(True),
    ],
    ids=["Prepend", "Metaspace", "ByteLevel"],
)
def test_a_whole_word_gets_its_mark_which_takes_no_room(tokenizer):
    encoding = tokenizer.encode_pretokenized(["a", "b", "c"], **BARE)
    assert encoding.ids == tokenizer.encode("a b c", **BARE).ids
    assert encoding.offsets == [(0, 1), (2, 3), (4, 4), (4, 5)]


def test_the_space_between_whole_words_is_not_encoded():
    encoding = ROBERTA.encode_pretokenized(["ab", "é"], **BARE)
    assert (encoding.ids, encoding.offsets) == ([258, 0xC3, 0xA9], [(0, 2), (3, 4), (3, 4)])
    in_bytes = ROBERTA.encode_pretokenized_with_byte_offsets(["é", "a"], ["b"], **BARE)
    assert in_bytes.offsets == [(0, 2), (0, 2), (3, 4), (0, 1)]


def test_added_tokens_match_inside_whole_words():
    tokenizer = BERT.with_added_tokens([AddedToken("Dog")])
    encoding = tokenizer.encode_pretokenized(["a[SEP]", "DOGs"], **BARE)
    assert (encoding.ids, encoding.word_ids) == ([4, 3, 58, 22], [0, 0, 1, 1])
    assert encoding.offsets == [(0, 1), (1, 6), (7, 10), (10, 11)]
    assert tokenizer.encode_pretokenized(["[SEP]"], split_special_tokens=True, **BARE).ids == [1]


def test_a_pair_of_whole_words_is_framed_and_truncated():
    encoding = BERT.encode_pretokenized_pair(["a"], ["b", "c", "d"], truncation=Truncation(6))
    assert (encoding.ids, encoding.word_ids) == ([2, 4, 3, 5, 6, 3], [None, 0, None, 0, 1, None])
    assert encoding.overflowing[0].offsets[3] == (4, 5)


@pytest.mark.parametrize("tokenizer", [ROBERTA, LLAMA], ids=["bytes", "characters"])
def test_whole_words_lose_no_text(tokenizer):
    for word in samples.fuzzed(100):
        ids = tokenizer.encode_pretokenized([word]).ids
        assert tokenizer.decode(ids).replace("▁", " ") == word.replace("▁", " ")


# Batches


def test_a_batch_holds_texts_and_pairs():
    singly = [BERT.encode("a"), BERT.encode_pair("b", "c"), BERT.encode("d", "")]
    assert BERT.encode_batch(["a", ("b", "c"), ["d", ""]]) == singly
    assert BERT.encode_pair_batch([("b", "c"), ["d", ""]]) == singly[1:]


def test_in_a_batch_of_words_an_item_of_two_strings_is_one_sequence():
    one, two = BERT.encode_batch([("a", "b"), (["a"], ["b"])], is_pretokenized=True)
    assert (one.ids, two.ids) == ([2, 4, 5, 3], [2, 4, 3, 5, 3])


@pytest.mark.parametrize("kind", [tuple, iter, numpy.array, lambda texts: numpy.array(texts, object)])
def test_a_batch_is_any_iterable(kind):
    assert [encoding.ids for encoding in BERT.encode_batch(kind(["a", "b"]))] == [[2, 4, 3], [2, 5, 3]]
    assert BERT.encode_batch_flat(kind(["a", "b"]), **BARE)[0].tolist() == [4, 5]


def test_a_subclass_of_str_is_text():
    text = numpy.str_("a b")
    assert BERT.encode(text).ids == BERT.encode_batch([text])[0].ids == [2, 4, 5, 3]
    assert BERT.encode_batch_flat([text])[0].tolist() == [2, 4, 5, 3]


def test_an_empty_batch_gives_empty_results():
    assert BERT.encode_batch([], padding=Padding()) == BERT.decode_batch([]) == []
    assert [buffer.tolist() for buffer in BERT.encode_batch_flat([])] == [[], [0]]
    assert BERT.encode_arrays([])["input_ids"].shape == (0, 0)


def test_a_fast_batch_lacks_only_offsets():
    (fast,), (full,) = BERT.encode_batch_fast([("cats", "b")]), BERT.encode_batch([("cats", "b")])
    assert fields(fast) == fields(full) | {"offsets": [(0, 0)] * 6}


def test_a_flat_batch_is_two_typed_buffers():
    ids, bounds = map(numpy.asarray, BERT.encode_batch_flat(["a b", "", "c"]))
    assert (ids.dtype, ids.tolist()) == (numpy.uint32, [2, 4, 5, 3, 2, 3, 2, 6, 3])
    assert (bounds.dtype, bounds.tolist()) == (numpy.int64, [0, 4, 6, 9])


def test_a_flat_batch_takes_lists_of_words():
    assert BERT.encode_batch_flat([["a", "b"]], is_pretokenized=True)[0].tolist() == [2, 4, 5, 3]


def test_arrays_are_padded_int64():
    arrays = BERT.encode_arrays(["a", ("b", "c")])
    assert {array.dtype for array in arrays.values()} == {numpy.dtype("int64")}
    assert {name: array.tolist() for name, array in arrays.items()} == {
        "input_ids": [[2, 4, 3, 0, 0], [2, 5, 3, 6, 3]],
        "attention_mask": [[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]],
        "token_type_ids": [[0, 0, 0, 0, 0], [0, 0, 0, 1, 1]],
    }


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_change_no_result(threads):
    texts = samples.fuzzed(300)
    wanted = [ROBERTA.encode(text).ids for text in texts]
    assert [encoding.ids for encoding in ROBERTA.encode_batch(texts, threads=threads)] == wanted
    assert ROBERTA.encode_batch_flat(texts, threads=threads)[0].tolist() == [i for ids in wanted for i in ids]


def test_threads_can_share_a_new_tokenizer():
    texts, shared = samples.fuzzed(300), toys.roberta()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda text: fields(shared.encode(text)), texts))
    assert results == [fields(ROBERTA.encode(text)) for text in texts]


def test_each_trimming_post_processor_decides_anew_which_token_is_first():
    trimming = [post_bytelevel.ByteLevel(add_prefix_space=False), post_bytelevel.ByteLevel()]
    tokenizer = Tokenizer(Unigram([("a", -1.0), (" aa", -1.0)], 0), post_processor=trimming)
    assert tokenizer.encode([" aa", " aa"], is_pretokenized=True).offsets == [(1, 3), (2, 3)]
