"""Bad input is an InputError that says where it is."""

import numpy
import pytest
import toys

from tokfw import AddedToken, InputError, Padding, Tokenizer, Truncation
from tokfw_plugins import decoders, normalizers, pre_tokenizers

BERT = toys.bert()
SINGLE = ["encode", "encode_fast", "encode_with_byte_offsets", "count"]
BATCH = ["encode_batch", "encode_batch_fast", "encode_batch_flat", "encode_arrays"]
NOT_TEXT = [
    (b"a", "must be a str, not bytes"),
    (None, "must be a str, not None"),
    (7, "must be a str, not int"),
]
NOT_TEXT += [("é\ud800", "has a lone surrogate, U.D800, at position 1")]
SHAPES = [{}, {"truncation": Truncation(9)}]


@pytest.mark.parametrize("options", SHAPES, ids=["plain", "truncated"])
@pytest.mark.parametrize(("text", "fault"), NOT_TEXT, ids=["bytes", "None", "int", "surrogate"])
def test_what_is_no_text_is_named_with_its_position(text, fault, options):
    for call in SINGLE:
        with pytest.raises(InputError, match=f"the text {fault}"):
            getattr(BERT, call)(text, **options)
    for call in BATCH:
        with pytest.raises(InputError, match=f"item 1 of the batch {fault}"):
            getattr(BERT, call)(["a", text], **options)
    with pytest.raises(InputError, match=f"second text of item 0 of the batch {fault}"):
        BERT.encode_pair_batch([("a", text)], **options)
    with pytest.raises(InputError, match=f"word 1 of the text {fault}"):
        BERT.encode_pretokenized(["a", text], **options)
    with pytest.raises(InputError, match=f"word 1 of item 0 of the batch {fault}"):
        BERT.encode_batch([["a", text]], is_pretokenized=True, **options)


@pytest.mark.parametrize(
    "call", [*BATCH, "encode_pair_batch", "encode_pretokenized", "decode", "decode_batch"]
)
@pytest.mark.parametrize("value", ["ab", b"ab", None, 7, {"a": "b"}, {"a"}], ids=repr)
def test_what_is_no_list_is_refused_where_a_list_belongs(call, value):
    with pytest.raises(InputError, match="must be a list"):
        getattr(BERT, call)(value)


CALLS = {
    "second text of a pair": lambda: BERT.encode_pair("a", None),
    "the text must be a str, not list": lambda: BERT.encode(["a", "b"]),
    "the text must be a list, not str": lambda: BERT.encode("a b", is_pretokenized=True),
    "item 0 of the batch must be a list": lambda: BERT.encode_batch_flat(["a b"], is_pretokenized=True),
    "item 0 of the batch must be a pair": lambda: BERT.encode_pair_batch(["ab"]),
    "item 0 of the batch must be a str": lambda: BERT.encode_batch([("a", "b", "c")]),
    "position 1 must be a whole number, not float": lambda: BERT.decode([4, 5.0]),
    "position 0 must be a whole number, not bool": lambda: BERT.decode([True]),
    "position 0 must be a whole number, not list": lambda: BERT.decode(numpy.ones((1, 2), int)),
    "position 0 must be a whole number": lambda: BERT.decode(numpy.ones(2)),
    "item 1 of the batch: the id 99 at position 0": lambda: BERT.decode_batch([[4], [99]]),
    "item 0 of the batch: the ids must be a list": lambda: BERT.decode_batch([4, 5]),
    "the token must be a str": lambda: BERT.token_to_id(4),
    "the id must be a whole number": lambda: BERT.id_to_token("a"),
    "threads must be 1 or more": lambda: BERT.encode_batch(["a"], threads=0),
    "add_special_tokens must be True or False": lambda: BERT.encode("a", add_special_tokens="no"),
    "truncation must be a tokfw.Truncation": lambda: BERT.encode("a", truncation=-1),
    "padding must be a tokfw.Padding": lambda: BERT.encode("a", padding=True),
    "max_length 1 is less than the template's 2": lambda: BERT.encode("a", truncation=Truncation(1)),
    "stride 2 must be less than the 2 tokens": lambda: BERT.encode("a b c", truncation=Truncation(4, 2)),
    "stride 1 must be less than the 0 tokens": lambda: BERT.encode("a", truncation=Truncation(2, 1)),
    "needs a pair": lambda: BERT.encode("a b", truncation=Truncation(3, strategy="only_second")),
    "item 1 of the batch: max_length 5 cannot be met": lambda: BERT.encode_batch(
        ["a", ("a b", "c")], truncation=Truncation(5, strategy="only_second")
    ),
    "item 1 of the batch has 4 tokens": lambda: BERT.encode_arrays(["a", "a b"], padding=None),
    "pad token 'nope' is not in": lambda: BERT.encode("a", padding=Padding(9, pad_token="nope")),
    "pad token 99 is not in": lambda: BERT.encode("a", padding=Padding(9, pad_id=99)),
    "max_length must be 0 or more": lambda: Truncation(-1),
    "max_length must be a whole number": lambda: Truncation(4.0),
    "stride 4 must be less than max_length": lambda: Truncation(4, 4),
    "strategy must be one of": lambda: Truncation(4, strategy="longest"),
    "direction must be one of": lambda: Padding(direction="up"),
    "length must be at most": lambda: Padding(10**12),
    "lstrip must be true or false": lambda: AddedToken("a", lstrip="yes"),
    "the hub id must be a str": lambda: Tokenizer.from_pretrained(None),
    "use tokfw.load": lambda: Tokenizer("gpt2"),
    "normalizer must be a normalizer": lambda: BERT.replace(normalizer=decoders.Fuse()),
    "not <class": lambda: BERT.replace(normalizer=normalizers.NFC),
    "has no eos. It has": lambda: BERT.replace(eos="[SEP]"),
    "eos_token 'nope' is not in the vocabulary": lambda: BERT.replace(eos_token="nope"),
    "chat_template must be a str": lambda: BERT.replace(chat_template=5),
    "normalizers runs only in a": lambda: normalizers.Sequence([normalizers.NFC()]).normalize("a"),
    "pre_tokenizers runs only in a": lambda: pre_tokenizers.Sequence([pre_tokenizers.Digits()]).split("a1"),
    "previous_id 99 is not in": lambda: BERT.encode_after(99, "a"),
    "adds no special tokens": lambda: BERT.encode_after(4, "a", add_special_tokens=True),
}


@pytest.mark.parametrize("message", CALLS)
def test_the_error_names_the_fault(message):
    with pytest.raises(InputError, match=message):
        CALLS[message]()


def test_an_unknown_option_is_named_with_those_that_exist():
    with pytest.raises(TypeError, match=r"'max_length'.*truncation"):
        BERT.encode_batch(["a"], max_length=4)
