import itertools
import json
import tracemalloc

import numpy
import pytest
import toys
from reference import Twins

from tokfw import InputError, Padding, Truncation
from tokfw_plugins.post_template import TemplateProcessing

BERT = toys.bert()


def windows(encoding):
    """The letters of each window, with | for a token of the template and _ for padding."""
    signs = {0: "_", 2: "|", 3: "|"}
    every = [encoding, *encoding.overflowing]
    return ["".join(signs.get(id_) or BERT.id_to_token(id_) for id_ in window.ids) for window in every]


@pytest.mark.parametrize(
    ("truncation", "wanted"),
    [
        (Truncation(7), ["|abcde|"]),
        (Truncation(4), ["|ab|", "|cd|", "|e|"]),
        (Truncation(4, direction="left"), ["|de|", "|bc|", "|a|"]),
        (Truncation(5, stride=2), ["|abc|", "|bcd|", "|cde|"]),
        (Truncation(2), ["||", "|abcde|"]),
    ],
)
def test_what_is_cut_off_comes_in_windows(truncation, wanted):
    assert windows(BERT.encode("a b c d e", truncation=truncation)) == wanted


@pytest.mark.parametrize(
    ("strategy", "wanted"),
    [
        ("longest_first", ["|abc|xy|", "|d|xy|", "|d|z|", "|abc|z|"]),
        ("only_first", ["|ab|xyz|", "|cd|xyz|"]),
        ("only_second", ["|abcd|x|", "|abcd|y|", "|abcd|z|"]),
    ],
)
def test_the_strategy_says_which_text_of_a_pair_is_cut(strategy, wanted):
    assert windows(BERT.encode("a b c d", "x y z", truncation=Truncation(8, strategy=strategy))) == wanted


@pytest.mark.parametrize("template", [None, "$A [SEP] $B:1", "$B [SEP] $A:1"])
@pytest.mark.parametrize("strategy", ["longest_first", "only_first", "only_second"])
def test_all_small_lengths_are_cut_or_refused_as_in_tokenizers(template, strategy):
    processor = template and TemplateProcessing("$A", template, [("[SEP]", 3)])
    twins = Twins.of(json.loads(BERT.replace(post_processor=processor).to_str()))
    for a, b, most, stride in itertools.product(range(5), range(5), range(1, 7), range(2)):
        if stride < most:
            twins.check_encode(
                "a b c d"[: 2 * a], "w x y z"[: 2 * b], truncation=Truncation(most, stride, strategy)
            )


def test_overflow_windows_have_the_templates_type_ids():
    tokenizer = BERT.replace(post_processor=TemplateProcessing("$A", "$A:2 $B:3"))
    encoding = tokenizer.encode("a b", "c d", truncation=Truncation(2))
    assert [window.type_ids for window in encoding.overflowing] == [[2, 3]] * 3


def test_millions_of_windows_cost_nothing_until_they_are_read():
    tracemalloc.start()
    try:
        overflowing = BERT.encode("a " * 2000, "b " * 2000, truncation=Truncation(5)).overflowing
        assert len(overflowing) == 2000 * 2000 - 1
        assert overflowing[-1].offsets == [(0, 0), (0, 1), (0, 0), (3998, 3999), (0, 0)]
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("count", [3, 1500])
def test_overflowing_is_a_list_or_if_long_reads_like_one(count):
    overflowing = BERT.encode("a " * (count - 2) + "b c d", truncation=Truncation(3)).overflowing
    assert isinstance(overflowing, list) == (count == 3)
    assert overflowing == list(overflowing) == overflowing[:] == [] + overflowing  # noqa: RUF005
    assert [window.ids[1] for window in reversed(overflowing)][:3] == [7, 6, 5]
    assert BERT.encode("a").overflowing == overflowing[0].overflowing == []
    with pytest.raises(IndexError):
        overflowing[count]


@pytest.mark.parametrize(
    ("padding", "wanted"),
    [
        (Padding(), ["|a|__", "|abc|"]),
        (Padding(direction="left"), ["__|a|", "|abc|"]),
        (Padding(4), ["|a|_", "|abc|"]),
        (Padding(pad_to_multiple_of=3), ["|a|___", "|abc|_"]),
        (Padding(5, pad_to_multiple_of=4), ["|a|_____", "|abc|___"]),
    ],
)
def test_padding_is_shared_across_a_batch(padding, wanted):
    assert [windows(encoding)[0] for encoding in BERT.encode_batch(["a", "a b c"], padding=padding)] == wanted


def test_padding_shows_in_every_field():
    encoding = BERT.encode("a", padding=Padding(4, direction="left", pad_token="z", pad_type_id=7))
    assert (encoding.ids, encoding.tokens[0], encoding.type_ids) == ([29, 2, 4, 3], "z", [7, 0, 0, 0])
    assert (encoding.attention_mask, encoding.special_tokens_mask) == ([0, 1, 1, 1], [1, 1, 0, 1])
    assert (encoding.sequence_ids, encoding.char_to_token(0)) == ([None, None, 0, None], 2)


def test_overflow_windows_are_padded_too():
    assert windows(BERT.encode("a b c", truncation=Truncation(4), padding=Padding())) == ["|ab|", "|c|_"]


def test_padding_takes_the_tokenizers_own_pad_token():
    assert toys.roberta().replace(pad_token="</s>").encode("", padding=Padding(3)).ids == [259, 260, 260]


def test_a_missing_pad_token_is_an_error_only_when_padding_is_needed():
    roberta = toys.roberta()
    assert roberta.encode_arrays(["a", "b"])["input_ids"].shape == (2, 3)
    with pytest.raises(InputError, match="no pad token"):
        roberta.encode_arrays(["a", "a b"])


def test_stored_options_apply_to_encode_but_not_to_counting():
    tokenizer = BERT.replace(truncation=Truncation(4), padding=Padding(6))
    assert windows(tokenizer.encode("a b c"))[0] == "|ab|__"
    assert windows(tokenizer.encode("a b c", truncation=None, padding=None)) == ["|abc|"]
    assert tokenizer.encode_arrays(["a"])["input_ids"].shape == (1, 6)
    assert tokenizer.count("a b c") == len(tokenizer.encode_batch_flat(["a b c"])[0]) == 5
    assert tokenizer.count("a b c", truncation=Truncation(3)) == 3


def test_lengths_may_be_numpy_integers():
    assert Truncation(numpy.int64(4), numpy.int8(1)) == Truncation(4, 1)
    assert Padding(numpy.int64(4), pad_id=numpy.uint32(1)) == Padding(4, pad_id=1)
