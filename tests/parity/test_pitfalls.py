"""Places where tokenizers commonly go wrong. Values are tokenizers', but for the listed departures."""

import json

import attrs
import pytest
import real
from toys import numbered

from tokfw import AddedToken, InputError, Tokenizer, Truncation
from tokfw_plugins import normalizers, pre_tokenizers
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.unigram import Unigram


def encode(tokenizer, text, **options):
    tokenizer = real.ours(tokenizer) if isinstance(tokenizer, str) else tokenizer
    return tokenizer.encode(text, add_special_tokens=False, **options)


def from_json(**spec):
    return Tokenizer.from_str(json.dumps(spec))


def normalized(normalizer, text):
    """An unknown token of Unigram shows its text."""
    return "".join(Tokenizer(Unigram([("?", 0.0)], 0), normalizer=normalizer).encode(text).tokens)


# Loading


def test_a_merge_is_a_string_split_at_its_space():
    model = {"type": "BPE", "vocab": numbered("#", "a", "b", "##", "ab"), "merges": ["# #", "a b"]}
    assert from_json(model=model).encode("##ab").tokens == ["##", "ab"]


def test_the_halves_of_a_merge_given_as_a_pair_may_hold_spaces():
    model = {"type": "BPE", "vocab": numbered("a", " ", "b", "a "), "merges": [["a", " "]]}
    assert from_json(model=model).encode("a b").tokens == ["a ", "b"]


@pytest.mark.parametrize(
    ("name", "kind", "ids"),
    [
        ("gpt2", "BPE", [403, 71, 1324, 813]),
        ("bert", "WordPiece", [4895, 3270, 9397, 6588]),
        ("t5", "Unigram", [73, 107, 3096, 9203]),
    ],
)
def test_an_old_model_without_a_type_is_told_by_its_fields(name, kind, ids):
    assert (real.ours(name).model.type_name, encode(name, "unhappily").ids) == (kind, ids)


@pytest.mark.parametrize("old", [{}, {"add_prefix_space": True}])
def test_an_old_metaspace_prepends_always_and_splits(old):
    tokenizer = from_json(
        pre_tokenizer={"type": "Metaspace", "replacement": "▁", **old},
        model={"type": "WordLevel", "vocab": numbered("?", "▁a"), "unk_token": "?"},
    )
    assert tokenizer.encode("a a").tokens == ["▁a", "▁a"]


# Added tokens


def test_lstrip_swallows_white_space_which_is_narrower_than_isspace():
    encoding = encode("roberta", "Go \n<mask>")
    assert (encoding.ids, encoding.tokens[1]) == ([11478, 50264], " \n<mask>")
    assert encode("roberta", "Go\x1f<mask>").ids == [11478, 50139, 50264]


def test_a_normalized_token_is_itself_normalized():
    tokenizer = real.ours("mistral-v1").with_added_tokens([AddedToken("<go>", normalized=True)])
    assert encode(tokenizer, "a <go>").ids == [264, 32000]
    assert encode(tokenizer, "a<go>").ids == [264, 28789, 1644, 28767]


def test_splitting_special_tokens_leaves_other_added_tokens_whole():
    encoding = encode("qwen3", "<|im_end|><think>", split_special_tokens=True)
    assert encoding.ids == [27, 91, 318, 6213, 91, 29, 151667]


# Normalizers


def test_lowercasing_makes_no_final_sigma():
    assert encode("bert", "ΣΟΦΟΣ").ids == [1173, 29730, 29736, 29730, 29733]


def test_nfc_applies_before_a_byte_level_model():
    assert encode("qwen3", "ne\u0301e").ids == [130577]


def test_precompiled_replaces_a_short_grapheme_by_its_shortest_match():
    assert normalized(real.ours("t5").normalizer, "e\u0323\u0302") == "\u1eb9"
    assert normalized(real.ours("t5").normalizer, "\u1112\u1161") == "\u1112\u1161"


# Pre-tokenizers


def test_prepend_marks_every_segment():
    assert encode("mistral-v1", "a</s>b").ids == [264, 2, 287]
    assert encode("mistral-v1", " a").ids == [28705, 264]


def test_metaspace_first_marks_only_the_start_and_never_twice():
    metaspace = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    tokenizer = real.ours("mistral-v1").replace(normalizer=None, pre_tokenizer=metaspace)
    assert encode(tokenizer, "a</s>b").ids == [264, 2, 28726]
    assert encode(tokenizer, " a").ids == [264]


@pytest.mark.parametrize(
    ("regex", "text", "result"),
    [(r"\d{1,3}+", "1234567", "_"), ("^a|b$", "ab\nab", "__\n__"), (r"\h", "0f x", "__ x")],
)
def test_patterns_are_onigurumas(regex, text, result):
    assert normalized(normalizers.Replace({"Regex": regex}, "_"), text) == result


def test_classes_are_those_of_unicode_16():
    assert encode("deepseek-v3", "a \U0001fae9").ids == [67, 7351, 107, 105]
    assert encode("deepseek-v3", "a \U0001faea").ids == [67, 223, 3574, 107, 106]


# Models


def test_ignore_merges_gives_a_token_that_no_merges_reach():
    llama3 = real.ours("llama3")
    assert encode(llama3, " nhi\u1ec1u").ids == [100937]
    merging = llama3.replace(model=attrs.evolve(llama3.model, ignore_merges=False))
    assert encode(merging, " nhi\u1ec1u").ids == [308, 6151, 41038, 84]


def test_the_bytes_of_adjacent_unknowns_share_one_span_in_unigram():
    pieces = [("?", 0.0), ("a", -1.0), ("<0x0A>", -1.0)]
    encoding = Tokenizer(Unigram(pieces, 0, byte_fallback=True)).encode("a\n\na")
    assert (encoding.ids, encoding.offsets[1:3]) == ([1, 2, 2, 1], [(1, 3), (1, 3)])
    assert Tokenizer(Unigram(pieces, 0)).encode("a\n\na").ids == [1, 0, 1]


@pytest.mark.parametrize(("fuse_unk", "ids"), [(True, [1, 0, 1]), (False, [1, 0, 0, 1])])
def test_bpe_joins_adjacent_unknowns_only_under_fuse_unk(fuse_unk, ids):
    assert Tokenizer(BPE(numbered("?", "a"), unk_token="?", fuse_unk=fuse_unk)).encode("axya").ids == ids


def test_bpe_drops_a_byte_that_it_lacks_and_the_neighbours_merge():
    assert encode("smollm2", "!\x04!").ids == [10095]


def test_one_very_long_word_is_merged():
    assert encode("gpt2", "z" * 100_000).ids == [3019] * 50_000


# Offsets


def test_a_token_with_part_of_a_character_spans_all_of_it():
    assert encode("gpt2", "a 語b").offsets == [(0, 1), (1, 3), (2, 3), (2, 3), (3, 4)]


def test_an_expansion_points_at_its_character_and_a_dropped_one_shifts_nothing():
    assert encode("t5", "½ ok").offsets == [(0, 1), (0, 1), (0, 1), (2, 3), (2, 4)]
    assert encode("t5", "\x01big cat").offsets == [(1, 4), (5, 8)]


def test_trimming_takes_spaces_off_but_spares_a_prefix_space():
    roberta = real.ours("roberta")
    assert encode(roberta, " big  cat").offsets == [(1, 4), (5, 5), (6, 9)]
    prefixed = roberta.replace(
        pre_tokenizer=attrs.evolve(roberta.pre_tokenizer, add_prefix_space=True),
        post_processor=attrs.evolve(roberta.post_processor, add_prefix_space=True),
    )
    assert encode(prefixed, "big cat").offsets == [(0, 3), (4, 7)]


# Truncation and padding


def test_template_tokens_count_in_every_window():
    first = real.ours("bert").encode("a b c d e f g h", truncation=Truncation(6, stride=1))
    windows = [" ".join(window.tokens) for window in [first, *first.overflowing]]
    assert windows == ["[CLS] a b c d [SEP]", "[CLS] d e f g [SEP]", "[CLS] g h [SEP]"]


def test_the_stride_must_be_less_than_the_room_left():
    with pytest.raises(InputError, match="stride 4"):
        real.ours("bert").encode("a b c d e f g h", truncation=Truncation(6, stride=4))


def test_stored_padding_and_truncation_apply_unless_turned_off():
    minilm, texts = real.ours("minilm"), ["hi", "hi " * 300]
    assert [len(minilm.encode(text).ids) for text in texts] == [128, 128]
    assert [len(minilm.encode(text, truncation=None, padding=None).ids) for text in texts] == [3, 302]


# Decoding


def test_a_bad_byte_token_spoils_no_neighbour():
    assert real.ours("mistral-v1").decode([198, 172, 243, 162, 28708]) == "é\ufffd\ufffda"
