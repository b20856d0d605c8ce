import contextlib
import gzip
import os
import struct
import tracemalloc

import damage
import gguf
import ggufs
import pytest

import tokfw
from tokfw.text import BYTE_ALPHABET


def tiny_gpt2(**changes):
    tokens = [*BYTE_ALPHABET, "ab", "bc", "<|im_end|>", "ö!", "[PAD260]"]
    types = [1] * 259 + [4, 5]
    keys = {"model": "gpt2", "pre": "gpt-2", "tokens": tokens, "token_type": types}
    return keys | {"merges": ["a b", "b c", "a b"]} | changes


def tiny_bert(**changes):
    tokens, types = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "▁a", "▁A", "b", "▁é"], [3] * 4 + [1] * 4
    ids = {"unknown_token_id": 1, "bos_token_id": 2, "seperator_token_id": 3}
    return {"model": "bert", "tokens": tokens, "token_type": types, **ids} | changes


@pytest.fixture
def write(tmp_path):
    return lambda keys, **options: ggufs.write(tmp_path / "m.gguf", **keys, **options)


@pytest.fixture
def load(tmp_path):
    def load_content(content):
        (tmp_path / "copy.bin").write_bytes(content)
        return tokfw.load(tmp_path / "copy.bin")

    return load_content


def test_absent_keys_have_llama_cpps_defaults(write):
    tok = tokfw.load(write(ggufs.tiny_llama()))
    assert tok.encode("ab").tokens == ["<s>", "▁ab"]
    assert (tok.unk_token_id, tok.bos_token_id, tok.eos_token_id, tok.pad_token_id) == (0, 1, 2, None)


def test_role_ids_and_chat_templates_come_along(write):
    keys = ggufs.tiny_llama(bos_token_id=2, padding_token_id=0, add_eos_token=True, eos_token_id=264)
    templates = {"tokenizer.chat_template": "A", "tokenizer.chat_template.tool_use": "B"}
    tok = tokfw.load(write(keys, general=templates))
    assert (tok.encode("ab").ids, tok.pad_token) == ([2, 263, 264], "<unk>")
    assert tok.chat_template == {"default": "A", "tool_use": "B"}


def test_a_role_id_outside_the_vocabulary_is_passed_over_with_a_warning(write):
    with pytest.warns(tokfw.TokfwWarning, match="eos_token_id is 999"):
        assert tokfw.load(write(ggufs.tiny_llama(eos_token_id=999))).eos_token_id == 2


def test_splitting_special_tokens_still_cuts_out_user_defined_ones(write):
    tok = tokfw.load(write(ggufs.tiny_llama(add_bos_token=False, add_space_prefix=False)))
    assert tok.encode("<go><s>", split_special_tokens=True).tokens == ["<go>", "<0x3C>", "<0x73>", "<0x3E>"]


def test_a_repeated_merge_keeps_its_first_rank(write):
    assert tokfw.load(write(tiny_gpt2())).encode("abc").tokens == ["ab", "c"]


def test_a_well_known_name_makes_a_control_token(write):
    tok = tokfw.load(write(tiny_gpt2()))
    assert (tok.encode("<|im_end|>").ids, tok.decode([258])) == ([258], "")


def test_user_defined_tokens_decode_as_spelt_and_unused_ones_to_nothing(write):
    assert tokfw.load(write(tiny_gpt2())).decode([259, 260, 256]) == "ö!ab"
    keys = ggufs.tiny_llama()
    keys["tokens"][264], keys["token_type"][260] = "<g▁o>", 5
    assert tokfw.load(write(keys)).decode([263, 260, 264, 263]) == "ab<g▁o> ab"


def test_an_empty_token_gets_a_name(write):
    keys = ggufs.tiny_llama()
    keys["tokens"][261] = ""
    assert tokfw.load(write(keys)).id_to_token(261) == "[EMPTY_261]"


def test_bert_is_word_pieces_and_lowercases_unless_told_not_to(write):
    assert tokfw.load(write(tiny_bert())).encode("Ab é").tokens == ["[CLS]", "a", "##b", "[UNK]", "[SEP]"]
    cased = tokfw.load(write(tiny_bert() | {"normalizer.lowercase": False}))
    assert cased.encode("Ab é").tokens == ["[CLS]", "A", "##b", "é", "[SEP]"]


def test_algorithm_is_for_llama_vocabularies_only(write):
    with pytest.raises(tokfw.InputError, match="this one is gpt2"):
        tokfw.load(write(tiny_gpt2()), algorithm="unigram")


def test_byte_order_version_2_and_gzip_make_no_difference(write, load):
    big = write(ggufs.tiny_llama(), endianess=gguf.GGUFEndian.BIG).read_bytes()
    little = write(ggufs.tiny_llama()).read_bytes()
    assert big != little
    assert load(little) == load(big) == load(b"GGUF\2" + little[5:]) == load(gzip.compress(little))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (ggufs.tiny_llama(model="plamo2"), "tokenizer.ggml.model 'plamo2' cannot be read"),
        ({"tokens": ["a"]}, "holds no tokenizer"),
        ({"model": "llama"}, "tokenizer.ggml.tokens is missing"),
        ({"model": "gpt2", "tokens": ["a"]}, "tokenizer.ggml.merges is missing"),
        (tiny_gpt2(pre="new"), "tokenizer.ggml.pre 'new' is unknown"),
        (tiny_gpt2(merges=["ab"]), "tokenizer.ggml.merges holds 'ab'"),
        (tiny_gpt2(merges=["x y"]), "'xy' is not in the vocabulary"),
        (ggufs.tiny_llama(scores=[0.0]), "tokenizer.ggml.scores has 1 numbers for 265 tokens"),
        (ggufs.tiny_llama(tokens=[1, 2]), "tokenizer.ggml.tokens must be an array of strings"),
        (ggufs.tiny_llama(add_bos_token="yes"), "tokenizer.ggml.add_bos_token must be true or false"),
    ],
)
def test_a_bad_value_is_an_error_that_names_its_key(keys, message, write):
    with pytest.raises(tokfw.LoadError, match=message):
        tokfw.load(write(keys))


def test_version_1_is_refused(write, load):
    with pytest.raises(tokfw.LoadError, match="byte 4: GGUF version 1"):
        load(b"GGUF\1" + write(tiny_bert()).read_bytes()[5:])


def test_a_file_cut_anywhere_is_an_error_with_the_position(write, load):
    content = write(tiny_bert()).read_bytes()
    for size in range(4, len(content)):
        with pytest.raises(tokfw.LoadError, match=r"at byte \d+"):
            load(content[:size])


@contextlib.contextmanager
def in_little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


def test_the_weights_are_not_read(write):
    wanted = tokfw.load(path := write(ggufs.tiny_llama()))
    os.truncate(path, 40 << 30)
    with in_little_memory():
        assert tokfw.load(path) == wanted


@pytest.mark.parametrize("count", [1 << 26, 1 << 32, (1 << 64) - 1])
@pytest.mark.parametrize(("key", "skip"), [(b"model", 4), (b"tokens", 8), (b"scores", 8)])
def test_a_damaged_count_reads_no_weights_either(key, skip, count, write):
    content = bytearray((path := write(ggufs.tiny_llama())).read_bytes())
    struct.pack_into("<Q", content, content.index(key) + len(key) + skip, count)
    path.write_bytes(content)
    os.truncate(path, 40 << 30)
    message = rf"tokenizer\.ggml\.{key.decode()}', at byte \d+"
    with in_little_memory(), pytest.raises(tokfw.LoadError, match=message):
        tokfw.load(path)


@pytest.mark.filterwarnings("ignore::tokfw.TokfwWarning")
@pytest.mark.parametrize(
    "keys",
    [ggufs.tiny_llama(), ggufs.tiny_llama(model="t5"), tiny_gpt2(), tiny_bert()],
    ids=lambda keys: keys["model"],
)
@pytest.mark.slow
def test_random_damage_gives_a_tokenizer_or_an_error_of_tokfw(keys, write, load):
    assert 0 < damage.count_refused(write(keys).read_bytes(), load, trials=250) < 250
