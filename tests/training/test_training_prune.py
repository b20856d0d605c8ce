"""Pruning."""

import attrs
import pytest
import real
import tokenizers
import toys
from hypothesis import given, settings
from hypothesis import strategies as st

import tokfw
from tokfw import InputError, Padding, Tokenizer
from tokfw.training import prune, train
from tokfw_plugins import pre_tokenizers
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.spm_gguf import MergeByScore
from tokfw_plugins.unigram import Unigram
from tokfw_plugins.wordlevel import WordLevel
from tokfw_plugins.wordpiece import WordPiece

SPACES = pre_tokenizers.WhitespaceSplit()
FOREIGN = "Zoë said: 猫が好き, สวัสดี\tи 🙂 1999\n  QXZ"
WORDS = st.lists(st.text("abcd", min_size=1, max_size=7), min_size=1, max_size=12).map(" ".join)


def english():
    return [text[:600] for text in real.documents("en")[:120]]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["roberta", "bert", "t5", "mistral-v1"])
def test_a_pruned_file_encodes_any_text_and_gives_the_same_ids_in_tokenizers(name):
    old, texts = real.ours(name), english()
    new, old_ids = prune(old, texts[::2], 2500)
    assert new.vocab_size == len(set(old_ids)) == 2500
    assert [old.id_to_token(id_) for id_ in old_ids] == [new.id_to_token(id_) for id_ in range(2500)]
    assert [old_ids[id_] for id_ in new.encode("", "").ids] == old.encode("", "").ids
    reference, unseen = tokenizers.Tokenizer.from_str(new.to_str()), " ".join(texts[1::2])
    for text in (unseen, FOREIGN):
        assert new.encode(text).ids == reference.encode(text).ids
        assert new.decode(new.encode(text).ids, False) == old.decode(old.encode(text).ids, False)


@pytest.mark.filterwarnings("ignore:too little text")
@pytest.mark.parametrize(
    "model",
    [
        BPE(),
        BPE(continuing_subword_prefix="##", end_of_word_suffix="</w>", unk_token="?"),
        MergeByScore(),
        Unigram(),
        WordPiece(),
    ],
    ids=["BPE", "BPE with marks", "MergeByScore", "Unigram", "WordPiece"],
)
@settings(max_examples=20)
@given(first=WORDS, second=WORDS, extra=st.integers(0, 20))
@pytest.mark.slow
def test_any_size_spells_any_word_and_enough_room_keeps_the_old_tokens(model, first, second, extra):
    old = train(Tokenizer(model, pre_tokenizer=SPACES), [first, second, "a b c d aaa bbb ccc ddd"], 50)
    alphabet = {token for c in "abcd" for token in old.model.spellings_of(c)}
    fallback = set(old.model.get_fallback_tokens())
    new, _ = prune(old, [second], min(len(alphabet | fallback) + extra, old.vocab_size))
    assert alphabet <= new.get_vocab().keys()
    assert fallback.isdisjoint(new.encode(first).tokens)

    used = set(old.encode(second).tokens)
    while more := {part for token in used for part in old.model.parts_of(token)} - used:
        used |= more
    new, old_ids = prune(old, [second], len(alphabet | fallback | used))
    assert [old_ids[id_] for id_ in new.encode(second).ids] == old.encode(second).ids


def test_a_token_stays_for_the_longer_ones_that_pass_through_it():
    model = BPE(toys.numbered("a", "b", "c", "ca", "ab", "abc", "abb"), ["c a", "a b", "ab c", "ab b"])
    new, old_ids = prune(Tokenizer(model, pre_tokenizer=SPACES), ["abc abc abb abb ca ca ca"], 4)
    assert (old_ids, list(new.model.merges)) == ([0, 1, 2, 4], [("a", "b")])


def test_the_count_of_a_dropped_token_passes_to_those_that_spell_it():
    vocab = toys.numbered("[UNK]", "a", "b", "c", "x", "##x", "##xx", "axx", "bxx", "cxx", "xx", "ax")
    old = Tokenizer(WordPiece(vocab), pre_tokenizer=SPACES)
    # "##xx" has two uses, and "ax" has three. The rare words that go first bring "##xx" to five.
    new, _ = prune(old, ["bxx cxx", "axxxx ax ax ax", "xxxx"], 7)
    assert new.encode("bxx ax").tokens == ["b", "##xx", "a", "##x"]


def test_all_that_names_a_token_follows_it():
    old = toys.roberta().with_added_tokens(["<pad>", "<eot>"])
    old = old.replace(padding=Padding(length=5, pad_id=261), eos_token="</s>", stop_tokens=["<eot>"])
    new, old_ids = prune(old.replace(metadata={"vocab_size": 300}), ["ab"], 261)
    assert old_ids == [*range(256), 258, 259, 260, 261, 262]
    assert new.encode("ab").ids == [257, 256, 258, 259, 259]
    assert (new.stop_token_ids, new.metadata) == ((258, 260), {})


def test_byte_fallback_needs_no_character_but_the_word_mark():
    new, _ = prune(toys.llama(), ["a b"], 258)
    assert new.encode("a").tokens == ["▁", "<0x61>"]
    assert new.decode(new.encode("a 猫").ids) == "a 猫"


def test_a_piece_stays_if_it_alone_has_a_character():
    old = Tokenizer(Unigram([("?", 0), ("a", -1), ("aa", -1), ("ab", -1)], unk_id=0))
    assert prune(old, ["aa"], 3)[1] == [0, 1, 3]
    assert prune(old, ["aa"], 3, keep_alphabet=False)[1] == [0, 1, 2]


def test_a_word_piece_stays_if_it_alone_has_a_character_at_that_place():
    old = Tokenizer(WordPiece(toys.numbered("[UNK]", "a", "##a", "b", "aa", "ba", "##ab")))
    new, old_ids = prune(old, ["aa"], 5)
    assert (old_ids, new.encode("bab").tokens) == ([0, 1, 2, 3, 6], ["b", "##ab"])


def test_pieces_keep_their_kinds():
    vocab = [(piece, -i) for i, piece in enumerate(["aa", "?", "bb", "<b>", "ab", "abb", "a", "b"])]
    old = Tokenizer(MergeByScore(vocab, unk_id=1, unmatched=[1, 2], whole=[3], unused=[4]))
    new, old_ids = prune(old, ["abb<b>"], 6)
    assert old_ids == [1, 3, 4, 5, 6, 7]
    assert (new.model.unk_id, new.model.unmatched, new.model.whole, new.model.unused) == (0, (0,), (1,), (2,))


def test_word_level_keeps_the_frequent_words():
    old = Tokenizer(WordLevel(toys.numbered("a", "to", "be", "<unk>")), pre_tokenizer=SPACES)
    assert prune(old, ["be to be"], 2)[1] == [2, 3]


def never_read():
    pytest.fail("the texts were read")
    yield


@attrs.frozen
class Fixed(tokfw.Model):
    def get_vocab(self):
        return {"a": 0}


@pytest.mark.parametrize(
    ("tok", "vocab_size", "message"),
    [
        (toys.roberta(), 257, "need at least 258$"),
        (toys.bert(), 56, "need at least 57. With keep_alphabet=False"),
        (toys.bert(), 59, "exceeds the 58 tokens"),
        (toys.bert(), 57.0, "whole number"),
        (Tokenizer(Fixed()), 1, "Fixed cannot be pruned"),
        ("demo", 300, "must be a tokfw.Tokenizer"),
    ],
    ids=repr,
)
def test_what_must_fail_does_so_before_the_texts_are_read(tok, vocab_size, message):
    with pytest.raises(InputError, match=message):
        prune(tok, never_read(), vocab_size)


def test_no_text_is_an_error():
    with pytest.raises(InputError, match="no text"):
        prune(toys.bert(), [" "], 57)


def test_a_model_that_keeps_other_tokens_is_blamed():
    class Stubborn(WordLevel):
        def with_tokens(self, tokens):
            return self

    with pytest.raises(tokfw.PluginError, match=r"Stubborn.with_tokens\(\) must number just"):
        prune(Tokenizer(Stubborn({"a": 0, "b": 1})), ["a"], 1)
