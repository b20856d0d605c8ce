"""Training through whole pipelines."""

import random
import tracemalloc

import attrs
import pytest
import real
import tokenizers

import tokfw
from tokfw import AddedToken, InputError, Padding, Slot, Special, Tokenizer, TokfwWarning
from tokfw.text import BYTE_ALPHABET
from tokfw.training import _words, train
from tokfw_plugins import decoders, normalizers, pre_tokenizers
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.post_bert import BertProcessing
from tokfw_plugins.post_template import TemplateProcessing
from tokfw_plugins.spm_gguf import MergeByScore
from tokfw_plugins.unigram import Unigram
from tokfw_plugins.wordlevel import WordLevel
from tokfw_plugins.wordpiece import WordPiece

MODELS = pytest.mark.parametrize(
    "model", [BPE(), MergeByScore(), WordPiece(), Unigram(), WordLevel()], ids=lambda m: m.type_name
)
SPACES = pre_tokenizers.WhitespaceSplit()


def made_up(count, seed=0):
    """Sentences that all differ, of 400 words that do not."""
    spelling, rng = random.Random(0), random.Random(seed)
    words = ["".join(spelling.choices("aeioubdklmnst", k=spelling.randint(2, 7))) for _ in range(400)]
    return (" ".join(rng.choices(words, k=12)) for _ in range(count))


TEXTS = list(made_up(100))


@attrs.frozen
class Frequent(tokfw.Model):
    """A plugin's model with the plain `train`. It notes what it was given."""

    vocab: dict[str, int] = attrs.field(factory=dict)
    seen: dict[str, int] = attrs.field(factory=dict)

    def get_vocab(self):
        return self.vocab

    def tokenize(self, word):
        return [tokfw.Token(self.vocab[word], 0, len(word))]

    def train(self, word_counts, vocab_size):
        words = sorted(word_counts, key=word_counts.get, reverse=True)[:vocab_size]
        return Frequent({word: i for i, word in enumerate(words)}, dict(word_counts))


def never_read():
    pytest.fail("the texts were read")
    yield


@pytest.mark.parametrize("name", ["gpt2", "roberta", "bert", "minilm", "t5", "mistral-v1", "llm-jp-v2.2"])
def test_a_retrained_file_gives_the_same_ids_in_tokenizers(name, tmp_path):
    old, documents = real.ours(name), real.documents("en")
    new = train(old, [text[:500] for text in documents[:60]], 900, ["<extra>"])
    new.save(tmp_path / "tokenizer.json")
    reference = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert new.vocab_size == reference.get_vocab_size() == 900
    assert new.get_vocab() == reference.get_vocab()
    assert sorted(new.get_vocab().values()) == list(range(900))
    for text in [documents[-1][:2000], "สวัสดี <extra> 🙂 x", ""]:
        assert new.encode(text, "and so").ids == reference.encode(text, "and so").ids
    assert [new.id_to_token(i) for i in new.encode("", "").ids] == old.encode("", "").tokens


@pytest.mark.parametrize(
    ("name", "trainer", "options"),
    [
        ("gpt2", "BpeTrainer", {"initial_alphabet": list(BYTE_ALPHABET)}),
        ("bert", "WordPieceTrainer", {}),
        ("t5", "UnigramTrainer", {"unk_token": "<unk>"}),
    ],
)
def test_unseen_text_takes_no_more_tokens_than_with_the_reference_trainer(name, trainer, options):
    texts = [text[:500] for text in real.documents("en")[:240]]
    old, reference = real.ours(name), real.theirs(name)
    special = [token.content for token in old.added_tokens]
    trainer = getattr(tokenizers.trainers, trainer)
    reference.train_from_iterator(
        texts[::2], trainer(vocab_size=700, special_tokens=special, show_progress=False, **options)
    )
    ours, unseen = train(old, texts[::2], 700), " ".join(texts[1::2])
    assert ours.count(unseen) <= 1.01 * len(reference.encode(unseen))


@MODELS
def test_the_order_of_the_texts_does_not_matter(model):
    tok = Tokenizer(model, pre_tokenizer=SPACES)
    assert train(tok, iter(TEXTS), 120).to_str() == train(tok, reversed(TEXTS), 120).to_str()


@MODELS
def test_a_byte_level_vocabulary_has_all_bytes(model):
    new = train(Tokenizer(model, pre_tokenizer=pre_tokenizers.ByteLevel()), TEXTS, 560)
    assert new.vocab_size == 560
    assert set(BYTE_ALPHABET) <= new.get_vocab().keys()


@pytest.mark.parametrize(
    "model", [kind(byte_fallback=True) for kind in (BPE, MergeByScore, Unigram)], ids=lambda m: m.type_name
)
def test_byte_fallback_keeps_text_that_training_never_saw(model):
    decoder = [decoders.ByteFallback(), decoders.Fuse()]
    new = train(Tokenizer(model, decoder=decoder), TEXTS, 400)
    assert new.decode(new.encode("ไทย <0x41> 🙂").ids) == "ไทย <0x41> 🙂"


@MODELS
def test_special_tokens_come_first_and_every_reference_to_one_follows(model):
    old = Tokenizer(
        model,
        pre_tokenizer=SPACES,
        post_processor=TemplateProcessing("<s> $A", "<s> $A $B:1 </s>:1", [("<s>", 1), ("</s>", 1)]),
        added_tokens=[AddedToken("<mask>", special=True, lstrip=True), "<think>"],
        padding=Padding(length=5, pad_id=77, pad_token="<pad>"),
        eos_token="<think>",
    )
    new = train(old, ["a a a b b c"] * 2 + TEXTS, 100, ["<first>", "<mask>"])
    assert [new.id_to_token(i) for i in range(6)] == ["<first>", "<mask>", "<think>", "<pad>", "</s>", "<s>"]
    assert new.encode("<mask>", "<think>").ids == [5, 1, 2, 4, 3]
    assert new.encode("<mask>", "<think>").type_ids == [0, 0, 1, 1, 0]
    assert (new.eos_token_id, new.pad_token_id, new.vocab_size) == (2, 3, 100)
    assert [(token.special, token.lstrip) for token in new.added_tokens[1:3]] == [
        (True, True),
        (False, False),
    ]


def test_a_token_that_a_template_lists_but_does_not_use_gets_its_new_id():
    template = TemplateProcessing(special_tokens=[("<s>", 1)])
    old = Tokenizer(BPE({"a": 0}), post_processor=template, added_tokens=["<s>"])
    assert train(old, ["a"], 2).post_processor.special_tokens["<s>"]["ids"] == [0]


def test_padding_that_has_only_an_id_keeps_its_token():
    old = Tokenizer(WordLevel({"<unk>": 0, "x": 1, "_": 2}), padding=Padding(length=2, pad_id=2))
    assert train(old, ["a", "b"], 4).encode("a").tokens == ["a", "_"]


def test_a_plugins_post_processor_gets_new_ids_and_keeps_its_other_numbers():
    @attrs.frozen
    class Ends(tokfw.PostProcessor):
        times: int
        end_id: int

        def template(self, pair):
            return [Slot(0), *[Slot(1)] * pair, *[Special(self.end_id, "<end>")] * self.times]

    old = Tokenizer(BPE(), pre_tokenizer=SPACES, post_processor=[Ends(times=2, end_id=2)])
    assert train(old, TEXTS, 50).post_processor.processors == (Ends(times=2, end_id=0),)


def test_a_post_processor_can_renumber_itself():
    @attrs.frozen
    class InText(tokfw.PostProcessor):
        start: str

        def template(self, pair):
            return [Special(int(self.start), "<s>"), Slot(0), *[Slot(1)] * pair]

        def with_ids(self, ids):
            return InText(str(ids["<s>"]))

    old = Tokenizer(BPE(), post_processor=[InText("7")])
    assert train(old, ["a"], 3, ["<first>"]).encode("a").ids == [1, 2]


def test_a_subclass_gets_new_ids_for_the_tokens_that_it_adds_too():
    @attrs.frozen
    class WithEnd(BertProcessing):
        end_id: int

        def template(self, pair):
            return [*super().template(pair), Special(self.end_id, "<end>")]

    old = Tokenizer(BPE(), post_processor=WithEnd(("[SEP]", 8), ("[CLS]", 7), 9))
    assert train(old, ["a"], 4).encode("a").ids == [0, 3, 1, 2]


def test_extra_roles_and_stop_tokens_stay_even_if_only_the_model_had_them():
    old = Tokenizer(
        WordLevel({"x": 0, "<m>": 1, "<e>": 2}), extra_roles={"mask_token": "<m>"}, stop_tokens=["<e>"]
    )
    new = train(old, ["a"], 4)
    assert (new.named_tokens, new.stop_token_ids) == ({"mask_token": "<m>"}, (1,))


def test_a_post_processor_with_a_constant_id_is_refused():
    @attrs.frozen
    class Fixed(tokfw.PostProcessor):
        def template(self, pair):
            return [Special(9, "<s>"), Slot(0)]

    with pytest.raises(InputError, match="Fixed does not keep each token's id in a field"):
        train(Tokenizer(BPE(), post_processor=Fixed()), never_read(), 50)


def test_a_plugins_model_needs_only_train():
    old = Tokenizer(
        Frequent(),
        normalizer=normalizers.Lowercase(),
        pre_tokenizer=SPACES,
        post_processor=BertProcessing(("[SEP]", 102), ("[CLS]", 101)),
    )
    new = train(old, ["B a[SEP]b", "c A b"], 4)
    assert new.model.seen == {"b": 3, "a": 2, "c": 1}
    assert new.get_vocab() == {"b": 0, "a": 1, "[CLS]": 2, "[SEP]": 3}
    assert new.encode("A").ids == [2, 1, 3]


def test_a_plugins_model_sees_all_bytes_and_is_told_of_dropping_some():
    old = Tokenizer(Frequent(), pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=False))
    assert train(old, ["ab ab"], 258).get_vocab().keys() == {"ab", "Ġab", *BYTE_ALPHABET}
    with pytest.warns(TokfwWarning, match="left 2 of the 256 bytes out"):
        train(old, ["ab ab"], 256)


@pytest.mark.parametrize(
    ("stages", "words"),
    [
        ({}, ["to", " be", "  or", "\nnot"]),
        ({"normalizer": normalizers.Replace(" ", "▁")}, ["to", "▁be", "▁▁or", "\nnot"]),
        ({"normalizer": normalizers.Prepend("note:")}, ["note:to", " be", "  or", "\nnot"]),
        ({"pre_tokenizer": pre_tokenizers.Metaspace("_", split=False)}, ["_to", "_be", "__or", "\nnot"]),
    ],
)
def test_text_that_nothing_cuts_is_counted_in_fragments(stages, words):
    assert list(train(Tokenizer(Frequent(), **stages), ["to be  or\nnot"], 4).model.seen) == words


def test_word_level_gets_whole_words_even_with_spaces_in_them():
    assert "New York" in train(Tokenizer(WordLevel()), ["New York", "Rome"], 3).get_vocab()


@pytest.mark.parametrize("pre_tokenizer", [None, SPACES], ids=["none", "spaces"])
def test_memory_does_not_grow_with_the_text(pre_tokenizer, monkeypatch):
    monkeypatch.setattr(_words, "_BATCH_CHARACTERS", 2000)
    tok = Tokenizer(BPE(), pre_tokenizer=pre_tokenizer)
    train(tok, TEXTS, 100)  # imports and tables

    def peak(count):
        tracemalloc.start()
        try:
            train(tok, made_up(count), 100)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(3000) < 1.5 * peak(600)


def test_fragments_beyond_the_bound_are_thinned_and_no_character_is_lost(monkeypatch):
    monkeypatch.setattr(_words, "_MOST_FRAGMENT_CHARACTERS", 1000)
    texts = ["rare:Ω", *["often"] * 3, *(text.replace(" ", "") for text in TEXTS)]
    with pytest.warns(TokfwWarning, match="the rarest are unused"):
        seen = train(Tokenizer(Frequent()), texts, 5).model.seen
    assert sum(map(len, seen)) < 600
    assert seen["often"] == 3
    assert set("".join(seen)) == set("".join(texts))


@MODELS
def test_too_little_text_gives_fewer_tokens_and_a_warning(model):
    with pytest.warns(TokfwWarning, match="too little text for 500 tokens"):
        new = train(Tokenizer(model, pre_tokenizer=SPACES), ["ab ab"], 500)
    assert new.encode("ab").tokens == ["ab"]


@pytest.mark.parametrize(
    ("texts", "vocab_size", "special", "message"),
    [
        ([], 50, [], "no text"),
        (["", "  ", "<s>"], 50, ["<s>"], "no text"),
        ("one text", 50, [], "iterable of str"),
        (None, 50, [], "iterable of str"),
        (["a", b"b"], 50, [], "text 1 must be a str"),
        (["a\ud800"], 50, [], "text 0 has a lone surrogate"),
        (["abc"], 3, ["<s>"], "vocab_size 3 is too small.* at least 4"),
        (["abc"], 0, [], "vocab_size must be between"),
        (["abc"], 50.0, [], "vocab_size must be a whole number"),
        (["abc"], 50, "<s>", "special_tokens must be a list"),
        (["abc"], 50, [""], "special token 0 is empty"),
    ],
)
def test_bad_input_is_named(texts, vocab_size, special, message):
    with pytest.raises(InputError, match=message):
        train(Tokenizer(BPE(), pre_tokenizer=SPACES), texts, vocab_size, special)


def test_what_must_fail_does_so_before_the_texts_are_read():
    @attrs.frozen
    class Untrainable(tokfw.Model):
        def get_vocab(self):
            return {}

    with pytest.raises(InputError, match="Untrainable cannot be trained"):
        train(Tokenizer(Untrainable()), never_read(), 50)
    with pytest.raises(InputError, match="at least 259"):
        train(tokfw.load("demo"), never_read(), 258)


def test_a_train_method_that_returns_no_model_is_blamed():
    class Forgetful(Frequent):
        def train(self, word_counts, vocab_size):
            pass

    with pytest.raises(tokfw.PluginError, match=r"Forgetful.train\(\) must return a model"):
        train(Tokenizer(Forgetful()), ["a"], 5)
