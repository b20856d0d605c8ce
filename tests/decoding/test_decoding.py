import array

import numpy
import pytest
import real
import samples
import toys

from tokfw import AddedToken, InputError, Tokenizer, TokfwWarning
from tokfw_plugins import decoders, normalizers
from tokfw_plugins.wordlevel import WordLevel

BERT, ROBERTA, LLAMA = toys.bert(), toys.roberta(), toys.llama()


def test_special_tokens_are_skipped_unless_asked_for():
    assert BERT.decode([2, 57, 48, 56, 4, 3]) == "cats, a"
    assert BERT.decode([2, 57, 3], skip_special_tokens=False) == "[CLS] cat [SEP]"
    assert BERT.decode([]) == BERT.decode([2]) == ""


def test_without_a_decoder_tokens_are_joined_by_spaces():
    assert BERT.replace(decoder=None).decode([57, 48]) == "cat ##s"


@pytest.mark.parametrize("tokenizer", [ROBERTA, LLAMA], ids=["bytes", "characters"])
def test_text_comes_back(tokenizer):
    texts = [text.replace("▁", "") for text in [*samples.ADVERSARIAL, *samples.fuzzed(100)]]
    id_lists = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
    assert tokenizer.decode_batch(id_lists) == texts
    assert [tokenizer.decode_bytes(ids) for ids in id_lists] == [text.encode() for text in texts]


def test_an_unfinished_character_is_replaced_in_text_and_kept_in_bytes():
    ids = [0xC3, 0xA9, 0xF0, 0x9F, 0x61]
    assert (ROBERTA.decode(ids), LLAMA.decode(ids)) == ("é\ufffda", "é\ufffd\ufffda")
    assert ROBERTA.decode_bytes(ids) == LLAMA.decode_bytes(ids) == bytes(ids)


def test_an_added_token_with_accents_decodes_to_itself_at_byte_level():
    tokenizer = ROBERTA.with_added_tokens(["<é>", "猫 é"])
    assert tokenizer.decode(tokenizer.encode("a<é>猫 é").ids) == "a<é>猫 é"


def test_strip_segment_space_takes_the_mark_off_after_each_kept_special_token():
    ids, stripping = LLAMA.encode("a<s>b").ids, LLAMA.replace(strip_segment_space=True)
    assert LLAMA.decode(ids, False) == stripping.decode(ids, False, strip_segment_space=False) == "a<s> b"
    assert stripping.decode(ids, False) == LLAMA.decode(ids, False, strip_segment_space=True) == "a<s>b"
    assert stripping.decode_batch([ids], False) == ["a<s>b"]
    assert stripping.decode_bytes(ids, False) == b"a<s>b"
    assert stripping.decode(ids) == "a b"


def test_llm_jp_gives_back_text_with_special_tokens():
    tokenizer = real.ours("llm-jp-v2.2")
    text = f"自然{tokenizer.added_tokens[1].content}言語 a"
    assert tokenizer.decode(tokenizer.encode(text, add_special_tokens=False).ids, False) == text


@pytest.mark.parametrize(
    "ids",
    [
        (4, 5),
        range(4, 6),
        [numpy.int64(4), numpy.uint8(5)],
        numpy.array([4, 5], "int32"),
        numpy.array([4, 5], ">u2"),
        numpy.array([4, 0, 5])[::2],
        array.array("I", [4, 5]),
    ],
    ids=repr,
)
def test_ids_are_any_whole_numbers(ids):
    assert BERT.decode(ids) == BERT.decode(iter(ids)) == "a b"


def test_a_batch_may_be_a_matrix():
    assert BERT.decode_batch(BERT.encode_arrays(["a", "b c"])["input_ids"]) == ["a", "b c"]


@pytest.mark.parametrize("id_", [58, -1, -100, 2**32 + 4, 2**70])
def test_an_id_outside_the_vocabulary_is_named_or_skipped_on_request(id_):
    for decode in (BERT.decode, BERT.decode_bytes):
        with pytest.raises(InputError, match=f"id {id_} at position 1"):
            decode([4, id_])
    assert BERT.decode([4, id_, 5], skip_unknown_ids=True) == "a b"
    assert BERT.id_to_token(id_) is None


def test_an_added_token_that_spells_a_byte_is_named():
    with pytest.warns(TokfwWarning, match=r"'č' is how this vocabulary spells the bytes b'\\r'"):
        tokenizer = ROBERTA.with_added_tokens(["č"])
    assert tokenizer.replace(truncation=None).decode([13]) == "\r"


@pytest.mark.parametrize("before", [[], [normalizers.Lowercase()], [normalizers.Prepend("x")]])
def test_an_added_token_decodes_behind_the_normalizer_byte_level(before):
    tokenizer = ROBERTA.replace(normalizer=[*before, normalizers.ByteLevel()], pre_tokenizer=None)
    tokenizer = tokenizer.with_added_tokens([AddedToken("više x", normalized=True)])
    assert tokenizer.decode([tokenizer.token_to_id("više x")]).removeprefix("x") == "više x"


GROWING = decoders.Replace("a", "a" * 10)


@pytest.mark.parametrize(
    "decoder",
    [
        [GROWING] * 12,
        [decoders.Fuse(), *[GROWING] * 12],
        decoders.Replace("a", "a" * 1000),
        decoders.Replace({"Regex": "b*"}, "a" * 1000),
    ],
)
def test_decoders_that_multiply_the_text_are_refused(decoder):
    tokenizer = BERT.replace(decoder=decoder)
    for decode in (tokenizer.decode, tokenizer.decode_bytes):
        with pytest.raises(InputError, match="more than 64 times as long"):
            decode([4] * 100)


def test_a_short_text_may_grow_past_the_factor():
    assert BERT.replace(decoder=[GROWING] * 3).decode([4]) == "a" * 1000


@pytest.mark.parametrize(
    ("decoder", "token", "expected"),
    [
        (None, "a", b" a"),
        (decoders.ByteLevel(), "Ġð", b" \xf0"),
        (decoders.WordPiece(), "##s", b"s"),
        (decoders.WordPiece(), "cat", b" cat"),
        (decoders.Metaspace(), "▁a", b" a"),
        (LLAMA.decoder, "▁says", b" says"),
        (LLAMA.decoder, "<0xFF>", b"\xff"),
        ([decoders.ByteFallback(), decoders.Metaspace()], "<0xFF>", b"\xff"),
        ([decoders.Fuse(), decoders.Replace("▁", " ")], "▁a", b" a"),
        (decoders.BPEDecoder(), "a</w>", b"a "),
        (decoders.CTC(), "a", b"a"),
        (decoders.CTC(), "|", b" "),
        (decoders.CTC(), "<pad>", b""),
    ],
)
def test_token_bytes_are_what_the_token_adds_inside_a_text(decoder, token, expected):
    tokenizer = Tokenizer(WordLevel({token: 0}, token), decoder=decoder)
    assert [tokenizer.token_bytes(0)] == tokenizer.vocab_bytes() == [expected]


def test_vocab_bytes_has_special_tokens_and_a_place_for_each_gap():
    model = WordLevel({"a": 0, "é": 3}, "a")
    tokenizer = Tokenizer(model, decoder=decoders.Fuse(), added_tokens=[AddedToken("<s>", special=True)])
    assert tokenizer.vocab_bytes() == [b"a", b"", b"<s>", "é".encode()]
    with pytest.raises(InputError, match="the id 1 is not in the vocabulary"):
        tokenizer.token_bytes(1)


def test_a_token_that_changes_its_neighbours_has_no_bytes():
    tokenizer = Tokenizer(WordLevel({"x": 0}, "x"), decoder=[decoders.Fuse(), decoders.Replace("ax", "y")])
    with pytest.raises(InputError, match="changes the text of its neighbours"):
        tokenizer.token_bytes(0)


@pytest.mark.parametrize("name", ["gpt2", "mistral-v1", "bert", "t5", "llm-jp-v2.2"])
def test_the_bytes_of_real_tokens_spell_the_rest_of_a_text(name):
    tokenizer = real.ours(name)
    ids = tokenizer.encode("A naïve  猫 🦩\nsays so.", add_special_tokens=False).ids
    rest = b"".join(map(tokenizer.token_bytes, ids[1:]))
    options = {"skip_special_tokens": False, "strip_segment_space": False}
    assert tokenizer.decode_bytes(ids[:1], **options) + rest == tokenizer.decode_bytes(ids, **options)


def test_an_id_decodes_alike_the_first_time_and_later():
    tokenizer = toys.llama()
    one_by_one = [tokenizer.decode([97, id_], False) for id_ in range(tokenizer.vocab_size)]
    assert one_by_one == [tokenizer.decode([97, id_], False) for id_ in range(tokenizer.vocab_size)]
    assert one_by_one[:128] == ["a" + chr(byte) for byte in range(128)]
