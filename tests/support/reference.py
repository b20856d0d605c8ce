"""Compares tokfw with tokenizers, leaving out only what docs/compatibility.md lists."""

import itertools
import json

import attrs
import pytest
import tokenizers

import tokfw
from tokfw.sequences import members

FIELDS = ["ids", "tokens", "offsets", "type_ids", "attention_mask", "special_tokens_mask", "word_ids"]
FIELDS += ["sequence_ids", "n_sequences"]
OFF = {"truncation": None, "padding": None}
BY_TOKEN = ["token_to_sequence", "token_to_chars", "token_to_word"]
BY_PLACE = ["char_to_token", "char_to_word", "word_to_tokens", "word_to_chars"]


class Refused(Exception):
    """tokenizers raised an error, or panicked."""

    def __init__(self, error):
        super().__init__(str(error))
        self.is_a_bug = not isinstance(error, Exception) and "`stride` must be" not in str(error)


def theirs_or_refusal(call, *args, **options):
    try:
        return call(*args, **options)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a Rust panic is no Exception
        raise Refused(error) from None


def fields(encoding, names=FIELDS):
    return {name: getattr(encoding, name) for name in names}


def lookups(encoding, positions):
    """All that the `char_to_token` family answers."""
    answers = {name: [*map(getattr(encoding, name), range(len(encoding)))] for name in BY_TOKEN}
    for name, sequence in itertools.product(BY_PLACE, range(encoding.n_sequences)):
        answers[name, sequence] = [getattr(encoding, name)(i, sequence) for i in range(positions)]
    return answers


def assert_same(ours, theirs, context):
    for name, wanted in theirs.items():
        assert ours[name] == wanted, f"{name} of {context!r}:\n  ours   {ours[name]}\n  theirs {wanted}"


def types_in(slot):
    return {component.type_name for component in members(slot)}


class Twins:
    """One tokenizer.json in both libraries. Each `check_` method asserts that they agree."""

    def __init__(self, ours, theirs):
        self.ours, self.theirs = ours, theirs
        self.markers = [token.content for token in ours.added_tokens]

    @classmethod
    def of(cls, spec):
        text = json.dumps(spec)
        theirs = theirs_or_refusal(tokenizers.Tokenizer.from_str, text)
        return cls(tokfw.Tokenizer.from_str(text), theirs)

    def _configure(self, truncation=None, padding=None, split_special_tokens=False, **options):
        """Stores the options that tokenizers keeps, and returns those that go with its calls."""
        self.theirs.encode_special_tokens = split_special_tokens
        self.theirs.no_truncation()
        self.theirs.no_padding()
        if truncation:
            theirs_or_refusal(self.theirs.enable_truncation, **attrs.asdict(truncation))
        if padding:
            self.theirs.enable_padding(**attrs.asdict(padding))
        return options

    def fields_for(self, *given):
        """tokenizers has wrong offsets after a start that Precompiled drops, and for an affix's bytes."""
        texts = [text for each in given for text in ([each] if isinstance(each, str) else each)]
        shifted = any(map(self._may_lose_its_start, texts))
        model = self.ours.model
        if model.type_name == "BPE" and model.byte_fallback and "<0x23>" in model.vocab:
            shifted |= bool(model.continuing_subword_prefix or model.end_of_word_suffix)
        return [name for name in FIELDS if not (shifted and name == "offsets")]

    def _may_lose_its_start(self, text):
        for position, normalizer in enumerate(members(self.ours.normalizer)):
            if normalizer.type_name == "Precompiled":
                is_one_segment = not position and not any(marker in text for marker in self.markers)
                starts = set(text[:1] if is_one_segment else text)
                if any(not edit.new for character in starts for edit in normalizer.normalize(character)):
                    return True
        return False

    def _check_windows(self, ours, theirs, names, context):
        assert_same(fields(ours, names), fields(theirs, names), context)
        overflowing = theirs.overflowing
        assert len(ours.overflowing) == len(overflowing), context
        if ours.n_sequences > 1 or any(ours.type_ids):  # tokenizers forgets the template's type ids here
            names = [name for name in names if name != "type_ids"]
        for i, (our_window, their_window) in enumerate(zip(ours.overflowing, overflowing, strict=True)):
            assert_same(fields(our_window, names), fields(their_window, names), (context, f"window {i}"))

    def check_encode(self, *given, **options):
        try:
            wanted = theirs_or_refusal(self.theirs.encode, *given, **self._configure(**options))
        except Refused as refusal:
            unneeded = "stride set to" in str(refusal) and not options.get("add_special_tokens", True)
            if refusal.is_a_bug or unneeded:
                raise
            with pytest.raises(tokfw.InputError):
                self.ours.encode(*given, **OFF | options)
            return
        got = self.ours.encode(*given, **OFF | options)
        self._check_windows(got, wanted, self.fields_for(*given), (given, options))

    def check_lookups(self, *given, **options):
        wanted = theirs_or_refusal(self.theirs.encode, *given, **self._configure(**options))
        if "offsets" in self.fields_for(*given):
            got, positions = self.ours.encode(*given, **OFF | options), max(map(len, given)) + 2
            assert_same(lookups(got, positions), lookups(wanted, positions), (given, options))

    def check_batch(self, items, **options):
        wanted = theirs_or_refusal(self.theirs.encode_batch, items, **self._configure(**options))
        batch = self.ours.encode_batch(items, **OFF | options)
        for item, ours, theirs in zip(items, batch, wanted, strict=True):
            self._check_windows(ours, theirs, self.fields_for(item), (item, options))

    def check_shortcuts(self, texts, **options):
        """The calls that give less than `encode`, or other offsets."""
        theirs_or_refusal(self.theirs.encode_batch, texts, **self._configure(**options))
        ours, options = self.ours, OFF | options
        encodings = [ours.encode(text, **options) for text in texts]
        ids, bounds = ours.encode_batch_flat(texts, **options)
        assert [ids[a:b].tolist() for a, b in itertools.pairwise(bounds)] == [e.ids for e in encodings], texts
        assert [e.ids for e in ours.encode_batch_fast(texts, **options)] == [e.ids for e in encodings], texts
        for text, encoding in zip(texts, encodings, strict=True):
            assert ours.count(text, **options) == len(encoding.ids), text
            unplaced = fields(encoding) | {"offsets": [(0, 0)] * len(encoding)}
            assert_same(fields(ours.encode_fast(text, **options)), unplaced, text)
            at = [0, *itertools.accumulate(len(character.encode()) for character in text)]
            in_bytes = fields(encoding) | {"offsets": [(at[a], at[b]) for a, b in encoding.offsets]}
            assert_same(fields(ours.encode_with_byte_offsets(text, **options)), in_bytes, text)

    def check_decode(self, ids):
        for skip in (True, False):
            wanted = theirs_or_refusal(self.theirs.decode, ids, skip)
            got = self.ours.decode(ids, skip, strip_segment_space=False)
            if got != wanted and self._departs_in_decoding(ids, wanted):
                continue
            assert got == wanted, (ids, skip, [*map(self.ours.id_to_token, ids)], got, wanted)

    def check_round_trip(self, text):
        self._configure()
        self.check_decode(theirs_or_refusal(self.theirs.encode, text).ids)

    def _departs_in_decoding(self, ids, wanted):
        """A bad byte token spoils its neighbours there, and an accented added token is read as bytes."""
        decoders = types_in(self.ours.decoder)
        as_bytes = tokenizers.decoders.ByteFallback().decode([*map(self.ours.id_to_token, ids)])
        if "ByteFallback" in decoders and "\ufffd" in wanted + as_bytes:
            return True
        added = {token.id for token in self.ours.added_tokens}.intersection(ids)
        return "ByteLevel" in decoders and not all(self.ours.id_to_token(id_).isascii() for id_ in added)

    def check_vocabulary(self):
        vocab = self.theirs.get_vocab()
        assert self.ours.get_vocab() == vocab
        assert self.ours.vocab_size == self.theirs.get_vocab_size()
        assert [*map(self.ours.token_to_id, vocab)] == [*map(self.theirs.token_to_id, vocab)]
        ids = range(len(vocab) + 2)
        assert [*map(self.ours.id_to_token, ids)] == [*map(self.theirs.id_to_token, ids)]
