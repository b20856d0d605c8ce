"""The compiled encoder gives what its definition gives, and reads no more of a text than it needs."""

import contextlib
import itertools
import json
import random
import tracemalloc

import attrs
import pytest
import toys
from pipelines import Composer
from reference import fields

import tokfw
from tokfw import InputError, Padding, Place, Slot, Special, Truncation
from tokfw._encoding.encoder import Encoder
from tokfw._encoding.sources import OffsetUnit
from tokfw._pipeline.pipeline import Pipeline
from tokfw._pipeline.steps import steps_of
from tokfw_plugins import pre_tokenizers
from tokfw_plugins.unigram import Unigram
from tokfw_plugins.wordlevel import WordLevel

compiled = pytest.mark.skipif(not tokfw.accelerated(), reason="the kernels are not in use")

BERT = toys.bert()
CLS, SEP = Special(2, "[CLS]"), Special(3, "[SEP]", 5)
TEMPLATES = [
    None,
    None,
    [Slot(0, 3), SEP, Slot(0)],
    [CLS, Slot(1, 1), SEP, Slot(0)],
    [Slot(2), SEP, Slot(0, 1), Slot(1, 2)],
]


def outcome(call, *arguments):
    try:
        result = call(*arguments)
    except InputError as error:
        return str(error)
    if isinstance(result, dict):
        return {name: matrix.tolist() for name, matrix in result.items()}
    if isinstance(result, tuple):
        return result
    return [
        [fields(w) for w in (e, *e.overflowing[:4])] for e in (result if type(result) is list else [result])
    ]


def random_options(rng):
    most = rng.choice([0, 2, 3, 4, 5, 6, 7, 8, 9, 12, 10**30])
    strategy = rng.choice(["longest_first", "longest_first", "only_first", "only_second"])
    truncation = Truncation(
        most, rng.choice([0, 0, 1, 2]) * (most > 2), strategy, rng.choice(["left", "right"])
    )
    padding = Padding(
        rng.choice([None, None, 7, 30]),
        rng.choice([None, 4]),
        rng.choice(["left", "right"]),
        9,
        pad_type_id=8,
    )
    return {
        "is_pretokenized": rng.random() < 0.3,
        "add_special_tokens": rng.random() < 0.8,
        "truncation": rng.choice([truncation, truncation, None]),
        "padding": rng.choice([padding, padding, None]),
        "template": rng.choice(TEMPLATES),
    }


@compiled
@pytest.mark.parametrize("seed", range(20))
def test_each_call_gives_what_the_definition_gives(seed):
    rng = random.Random(seed)

    def sequence():
        words = rng.choices(["a", "cats", "é,", "[SEP]", ""], k=rng.choice([0, 1, 1, 2, 3, 4, 6, 90, 110]))
        return words if options["is_pretokenized"] else " ".join(words)

    for _ in range(12):
        options = random_options(rng)
        try:
            encoder = rng.choice([BERT, BERT.replace(post_processor=None)])._encoder(
                OffsetUnit.CHARACTERS, **options
            )
        except InputError:  # the stride is too long for the template
            continue
        definition, counts = Encoder(encoder.reader, encoder.layout), list(encoder.layout.templates)
        assert type(encoder) is not Encoder
        items = [[sequence() for _ in range(rng.choice(counts))] for _ in range(rng.randint(1, 3))]
        batch = [item[0] if len(item) == 1 else tuple(item) for item in items]
        calls = {
            "encode": (*[*items[0], None][:2], None),
            "encode_sequences": (items[0], None),
            "encode_batch": (batch, 1, None),
            "encode_arrays": (batch, 1, None),
            "encode_flat": ([item[0] for item in items], 1, None),
        }
        for name, arguments in calls.items():
            ours, wanted = (outcome(getattr(one, name), *arguments) for one in (encoder, definition))
            assert ours == wanted, (name, options, arguments)


def test_no_option_of_one_call_reaches_the_next():
    words, template = ["a", "[SEP]"], [Slot(0), CLS]
    cases = [
        (words, {"is_pretokenized": True}, [2, 4, 3, 3]),
        ("a [SEP]", {"add_special_tokens": False}, [4, 3]),
        ("a [SEP]", {"split_special_tokens": True}, [2, 4, 1, 22, 34, 45, 1, 3]),
        ("a [SEP]", {"truncation": Truncation(3)}, [2, 4, 3]),
        ("a [SEP]", {"padding": Padding(5)}, [2, 4, 3, 3, 0]),
        ("a [SEP]", {"template": template}, [4, 3, 2]),
    ]
    for text, options, wanted in cases:
        assert BERT.encode(text, **options).ids == BERT.encode(text, **options).ids == wanted
        assert BERT.encode("a [SEP]").ids == [2, 4, 3, 3]
    assert BERT.encode_fast("a").offsets[1] == (0, 0) != BERT.encode("a").offsets[1]
    assert BERT.encode("a", template=template).ids == [4, 2]
    template.reverse()
    assert BERT.encode("a", template=template).ids == [2, 4]


def test_threads_fill_the_same_matrices():
    batch = [("cats " * (i % 90), "a, b " * (i % 70)) for i in range(700)]
    options = {"truncation": Truncation(200), "padding": Padding(direction="left")}
    arrays, encodings = (
        BERT.encode_arrays(batch, threads=3, **options),
        BERT.encode_batch(batch, threads=1, **options),
    )
    assert arrays["input_ids"].tolist() == [encoding.ids for encoding in encodings]
    assert arrays["attention_mask"].tolist() == [encoding.attention_mask for encoding in encodings]
    assert arrays["token_type_ids"].tolist() == [encoding.type_ids for encoding in encodings]


@compiled
@pytest.mark.parametrize("byte_fallback", [False, True])
@pytest.mark.parametrize("mark", ["▁", "a"])  # the second makes Metaspace cut a cached word again
def test_offsets_that_follow_from_cached_ids_are_those_of_the_model(byte_fallback, mark):
    pieces = ["<unk>", "▁", "a", "b", "ab", "▁a", "é", "<0xE7>", "<0x8C>", "<0xAB>"]
    tok = tokfw.Tokenizer(
        Unigram([(piece, -1.0) for piece in pieces], 0, byte_fallback),
        pre_tokenizer=[pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace(mark)],
    )
    twin = Pipeline(tok._vocabulary, [], steps_of(tok.pre_tokenizer), tok.model)
    # Five unknown bytes are as many as "<unk>" has, and two of 猫 as many as "<0xE7>".
    for parts in itertools.product(["ab", "é", "xxxxx", "猫猫", "<unk>", " b"], repeat=3):
        encoding, wanted = tok.encode("".join(parts)), twin.trace("".join(parts), False)
        assert (encoding.offsets, encoding.word_ids) == (wanted.offsets, wanted.words.tolist())
        assert encoding.tokens == [wanted.texts.get(i) or pieces[id_] for i, id_ in enumerate(wanted.ids)]


# Stopping early


def assert_starts_are_settled(tok, text, place=Place.START):
    """Returns how many tokens the longest start gave."""
    whole, found = tok._pipeline.trace(text, False, place), 0
    for end in range(len(text)):
        start = tok._pipeline.runner.trace_start(text[:end], False, place)
        found = len(start.ids)
        assert start == whole.part(range(found)), (text[:end], text[end:])
    return found


@compiled
@pytest.mark.parametrize("seed", range(40))
def test_the_start_of_a_text_gives_only_tokens_of_the_whole(seed):
    composer, tok = Composer(seed), None
    while tok is None or tok._pipeline.is_random:
        try:
            tok = tokfw.Tokenizer.from_str(json.dumps(composer.tokenizer()))
        except BaseException as error:  # the composer asks tokenizers, which may panic
            if isinstance(error, KeyboardInterrupt):
                raise
    added = [token.content for token in tok.added_tokens]
    for _ in range(4):
        text = "".join(composer.text(added) for _ in range(4))[:100]
        with contextlib.suppress(InputError):  # a word that the model lacks
            assert_starts_are_settled(tok, text, composer.choice(list(Place)))


@compiled
@pytest.mark.parametrize("make", [toys.bert, toys.roberta, toys.llama])
def test_the_start_of_a_text_gives_nearly_all_its_tokens(make):
    tok, text = make(), "a cat's  e\u0301,\n\n 猫猫 [SEP]<s> 123 " * 2 + "a b " * 9
    assert assert_starts_are_settled(tok, text) >= len(tok.encode(text)) - 12


@pytest.mark.parametrize("make", [toys.bert, toys.roberta, toys.llama])
@pytest.mark.parametrize("front", ["", "\x01", "a", "猫", "🙂"])
def test_truncation_keeps_the_first_tokens_wherever_they_end(make, front):
    tok, text = make(), front * 700 + " a é b <s>" * 200
    whole = tok.encode(text, add_special_tokens=False)
    for most in (0, 1, 2, 50, 700, 3000):
        first = tok.encode(text, add_special_tokens=False, truncation=Truncation(most))
        assert (first.ids, first.offsets) == (whole.ids[:most], whole.offsets[:most])


@pytest.mark.parametrize("make", [toys.bert, toys.roberta])
def test_the_model_never_sees_the_end_of_a_truncated_text(make):
    seen = []

    @attrs.frozen
    class Watched(WordLevel):
        def tokenize(self, word):
            seen.append(word)
            return super().tokenize(word)

    tok = make().replace(model=Watched({"?": 0}, "?"), post_processor=None, added_tokens=["<s>"])
    encoding = tok.encode(" ".join(map(str, range(5000))), truncation=Truncation(10))
    assert encoding.offsets[-1][1] == 19
    assert len(seen) < 200
    assert len(encoding.overflowing) == 499


@pytest.mark.parametrize("make", [toys.bert, toys.roberta, toys.llama])
@pytest.mark.parametrize("text", ["ab", "é", "猫", "🙂"])
def test_a_surrogate_is_refused_however_far_behind_the_cut(make, text):
    with pytest.raises(InputError, match="lone surrogate"):
        make().encode(f"a {text} " * 999 + "\udc00" + " a" * 99, truncation=Truncation(4))
    with pytest.raises(InputError, match="word 99 of the text has a lone surrogate"):
        make().encode([text] * 99 + ["\udc00"], is_pretokenized=True, truncation=Truncation(4))


def test_the_longer_of_two_long_texts_gets_the_odd_token():
    short, long = "a " * 2000, "b " * 2001
    assert BERT.encode(long, short, truncation=Truncation(6)).ids == [2, 5, 5, 3, 4, 3]
    assert BERT.encode(short, long, truncation=Truncation(6)).ids == [2, 4, 3, 5, 5, 3]


def test_the_error_gives_the_true_length_of_the_text_that_may_not_be_cut():
    with pytest.raises(InputError, match="the other sequence has 2000 tokens"):
        BERT.encode("a " * 2000, "b", truncation=Truncation(6, strategy="only_second"))


@pytest.mark.parametrize("direction", ["right", "left"])
@pytest.mark.parametrize("call", ["encode", "encode_with_byte_offsets"])
def test_a_truncated_encoding_holds_only_its_own_tokens(direction, call):
    text, truncation = "é a b " * 3000, Truncation(20, direction=direction)
    assert getattr(BERT, call)(text[:99], truncation=truncation).offsets  # the tokenizer's own tables
    tracemalloc.start()
    try:
        encoding = getattr(BERT, call)(text, truncation=truncation)
        assert len(encoding.offsets) == len(encoding.tokens) == len(encoding.word_ids) == 20
        assert tracemalloc.get_traced_memory()[0] < 20_000
    finally:
        tracemalloc.stop()
