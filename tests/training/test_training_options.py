"""The options of `train` and `extend`."""

import attrs
import pytest
import toys

import tokfw
from tokfw import InputError, Tokenizer, TokfwWarning
from tokfw.text import BYTE_ALPHABET
from tokfw.training import extend, train
from tokfw_plugins import decoders, normalizers, pre_tokenizers
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.spm_gguf import MergeByScore
from tokfw_plugins.unigram import Unigram
from tokfw_plugins.wordlevel import WordLevel
from tokfw_plugins.wordpiece import WordPiece

pytestmark = pytest.mark.filterwarnings("ignore:too little text")

SPACES = pre_tokenizers.WhitespaceSplit()
MODELS = pytest.mark.parametrize(
    "model", [BPE(), MergeByScore(), Unigram(), WordPiece(), WordLevel()], ids=lambda model: model.type_name
)
EXTENSIBLE = pytest.mark.parametrize(
    "model", [BPE(byte_fallback=True), MergeByScore(byte_fallback=True)], ids=lambda model: model.type_name
)


def learnt(tok):
    """The text of each of the model's tokens that has several characters."""
    texts = {token.removeprefix("##") for token in tok.get_vocab().keys() - tok.model.get_fallback_tokens()}
    return {text for text in texts if len(text) > 1}


def like_llama(model):
    """It has the digits, the letters of "low tide", and a token for each of those words."""
    empty = toys.llama().replace(model=model, added_tokens=[])
    return train(empty, ["low tide low tide", "0 1 2 3 4 5 6 7 8 9"], 300, min_frequency=2)


@MODELS
def test_no_token_is_rarer_than_min_frequency(model):
    tok, texts = Tokenizer(model, pre_tokenizer=SPACES), ["ab ab ab cd cd"]
    assert learnt(train(tok, texts, 50, min_frequency=2)) == {"ab", "cd"}
    assert learnt(train(tok, texts, 50, min_frequency=3)) == {"ab"}


@MODELS
def test_no_token_is_longer_than_max_token_length(model):
    new = train(Tokenizer(model, pre_tokenizer=SPACES), ["abcdefg abcdefg hij hij"], 99, max_token_length=3)
    assert max(map(len, learnt(new))) == 3


def test_marks_do_not_count_towards_the_length():
    model = BPE(continuing_subword_prefix="##", end_of_word_suffix="</w>")
    assert "##bc</w>" in train(Tokenizer(model), ["abc"], 99, max_token_length=2).get_vocab()


@MODELS
def test_the_rarest_characters_stay_out_of_every_token(model):
    tok, texts = Tokenizer(model, pre_tokenizer=SPACES), ["ab " * 8, "bÿÿ aü"]
    assert {"ÿ", "ü"} <= set("".join(train(tok, texts, 50).get_vocab()))
    # Of 21 characters, a and b are 18, and ÿ brings that to 20.
    assert set("ÿü") & set("".join(train(tok, texts, 50, character_coverage=0.95).get_vocab())) == {"ÿ"}
    assert set("ÿü") & set("".join(train(tok, texts, 50, character_coverage=0.85).get_vocab())) == set()


def test_a_byte_level_vocabulary_covers_everything_in_any_case():
    tok, texts = Tokenizer(BPE(), pre_tokenizer=pre_tokenizers.ByteLevel()), ["aaaaaaaa é"]
    assert train(tok, texts, 270, character_coverage=0.5) == train(tok, texts, 270)


def test_all_bytes_stay_behind_the_normalizer_byte_level():
    empty = Tokenizer(BPE(), normalizer=normalizers.ByteLevel(), decoder=decoders.ByteLevel())
    new = train(empty, ["the tide"], 260)
    assert set(BYTE_ALPHABET) <= new.get_vocab().keys()
    assert new.decode(new.encode("zébra 🙂").ids) == "zébra 🙂"


@pytest.mark.parametrize("model", [BPE(), MergeByScore(), Unigram()], ids=lambda model: model.type_name)
def test_tokens_span_words_only_when_asked(model):
    tok, texts = Tokenizer(model), ["of the", "of the", "of the"]
    assert "of the" not in train(tok, texts, 50).get_vocab()
    assert train(tok, texts, 50, whole_words=True).encode("of the").tokens == ["of the"]


@EXTENSIBLE
def test_extending_leaves_white_space_and_numbers_as_they_were(model):
    old, english = like_llama(model), "low tide\n\tlow  2020    tide\r\n\xa0\0"
    new = extend(old, ["ზღვა\n\tზღვა    2020\r\n\xa0მთა\0"] * 5, 50)
    assert new.encode("ზღვა").tokens == ["▁ზღვა"]
    assert new.encode(english).ids == old.encode(english).ids
    assert new.decode(new.encode("a\nზღვა").ids) == "a\nზღვა"


@EXTENSIBLE
def test_extending_across_words_gives_a_newline_no_id_of_its_own(model):
    new = extend(like_llama(model), ["low tide\nlow"] * 5, 50, whole_words=True)
    assert new.encode("low tide\n").tokens == ["▁low▁tide", "<0x0A>"]


def test_a_byte_level_vocabulary_can_still_learn_white_space():
    assert extend(toys.roberta(), ["a\n\n"], 1).encode("\n\n").tokens == ["<s>", "ĊĊ", "</s>"]


@EXTENSIBLE
@pytest.mark.parametrize(
    ("options", "tokens"),
    [
        ({}, {"ა", "ბ", "გ", "▁ა", "▁აბ", "▁გ"}),
        ({"min_frequency": 2}, {"ა", "ბ", "▁ა", "▁აბ"}),
        ({"character_coverage": 0.9}, {"ა", "ბ", "▁ა", "▁აბ"}),
        ({"max_token_length": 1}, {"ა", "ბ", "გ"}),
    ],
)
def test_the_options_limit_the_new_tokens(model, options, tokens):
    old = like_llama(model)
    assert extend(old, ["აბ აბ აბ გ"], 50, **options).get_vocab().keys() - old.get_vocab().keys() == tokens


def test_the_warning_names_the_limit_that_may_be_the_cause():
    with pytest.warns(TokfwWarning, match="too little text for 9 tokens within min_frequency"):
        train(Tokenizer(BPE()), ["ab"], 9, min_frequency=2)


@pytest.mark.parametrize("function", [train, extend])
@pytest.mark.parametrize(
    "options",
    [
        {"min_frequency": -1},
        {"min_frequency": 1.5},
        {"max_token_length": 0},
        {"character_coverage": 0},
        {"character_coverage": 99.95},
        {"character_coverage": float("nan")},
        {"character_coverage": "0.9"},
        {"whole_words": "no"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(function, options):
    with pytest.raises(InputError, match=f"{next(iter(options))} must be"):
        function(Tokenizer(BPE()), ["a"], 5, **options)


def test_a_limit_that_a_model_does_not_take_is_refused_and_not_ignored():
    @attrs.frozen
    class Plain(tokfw.Model):
        def get_vocab(self):
            return {}

        def train(self, word_counts, vocab_size):
            return self

    with pytest.raises(InputError, match="Plain has no max_token_length"):
        train(Tokenizer(Plain()), ["a"], 5, max_token_length=3)
