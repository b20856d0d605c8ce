"""Targets for the encode calls: reading the start of a text, and the kernel that lays tokens out."""

from composing import ByteComposer
from twins import REFUSED, outcome

from tokfw import Padding, Place, Slot, Special, Truncation
from tokfw._encoding.encoder import Encoder
from tokfw._encoding.sources import OffsetUnit

FIELDS = (
    "ids",
    "tokens",
    "offsets",
    "word_ids",
    "type_ids",
    "attention_mask",
    "special_tokens_mask",
    "sequence_ids",
)


def fuzz_text_starts(data):
    """What the stages make of the start of a text, they make of the whole text too."""
    composer = ByteComposer(data)
    place, split_special = composer.choice(list(Place)), composer.random() < 0.2
    tok, texts = composer.compose()
    text = "".join(texts)[:120]
    if tok._pipeline.is_random:
        return
    whole = tok._pipeline.trace(text, split_special, place)
    for end in range(len(text)):
        start = tok._pipeline.runner.trace_start(text[:end], split_special, place)
        assert start == whole.part(range(len(start.ids))), (text[:end], text[end:])


def fuzz_whole_calls(data):
    """The compiled encoder gives what its definition gives, or both refuse."""
    composer = ByteComposer(data)
    options = options_from(composer)
    slots = composer.choices(range(3), k=composer.randrange(5))
    repeats = composer.choices([0, 1, 1, 1, 40], k=4)
    tok, texts = composer.compose()
    if tok._pipeline.is_random or (token := tok.id_to_token(0)) is None:
        return
    if slots:
        options["template"] = [
            part for number in slots for part in (Special(0, token, 7), Slot(number, number))
        ]
    encoder = tok._encoder(composer.choice(list(OffsetUnit)), **options)
    definition = Encoder(encoder.reader, encoder.layout)
    texts = [text * count for text, count in zip(texts, repeats, strict=True)]
    sequences = [text.split(" ") for text in texts] if options["is_pretokenized"] else texts
    # The two may stop at other places, and only one of them at a word that the model lacks.
    tok.encode_batch(sequences, is_pretokenized=options["is_pretokenized"], truncation=None, padding=None)
    counts = [composer.choice(list(encoder.layout.templates)) for _ in range(2)]
    batch = [
        sequences[i] if count == 1 else tuple(sequences[i : i + count]) for i, count in enumerate(counts)
    ]
    for call in (
        lambda one: fields_of([one.encode(sequences[0], sequences[1] if counts[0] > 1 else None, None)]),
        lambda one: fields_of(one.encode_batch(batch, 1, None)),
        lambda one: one.encode_flat(sequences, 1, None),
        lambda one: [matrix.tolist() for matrix in one.encode_arrays(batch, 1, None).values()],
    ):
        ours, wanted = outcome(call, encoder), outcome(call, definition)
        assert ours == wanted, (options, batch, "refused" if wanted is REFUSED else wanted)


def options_from(composer):
    most, sides = composer.randrange(24), ["right", "left"]
    strategy = composer.choice(["longest_first", "only_first", "only_second"])
    truncation = Truncation(most, composer.randrange(3) * (most > 2), strategy, composer.choice(sides))
    padding = Padding(
        composer.choice([None, 0, 9]), composer.choice([None, 4]), composer.choice(sides), 0, "", 5
    )
    return {
        "truncation": composer.choice([truncation, None]),
        "padding": composer.choice([padding, None]),
        **composer.flags("is_pretokenized", "add_special_tokens"),
    }


def fields_of(encodings):
    windows = [window for first in encodings for window in (first, *first.overflowing[:2])]
    return [[getattr(window, name) for name in FIELDS] for window in windows]
