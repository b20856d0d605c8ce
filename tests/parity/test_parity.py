"""Real tokenizers give what tokenizers gives, in every field."""

import itertools
import random

import pytest
import real
import samples
from reference import Twins

from tokfw import Padding, Truncation


@pytest.fixture(scope="module", params=real.NAMES)
def twins(request):
    return Twins(real.ours(request.param), real.theirs(request.param))


def awkward(twins, count):
    markers = random.Random(0).sample(twins.markers, min(len(twins.markers), 5))
    around = [shape.format(m) for m in markers for shape in ("{}", "x{}y", "x {} y", "  {0}{0}\n")]
    return [*around, *samples.fuzzed(count, markers=markers)]


def excerpts(count, length):
    rng = random.Random(0)
    documents = [d for corpus in ("en", "multi", "code") for d in rng.sample(real.documents(corpus), count)]
    return [document[rng.randrange(len(document) + 1) :][:length] for document in documents]


@pytest.mark.slow
def test_single_texts_and_their_decoding(twins):
    for text in [*samples.ADVERSARIAL, *awkward(twins, 150), *excerpts(8, 600)]:
        twins.check_encode(text)
        twins.check_round_trip(text)


def test_pairs_and_words_under_each_flag(twins):
    flags = itertools.cycle(itertools.product([True, False], repeat=2))
    for (a, b), (add, split) in zip(itertools.pairwise(awkward(twins, 20)), flags, strict=False):
        options = {"add_special_tokens": add, "split_special_tokens": split}
        twins.check_encode(a, b, **options)
        twins.check_encode(a.split(" "), b.split(" "), is_pretokenized=True, **options)


def test_lookups_between_characters_tokens_and_words(twins):
    for a, b in itertools.pairwise(samples.fuzzed(6, seed=1)):
        twins.check_lookups(a)
        twins.check_lookups(a, b)


def test_fast_flat_counted_and_in_bytes(twins):
    twins.check_shortcuts([*awkward(twins, 10), *excerpts(1, 300)])


@pytest.mark.parametrize("side", ["right", "left"])
def test_overflow_windows_and_padded_batches(twins, side):
    texts = excerpts(1, 300)
    for text in texts:
        twins.check_encode(text, truncation=Truncation(24, 5, direction=side))
        twins.check_encode("Who?", text, truncation=Truncation(24, 5, "only_second", side))
    padding = Padding(pad_to_multiple_of=8, direction=side, pad_id=1, pad_token="<p>")
    twins.check_batch(
        [(text[:60], text[60:99]) for text in texts], truncation=Truncation(21), padding=padding
    )


def test_decoding_of_random_ids(twins):
    rng = random.Random(0)
    for limit in [300, twins.ours.vocab_size] * 50:
        twins.check_decode(rng.choices(range(limit), k=rng.randint(1, 8)))
