"""Random pipelines of all the components give what tokenizers gives.

TOKFW_FUZZ_SEEDS=1000:5000 tries other seeds.
"""

import contextlib
import json
import os
import pickle

import pytest
from pipelines import Composer, flat
from reference import FIELDS, Refused, Twins, assert_same, fields, theirs_or_refusal

import tokfw

SEEDS = range(*map(int, os.environ.get("TOKFW_FUZZ_SEEDS", "0:150").split(":")))


def short(twins, text):
    """The start of a text. For two long ones, tokenizers makes gigabytes of overflow windows."""
    with contextlib.suppress(tokfw.InputError):
        while twins.ours.count(text) > 20:
            text = text[:-1]
    return text


def cases(composer, twins):
    """Each is a check, its arguments and its options."""
    draw, texts = composer.options, [composer.text(twins.markers) for _ in range(12)]
    for text in texts:
        yield twins.check_encode, [text], draw()
    yield twins.check_encode, [texts[0][:2] * composer.randint(8, 70) + "".join(texts)], draw()
    for a, b in zip(texts[:4], texts[4:8], strict=True):
        yield twins.check_encode, [a, b], draw()
        yield twins.check_encode, [a.split(" ")], draw() | {"is_pretokenized": True}
        yield twins.check_encode, [a], draw() | {"truncation": composer.truncation()}
        shaped = {"truncation": composer.truncation(), "padding": composer.choice([None, composer.padding()])}
        yield twins.check_encode, [short(twins, a), short(twins, b)], draw() | shaped
        ids = composer.choices(range(twins.ours.vocab_size), k=composer.randint(0, 8))
        yield twins.check_decode, [ids], {}
        yield twins.check_round_trip, [a], {}
    padding = composer.choice([None, composer.padding()])
    yield twins.check_lookups, texts[: composer.randint(1, 2)], draw() | {"padding": padding}
    yield twins.check_batch, [[*texts[:3], tuple(texts[3:5])]], draw() | {"padding": composer.padding()}
    yield twins.check_shortcuts, [texts[:4]], draw()
    yield twins.check_vocabulary, [], {}


def compose(composer):
    while True:
        with contextlib.suppress(Refused):  # some pipelines make tokenizers panic on any text
            return Twins.of(composer.tokenizer())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_every_field_is_that_of_tokenizers(seed):
    composer = Composer(seed)
    twins, compared = compose(composer), 0
    for check, arguments, options in cases(composer, twins):
        with contextlib.suppress(Refused):
            check(*arguments, **options)
            compared += 1
    assert compared


@pytest.mark.parametrize("seed", SEEDS[::10])
@pytest.mark.slow
def test_normalizers_and_pre_tokenizers_work_together_as_in_tokenizers(seed):
    composer = Composer(seed)
    for _ in range(50):
        twins = Twins.of(composer.stages())
        for start in ["", "", "\x01", " ", "\u0301", "\n"]:  # what a normalizer may drop
            with contextlib.suppress(Refused):
                twins.check_encode(start + composer.text(twins.markers)[:12], **composer.options())


def without_cuts(spec):
    """The same tokenizer, with only those pre-tokenizers that mark words, and their cutting turned off."""
    off = {"ByteLevel": {"use_regex": False}, "Metaspace": {"split": False}}
    kept = [p | off[p["type"]] for p in flat(spec["pre_tokenizer"], "pretokenizers") if p["type"] in off]
    return spec | {"pre_tokenizer": {"type": "Sequence", "pretokenizers": kept}}


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_whole_words_get_the_tokens_of_a_pipeline_that_never_cuts(seed):
    composer = Composer(seed)
    # Under "first", tokenizers leaves a word unmarked if the normalizer drops its first character.
    spec = json.loads(compose(composer).ours.to_str().replace('"first"', '"always"'))
    twins, uncut = Twins.of(spec), Twins.of(without_cuts(spec)).theirs
    names = [name for name in FIELDS if name != "offsets"]
    for _ in range(6):
        words = [composer.text(twins.markers)[:8] for _ in range(3)]
        with contextlib.suppress(Refused):
            wanted = fields(theirs_or_refusal(uncut.encode, words, is_pretokenized=True), names)
            encoding = twins.ours.encode_pretokenized_with_byte_offsets(words)
            assert_same(fields(encoding), wanted, words)
            assert all(0 <= start <= end for start, end in encoding.offsets)


@pytest.mark.parametrize("seed", SEEDS[::5])
def test_saving_and_pickling_change_nothing(seed):
    composer = Composer(seed)
    twins = compose(composer)
    text = twins.ours.to_str()
    assert tokfw.Tokenizer.from_str(text) == twins.ours
    copies = Twins(pickle.loads(pickle.dumps(twins.ours)), type(twins.theirs).from_str(text))
    for _ in range(8):
        with contextlib.suppress(Refused):
            copies.check_encode(composer.text(twins.markers), composer.text())
