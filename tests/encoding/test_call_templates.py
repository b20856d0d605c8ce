"""A template for one call, any number of sequences, and templates whose ids are stale."""

import pickle

import pytest
import toys
from reference import fields

from tokfw import InputError, Padding, Slot, Special, TokfwWarning, Truncation
from tokfw_plugins.post_bert import BertProcessing
from tokfw_plugins.wordpiece import WordPiece

BERT = toys.bert()
CLS, SEP = Special(2, "[CLS]"), Special(3, "[SEP]")
THREE = [CLS, Slot(0), SEP, Slot(2, 2), SEP, Slot(1, 1)]


def letters(encoding):
    return "".join(token if len(token) == 1 else "|" for token in encoding.tokens)


def test_three_sequences_have_every_field():
    encoding = BERT.encode_sequences(["a", "b c", "cats"], template=THREE)
    assert fields(encoding) == {
        "ids": [2, 4, 3, 57, 48, 3, 5, 6],
        "tokens": ["[CLS]", "a", "[SEP]", "cat", "##s", "[SEP]", "b", "c"],
        "offsets": [(0, 0), (0, 1), (0, 0), (0, 3), (3, 4), (0, 0), (0, 1), (2, 3)],
        "type_ids": [0, 0, 0, 2, 2, 0, 1, 1],
        "attention_mask": [1] * 8,
        "special_tokens_mask": [1, 0, 1, 0, 0, 1, 0, 0],
        "word_ids": [None, 0, None, 0, 0, None, 0, 1],
        "sequence_ids": [None, 0, None, 2, 2, None, 1, 1],
        "n_sequences": 3,
    }
    assert (encoding.char_to_token(3, 2), encoding.word_to_tokens(1, 1)) == (4, (7, 8))
    assert pickle.loads(pickle.dumps(encoding)) == encoding


def test_every_call_takes_a_template():
    template = {"template": [Slot(0), SEP]}
    assert BERT.encode("a", **template).ids == BERT.encode_fast("a", **template).ids == [4, 3]
    assert (
        BERT.encode_pretokenized(["a"], **template).ids
        == BERT.encode_batch(["a"], **template)[0].ids
        == [4, 3]
    )
    assert BERT.encode_batch_flat(["a"], **template)[0].tolist() == [4, 3]
    assert BERT.encode_arrays(["a"], **template)["input_ids"].tolist() == [[4, 3]]
    assert BERT.count("a", **template) == 2
    assert BERT.encode("a", add_special_tokens=False, **template).ids == [4]
    assert BERT.encode("a").ids == [2, 4, 3]


def test_without_a_template_one_or_two_sequences_are_as_in_encode():
    assert BERT.encode_sequences(iter(["a"])) == BERT.encode("a")
    assert BERT.encode_sequences((["a"], ["b"]), is_pretokenized=True).ids == [2, 4, 3, 5, 3]


def test_an_item_of_a_batch_has_as_many_sequences_as_the_template():
    arrays = BERT.encode_arrays([("a", "b", "c"), ["a a", "", "c"]], template=THREE, padding=Padding(7))
    assert arrays["input_ids"].tolist() == [[2, 4, 3, 6, 3, 5, 0], [2, 4, 4, 3, 6, 3, 0]]


def test_a_template_marks_its_sequences_where_the_tokenizer_has_no_post_processor():
    encoding = BERT.replace(post_processor=None).encode("a", template=[CLS, Slot(0)])
    assert encoding.sequence_ids == [None, 0]


def test_the_post_processor_still_trims_offsets():
    assert toys.roberta().encode("a b", template=[Slot(0)]).offsets == [(0, 1), (2, 3)]


@pytest.mark.parametrize(
    ("truncation", "wanted"),
    [
        (Truncation(9), "|abc|x|mn"),
        (Truncation(7), "|ab|x|m"),
        (Truncation(6, direction="left"), "|e|x|o"),
        (Truncation(9, strategy="only_first"), "|ab|x|mno"),
        (Truncation(10, strategy="only_second"), "|abcde|x|m"),
    ],
)
def test_truncation_takes_from_the_longest_of_three_or_from_the_one_it_names(truncation, wanted):
    assert (
        letters(BERT.encode_sequences(["a b c d e", "m n o", "x"], template=THREE, truncation=truncation))
        == wanted
    )


def test_each_combination_of_windows_overflows_once():
    first = BERT.encode_sequences(["a b", "m n", "x y"], template=THREE, truncation=Truncation(6))
    windows = [letters(window) for window in (first, *first.overflowing)]
    assert sorted(windows) == [f"|{a}|{c}|{b}" for a in "ab" for c in "xy" for b in "mn"]


CALLS = {
    "takes one sequence or two, not 3": lambda: BERT.encode_sequences(["a", "b", "c"]),
    "takes one sequence or two, not 0": lambda: BERT.encode_sequences([]),
    "the sequences must be a list": lambda: BERT.encode_sequences("ab"),
    "sequence 2 must be a str": lambda: BERT.encode_sequences(["a", "b", None], template=THREE),
    "slots for 3 sequences, and the input has 2": lambda: BERT.encode("a", "b", template=THREE),
    "slots for 1 sequence, and the input has 2": lambda: BERT.encode("a", "b", template=[Slot(0)]),
    "item 1 of the batch: the template has slots": lambda: BERT.encode_batch(
        [("a", "b", "c"), "a"], template=THREE
    ),
    r"no Slot\(0\)": lambda: BERT.encode("a", template=[CLS]),
    r"no Slot\(1\)": lambda: BERT.encode("a", "b", template=[Slot(0), Slot(2)]),
    "template must be a list": lambda: BERT.encode("a", template="[CLS] $A"),
    r"template holds '\[CLS\]'": lambda: BERT.encode("a", template=["[CLS]", Slot(0)]),
    "its id in the vocabulary is 2": lambda: BERT.encode("a", template=[Special(9, "[CLS]"), Slot(0)]),
    "that is the id of 'a'": lambda: BERT.encode("a", template=[Special(4, "<s>"), Slot(0)]),
    "the vocabulary has neither": lambda: BERT.encode("a", template=[Special(99, "<s>"), Slot(0)]),
    "windows cannot be listed": lambda: (
        BERT.encode_sequences(
            ["a b"] * 70, template=[*map(Slot, range(70))], truncation=Truncation(70)
        ).overflowing
    ),
    "adds no special tokens": lambda: BERT.encode_after(4, "a", template=[Slot(0), SEP]),
}


@pytest.mark.parametrize("message", CALLS)
def test_the_error_names_the_fault(message):
    with pytest.raises(InputError, match=message):
        CALLS[message]()


def test_a_post_processor_with_a_stale_id_is_named_and_used_as_in_tokenizers():
    with pytest.warns(TokfwWarning, match=r"gives '\[SEP\]' the id 9, but its id in the vocabulary is 3"):
        stale = BERT.replace(post_processor=BertProcessing(("[SEP]", 9), ("[CLS]", 2)))
    assert stale.encode("a").ids == [2, 4, 9]


def test_a_token_of_the_template_that_leaves_the_vocabulary_is_named():
    with pytest.warns(TokfwWarning, match=r"gives '\[CLS\]' the id 2, but that is the id of 'b'"):
        BERT.replace(model=WordPiece(toys.numbered("[UNK]", "a", "b")), added_tokens=[])


@pytest.mark.filterwarnings("error")
def test_an_untrained_model_may_have_any_ids_in_its_template():
    untrained = BERT.replace(model=WordPiece(), added_tokens=[])
    assert untrained.post_processor == BERT.post_processor
