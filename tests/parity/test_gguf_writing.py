import attrs
import ggufs
import pytest

import tokfw
from tokfw import AddedToken
from tokfw.text import BYTE_ALPHABET
from tokfw_plugins import decoders, normalizers, pre_tokenizers
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.spm_gguf import from_vocab
from tokfw_plugins.wordlevel import WordLevel

BYTE_LEVEL = tokfw.Tokenizer(
    BPE({symbol: id_ for id_, symbol in enumerate([*BYTE_ALPHABET, "ab"])}, [("a", "b")]),
    pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=False),
    decoder=decoders.ByteLevel(),
)


@pytest.fixture
def keys_of(tmp_path):
    def save(tok):
        tok.save(tmp_path / "t.gguf", format="gguf")
        return ggufs.read(tmp_path / "t.gguf")

    return save


def test_added_tokens_roles_and_templates_are_written(keys_of):
    tok = BYTE_LEVEL.with_added_tokens([AddedToken("<end>", special=True), "<think>"])
    keys = keys_of(tok.replace(eos_token="<end>", chat_template={"default": "A", "rag": "B"}))
    assert (keys["model"], keys["pre"], keys["merges"]) == ("gpt2", "gpt-2", ["a b"])
    assert (keys["tokens"][-3:], keys["token_type"][-3:]) == (["ab", "<end>", "<think>"], [1, 3, 4])
    assert (keys["eos_token_id"], keys["add_bos_token"], keys["add_eos_token"]) == (257, False, False)
    assert (keys["tokenizer.chat_template"], keys["tokenizer.chat_template.rag"]) == ("A", "B")


def test_a_gap_in_the_ids_gets_an_unused_token(keys_of):
    model = attrs.evolve(BYTE_LEVEL.model, vocab=BYTE_LEVEL.model.vocab | {"ab": 257})
    keys = keys_of(BYTE_LEVEL.replace(model=model))
    assert (keys["tokens"][-2:], keys["token_type"][-2:]) == (["[PAD256]", "ab"], [5, 1])


def test_an_infill_marker_is_named_so_that_it_keeps_its_type(keys_of, tmp_path):
    assert keys_of(BYTE_LEVEL.with_added_tokens(["<|fim_prefix|>"]))["fim_pre_token_id"] == 257
    assert tokfw.load(tmp_path / "t.gguf").decode([257]) == "<|fim_prefix|>"


def test_a_piece_scores_minus_the_index_of_its_first_merge(keys_of):
    tokens = [*ggufs.BYTES, "a", "b", "▁", "▁ab", "▁a", "ab"]
    merges = [("a", "b"), ("▁", "ab"), ("▁", "a"), ("▁a", "b")]
    tok = tokfw.Tokenizer(
        BPE({token: id_ for id_, token in enumerate(tokens)}, merges, byte_fallback=True),
        normalizer=normalizers.Replace(" ", "▁"),
        decoder=[decoders.Replace("▁", " "), decoders.ByteFallback()],
    )
    keys = keys_of(tok)
    assert (keys["model"], keys["scores"][-3:], keys["add_space_prefix"]) == ("llama", [-1, -2, 0], False)


def test_fractional_merge_scores_become_ranks_so_that_nobody_runs_unigram(keys_of):
    tiny = ggufs.tiny_llama()
    scores = [score / 4 for score in tiny["scores"]]
    keys = keys_of(from_vocab(tiny["tokens"], scores, tiny["token_type"], algorithm="merge"))
    assert keys["scores"][259:264] == [-3, -4, -5, -1, -2]


@pytest.mark.parametrize(
    ("changes", "loss"),
    [
        ({"normalizer": normalizers.NFC()}, "NFC"),
        ({"truncation": tokfw.Truncation(8)}, "truncation"),
        ({"added_tokens": [AddedToken("<m>", lstrip=True)]}, "lstrip.*'<m>'"),
        ({"added_tokens": ["<|im_end|>"]}, "goes by the name"),
        ({"model": attrs.evolve(BYTE_LEVEL.model, ignore_merges=True)}, "ignore_merges off"),
        ({"split_special_tokens": True}, "split_special_tokens"),
        ({"decoder": None}, "no decoder"),
    ],
)
def test_a_small_loss_is_a_warning_that_names_it(changes, loss, keys_of):
    with pytest.warns(tokfw.TokfwWarning, match=loss):
        keys_of(BYTE_LEVEL.replace(**changes))


@pytest.mark.parametrize(
    ("changes", "what"),
    [
        ({"normalizer": normalizers.Lowercase()}, "the normalizer Lowercase"),
        ({"pre_tokenizer": pre_tokenizers.ByteLevel(add_prefix_space=True)}, "a ByteLevel .* adds a space"),
        ({"pre_tokenizer": [pre_tokenizers.Digits(), BYTE_LEVEL.pre_tokenizer]}, "the split patterns"),
        ({"pre_tokenizer": pre_tokenizers.Whitespace()}, "the pre-tokenizer Whitespace"),
        ({"model": WordLevel({"?": 0}, "?")}, "a WordLevel model"),
        ({"model": attrs.evolve(BYTE_LEVEL.model, dropout=0.5)}, "a BPE model's dropout"),
    ],
)
def test_a_pipeline_that_gguf_cannot_express_is_an_error_and_leaves_no_file(changes, what, keys_of, tmp_path):
    with pytest.raises(tokfw.InputError, match=f"GGUF cannot hold {what}"):
        keys_of(BYTE_LEVEL.replace(**changes))
    assert list(tmp_path.iterdir()) == []
