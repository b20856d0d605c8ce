"""`tokfw.integrations.tokenizers`, beside the library whose interface it has."""

import asyncio
import copy
import json
import pickle
import random
import subprocess
import sys

import numpy
import pytest
import reference
import tokenizers
import toys
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors, trainers
from toy_model import Letters

import tokfw
from tokfw.integrations.tokenizers import AddedToken, DecodeStream, Encoding, Tokenizer

TOYS = [toys.bert, toys.roberta, toys.llama]
TEXTS = ["a cat, b ab", "", "ab b a a é b"]


def both(toy=toys.bert):
    text = toy().to_str()
    return Tokenizer.from_str(text), tokenizers.Tokenizer.from_str(text)


def plain(value):
    """Encodings as their fields, so that those of the two libraries can be compared."""
    if isinstance(value, Encoding | tokenizers.Encoding):
        return reference.fields(value), [window.ids for window in value.overflowing]
    return list(map(plain, value)) if isinstance(value, list) else value


def assert_agree(use, toy=toys.bert):
    ours, theirs = (plain(use(tokenizer)) for tokenizer in both(toy))
    assert ours == theirs


def test_it_has_each_public_member_of_tokenizers():
    for ours, theirs in [
        (Tokenizer, tokenizers.Tokenizer),
        (Encoding, tokenizers.Encoding),
        (DecodeStream, decoders.DecodeStream),
        (AddedToken("a"), tokenizers.AddedToken),
    ]:
        assert [name for name in dir(theirs) if name[0] != "_" and not hasattr(ours, name)] == []


def test_it_works_without_tokenizers():
    code = (
        "import sys; sys.modules['tokenizers'] = None; import tokfw;"
        "from tokfw.integrations.tokenizers import Tokenizer;"
        "t = Tokenizer(tokfw.load('demo')); t.add_tokens(['tide']); print(t.decode(t.encode('a tide').ids))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "a tide\n"


@pytest.mark.parametrize("toy", TOYS)
@pytest.mark.parametrize(
    "use",
    [
        lambda t: [t.encode(TEXTS[0]), t.encode(TEXTS[0], TEXTS[2]), t.encode(TEXTS[0], None, False, False)],
        lambda t: t.encode(["a", "b ab"], ["b"], is_pretokenized=True),
        lambda t: t.encode_batch([*TEXTS, ("a", "b")]) + t.encode_batch(numpy.array(TEXTS)),
        lambda t: [e.ids for e in t.encode_batch_fast(TEXTS)],
        lambda t: [t.enable_truncation(5, stride=1, direction="left"), t.truncation, t.encode(TEXTS[2])],
        lambda t: [t.enable_padding(pad_to_multiple_of=4, pad_id=3), t.padding, *t.encode_batch(TEXTS)],
        lambda t: [t.enable_padding(length=20), t.no_padding(), t.padding, t.encode("a")],
        lambda t: [setattr(t, "encode_special_tokens", True), t.encode("a [SEP] <s>")],
        lambda t: [t.decode([2, 5, 256, 258, 10**6]), t.decode_batch([[2, 5], []], False)],
        lambda t: [t.get_vocab(), t.get_vocab(False), t.get_vocab_size(), t.get_vocab_size(False)],
        lambda t: [t.token_to_id("a"), t.token_to_id("zzz"), t.id_to_token(5), t.id_to_token(10**6)],
        lambda t: [t.num_special_tokens_to_add(False), t.num_special_tokens_to_add(True)],
        lambda t: [t.add_tokens(["x y", "", "x y"]), t.add_special_tokens(["<q>"]), t.encode("x y<q>")],
        lambda t: [t.add_tokens([tokenizers.AddedToken("b", lstrip=True)]), t.get_added_tokens_decoder()],
        lambda t: json.loads(t.to_str())["added_tokens"],
    ],
)
def test_a_call_equals_that_of_tokenizers(toy, use):
    assert_agree(use, toy)


def test_a_limit_below_the_template_truncates_nothing():
    assert_agree(lambda t: [t.enable_truncation(1), t.encode("a b"), *t.encode_batch(["a b", ("a", "b")])])
    assert_agree(lambda t: [t.enable_truncation(2), t.encode("a b"), *t.encode_batch([("a", "b")])])


def test_a_token_that_was_special_once_is_still_skipped():
    assert_agree(lambda t: [t.add_tokens(["<s>"]), t.decode([259, 97]), t.decode([259], False)], toys.roberta)


def test_each_id_of_a_special_token_that_is_listed_twice_is_skipped():
    for cls in (Tokenizer, tokenizers.Tokenizer):
        tokenizer = cls(models.Unigram([("<s>", 0.0), ("a", 0.0), ("<s>", 0.0)]))
        tokenizer.add_special_tokens(["<s>"])
        assert tokenizer.decode([0, 1, 2]) == "a"


@pytest.mark.parametrize(
    "change",
    [
        lambda e: e.pad(12, direction="left", pad_id=7, pad_token="_", pad_type_id=2),
        lambda e: e.truncate(4, 1),
        lambda e: e.truncate(3, direction="left"),
        lambda e: e.truncate(0),
        lambda e: (e.truncate(4), e.pad(6)),
        lambda e: e.set_sequence_id(0),
    ],
)
def test_an_encoding_changes_as_in_tokenizers(change):
    def use(tokenizer):
        encoding = tokenizer.encode("a cat, b", "ab")
        change(encoding)
        return [encoding, *encoding.overflowing, pickle.loads(pickle.dumps(encoding))]

    assert_agree(use)


@pytest.mark.parametrize("toy", TOYS)
@pytest.mark.parametrize("growing", [False, True])
def test_encodings_merge_and_are_post_processed_as_in_tokenizers(toy, growing):
    def use(t):
        parts = t.encode_batch(["a b ab", " b a"], add_special_tokens=False)
        merged = type(parts[0]).merge(parts, growing)
        t.enable_truncation(7)
        t.enable_padding(length=8)
        return [merged.ids, merged.offsets, t.post_process(parts[0]), t.post_process(*parts).ids]

    assert_agree(use, toy)


def test_editing_a_field_leaves_the_encoding_alone():
    encoding = both()[0].encode("a")
    encoding.ids.clear()
    assert encoding.ids == [2, 4, 3]


@pytest.mark.parametrize("toy", TOYS)
@pytest.mark.parametrize("skip", [False, True])
def test_a_stream_gives_the_steps_of_tokenizers(toy, skip):
    rng, (ours, theirs) = random.Random(0), both(toy)
    words = [ours.encode(word).ids for word in ("a", " b", "é", "語", "<s>", " ", "\ufffd", "ab,")] + [
        [10**6]
    ]
    for _ in range(100):
        ids = [id_ for word in rng.choices(words, k=6) for id_ in word]
        # On a run of <0xNN> tokens that is cut inside a character, tokenizers differs from sentencepiece.
        cut = 0 if toy is toys.llama else rng.randrange(4)
        mine, other = DecodeStream(ids[:cut], skip), decoders.DecodeStream(ids[:cut], skip)
        assert [mine.step(ours, i) for i in ids[cut:]] == [other.step(theirs, i) for i in ids[cut:]]


def test_the_first_text_of_a_stream_loses_its_word_mark():
    tokenizer, stream = both(toys.llama)[0], DecodeStream([256], skip_special_tokens=True)
    assert [stream.step(tokenizer, ids) for ids in ([], 260, 261)] == [None, "a", " b"]


def test_a_copied_stream_goes_its_own_way():
    tokenizer, stream = both(toys.roberta)[0], DecodeStream()
    assert stream.step(tokenizer, 0xC3) is None
    assert (copy.copy(stream).step(tokenizer, 0xA9), stream.step(tokenizer, [0xA8, 97])) == ("é", "èa")


def test_a_component_of_tokenizers_is_followed_when_it_changes_in_place():
    def use(t):
        t.normalizer = normalizers.Sequence([normalizers.Lowercase(), prepend := normalizers.Prepend("a")])
        t.post_processor = processors.TemplateProcessing("$A <s>", special_tokens=[("<s>", 259)])
        before = t.encode("B")
        prepend.prepend = "b"
        return [before, t.encode("B"), isinstance(t.normalizer, normalizers.Sequence)]

    assert_agree(use, toys.roberta)


def test_a_loaded_component_can_be_changed_in_place():
    def prefix_space(t):
        t.pre_tokenizer.add_prefix_space = True
        return [
            t.encode("a b"),
            json.loads(t.to_str())["pre_tokenizer"],
            t.pre_tokenizer.pre_tokenize_str("é b"),
        ]

    def member(t):
        t.normalizer[0] = normalizers.Prepend("a")
        return [t.encode("b"), t.normalizer.normalize_str("b b"), t.decoder.decode(["▁a", "▁b"])]

    def model(t):
        t.model.unk_token = "[PAD]"
        tokens = [(token.id, token.value, token.offsets) for token in t.model.tokenize("ab")]
        return [t.encode("é!"), type(t.model).__name__, tokens, t.model.id_to_token(4)]

    assert_agree(prefix_space, toys.roberta)
    assert_agree(member, toys.llama)
    assert_agree(model)


def test_a_copy_has_the_settings_and_goes_its_own_way(tmp_path):
    tokenizer = both()[0]
    tokenizer.enable_truncation(3)
    tokenizer.save(tmp_path / "t.json")
    copies = [copy.copy(tokenizer), copy.deepcopy(tokenizer), pickle.loads(pickle.dumps(tokenizer))]
    copies += [Tokenizer.from_file(tmp_path / "t.json"), Tokenizer.from_buffer(tokenizer.to_str().encode())]
    tokenizer.add_tokens(["a b"])
    tokenizer.no_truncation()
    assert [other.encode("a b").ids for other in copies] == [[2, 4, 3]] * 5


def test_a_plugins_model_runs_in_it():
    tokenizer = Tokenizer(Letters({"a": 0, "b": 1}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    encoding = asyncio.run(tokenizer.async_encode("ab a"))
    assert (encoding.ids, encoding.word_ids) == ([0, 1, 0], [0, 0, 1])


def test_a_trainer_of_tokenizers_gives_the_options(tmp_path):
    (tmp_path / "text").write_text("low lower lowest\nslow low low\n")

    def use(cls):
        tokenizer = cls(models.BPE(unk_token="?"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        trainer = trainers.BpeTrainer(vocab_size=10, special_tokens=["?"], show_progress=False)
        tokenizer.train([str(tmp_path / "text")], trainer)
        return tokenizer.get_vocab(), tokenizer.encode("slow x").tokens

    assert use(Tokenizer) == use(tokenizers.Tokenizer)


@pytest.mark.filterwarnings("ignore:too little text")
def test_a_trainers_option_is_honoured_or_refused():
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.train_from_iterator(
        [["low"], "slow"], trainers.UnigramTrainer(unk_token="?", initial_alphabet=["z"])
    )
    assert [tokenizer.id_to_token(id_) for id_ in tokenizer.encode("zx").ids] == ["z", "?"]
    with pytest.raises(tokfw.InputError, match="limit_alphabet"):
        Tokenizer(models.BPE()).train_from_iterator(["low"], trainers.BpeTrainer(limit_alphabet=2))


@pytest.mark.parametrize(
    ("use", "error"),
    [
        (lambda t: t.encode(7), TypeError),
        (lambda t: t.encode("\ud800"), TypeError),
        (lambda t: t.encode("a", is_pretokenized=True), TypeError),
        (lambda t: t.encode_batch(["a", None]), TypeError),
        (lambda t: t.encode_batch(7), TypeError),
        (lambda t: t.decode([5, -100]), OverflowError),
        (lambda t: t.decode([[5]]), TypeError),
        (lambda t: t.id_to_token(-1), OverflowError),
        (lambda t: t.token_to_id(None), TypeError),
        (lambda t: t.add_tokens([7]), TypeError),
        (lambda t: t.enable_truncation(5, strategy="middle"), ValueError),
        (lambda t: t.enable_padding(direction="up"), ValueError),
        (lambda t: t.encode("a").truncate(1, 0, "up"), ValueError),
        (lambda t: setattr(t, "normalizer", "lower"), TypeError),
    ],
)
def test_bad_input_raises_what_tokenizers_raises(use, error):
    ours, theirs = both()
    with pytest.raises(error):
        use(theirs)
    with pytest.raises(error) as raised:
        use(ours)
    assert isinstance(raised.value, tokfw.InputError)
