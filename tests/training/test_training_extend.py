"""Extending real vocabularies."""

import attrs
import pytest
import real
import tokenizers

import tokfw
from tokfw import InputError, Tokenizer, TokfwWarning
from tokfw.training import extend, replaced_ids
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.wordlevel import WordLevel


def thai():
    texts = [text[:400] for text in real.documents("multi")]
    return [text for text in texts if sum("ก" <= c <= "๛" for c in text) > len(text) / 2][:120]


@pytest.mark.parametrize("name", ["gpt2", "smollm2", "mistral-v1", "llama3"])
@pytest.mark.slow
def test_extension_keeps_every_id_and_loads_in_tokenizers(name):
    old, texts = real.ours(name), thai()
    new = extend(old, texts[::2], 300)
    assert new.vocab_size == old.vocab_size + 300
    assert old.get_vocab().items() <= new.get_vocab().items()
    assert new.added_tokens == old.added_tokens

    reference = tokenizers.Tokenizer.from_str(new.to_str())
    assert reference.get_vocab() == new.get_vocab()
    replaced = replaced_ids(old, new)
    assert list(replaced) == list(range(old.vocab_size, new.vocab_size))
    for id_ in replaced:
        assert [token.id for token in reference.model.tokenize(new.id_to_token(id_))] == [id_]

    unseen = "\n".join(texts[1::2]) + old.added_tokens[-1].content
    ids = new.encode(unseen).ids
    assert ids == reference.encode(unseen).ids
    assert [part for id_ in ids for part in replaced.get(id_, [id_])] == old.encode(unseen).ids
    assert len(ids) < old.count(unseen) * (0.5 if name == "gpt2" else 1)


def test_an_extended_tokenizer_can_be_extended_again():
    first = extend(tokfw.load("demo").with_added_tokens(["<a>"]), ["ไทย ภาษา"], 5)
    second = extend(first.with_added_tokens(["<b>"]), ["ไทย ภาษา"], 5)
    assert first.get_vocab().items() <= second.get_vocab().items()
    assert second.token_to_id("<b>") == first.vocab_size
    assert second.vocab_size == first.vocab_size + 6


def test_too_little_text_gives_fewer_tokens_and_a_warning():
    with pytest.warns(TokfwWarning, match="too little text for 9 new tokens: it gave 1"):
        assert extend(Tokenizer(BPE({"a": 0, "b": 1})), ["ab"], 9).get_vocab() == {"a": 0, "b": 1, "ab": 2}


def test_an_added_token_replaces_the_ids_of_its_text():
    old = Tokenizer(BPE({"a": 0, "b": 1}))
    assert replaced_ids(old, old.with_added_tokens(["bab"])) == {2: [1, 0, 1]}


def test_replaced_ids_needs_an_extension():
    with pytest.raises(InputError, match="the id 0 was 'a', and is 'b'"):
        replaced_ids(Tokenizer(BPE({"a": 0})), Tokenizer(BPE({"b": 0, "a": 1})))


@pytest.mark.parametrize(
    ("tok", "texts", "count", "message"),
    [
        (Tokenizer(WordLevel({"a": 0})), None, 1, "WordLevel cannot be extended"),
        (Tokenizer(BPE({"a": 0})), [], 1, "no text"),
        (Tokenizer(BPE({"a": 0})), ["aa"], -1, "count must be between"),
        ("demo", ["aa"], 1, "must be a tokfw.Tokenizer"),
    ],
)
def test_bad_input_is_named(tok, texts, count, message):
    with pytest.raises(InputError, match=message):
        extend(tok, texts, count)


def test_a_model_that_moves_an_id_is_blamed():
    @attrs.frozen
    class Careless(WordLevel):
        def extend(self, word_counts, count, added):
            return Careless({"b": 0, "a": 1})

    with pytest.raises(tokfw.PluginError, match="must keep 'a' at the id 0"):
        extend(Tokenizer(Careless({"a": 0})), ["b"], 1)
