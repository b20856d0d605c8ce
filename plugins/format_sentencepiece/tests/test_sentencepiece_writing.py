"""The `.model` files that tokfw writes, as sentencepiece reads them."""

import io
import warnings

import pytest
import real
import sentencepiece

import tokfw
from tokfw import InputError, Tokenizer, TokfwWarning, specs
from tokfw.training import extend, prune, train

AWKWARD = [
    "",
    " ",
    "  two  spaces ",
    "a\n\tb\r\n",
    "ｆｕｌｌ ① 🦩 <0x41> 2020",
    " " * 37 + "x",
    "<sep>a <sep>",
]


def thai():
    texts = [text[:400] for text in real.documents("multi")]
    return [text for text in texts if sum("ก" <= c <= "๛" for c in text) > len(text) / 2][:120]


def english():
    return [text[:500] for text in real.documents("en")[:80]]


def check_alike(tok, path, texts):
    tok.save(path, "sentencepiece")
    reference = sentencepiece.SentencePieceProcessor(str(path))
    assert {reference.id_to_piece(id_): id_ for id_ in range(len(reference))} == tok.get_vocab()
    for text in [*texts, *AWKWARD]:
        ids = tok.encode(text, add_special_tokens=False).ids
        assert reference.encode(text) == ids
        assert reference.decode(ids) == tok.decode(ids)
    return reference


@pytest.mark.parametrize(
    "options",
    [
        {"model_type": "bpe", "user_defined_symbols": "<sep>", "pad_id": 3, "unk_surface": "?"},
        {"model_type": "bpe", "treat_whitespace_as_suffix": True, "byte_fallback": True, "bos_id": -1},
        {"model_type": "unigram", "user_defined_symbols": "<sep>", "eos_piece": "<end>"},
        {"model_type": "unigram", "normalization_rule_name": "identity", "remove_extra_whitespaces": False},
    ],
    ids=str,
)
def test_a_model_of_sentencepieces_own_comes_back_whole(options, tmp_path):
    texts, model = english(), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts[:30]), model_writer=model, vocab_size=500, minloglevel=2, **options
    )
    (tmp_path / "old.model").write_bytes(model.getvalue())
    tok, old = (
        tokfw.load(tmp_path / "old.model"),
        sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()),
    )
    new = check_alike(tok, tmp_path / "new.model", texts[30:40])
    assert tokfw.load(tmp_path / "new.model") == tok
    for role in ("unk_id", "bos_id", "eos_id", "pad_id"):
        assert getattr(new, role)() == getattr(old, role)()


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        lambda tok, texts: train(tok, texts, 900, ["<extra>"], character_coverage=0.99),
        lambda tok, texts: extend(tok, texts, 400),
        lambda tok, texts: extend(tok, texts, 400, whole_words=True),
        lambda tok, texts: prune(tok, texts, 900)[0],
    ],
    ids=["trained", "extended", "extended across words", "pruned"],
)
def test_sentencepiece_reads_a_changed_llama_alike(change, tmp_path):
    old, texts = tokfw.load(real.data_file("vocab/llama2/tokenizer.model")), thai() + english()[:20]
    new = change(old, texts[::2])
    reference = check_alike(new, tmp_path / "new.model", texts[1::2])
    assert (reference.bos_id(), reference.eos_id()) == (new.bos_token_id, new.eos_token_id)


@pytest.mark.slow
def test_a_list_of_merges_becomes_scores(tmp_path):
    new = extend(real.ours("mistral-v1"), thai()[::2], 200)
    with pytest.warns(TokfwWarning, match="holds no template"):
        check_alike(new, tmp_path / "new.model", thai()[1::2] + english())


def toy(model=None, **stages):
    model = {"type": "MergeByScore", "vocab": [["?", 0], ["▁", 0], ["a", 0]], "unk_id": 0} | (model or {})
    model = {key: value for key, value in model.items() if value is not ...}
    usual = {"normalizer": specs.replace(" ", "▁"), "decoder": specs.replace("▁", " ")}
    return Tokenizer.from_spec({"model": model, **usual, **stages})


def bpe(tokens, merges, **options):
    vocab = {token: id_ for id_, token in enumerate(["?", *tokens])}
    return {
        "type": "BPE",
        "vocab": vocab,
        "merges": merges,
        "unk_id": ...,
        "unk_token": "?",
        "fuse_unk": True,
    } | options


def test_scores_that_float32_would_round_together_keep_their_order(tmp_path):
    vocab = [["?", 0], ["a", 0], ["b", 0], ["ab", -1e9 - 1], ["ba", -1e9]]
    toy({"vocab": vocab}).save(tmp_path / "a.model", "sentencepiece")
    assert sentencepiece.SentencePieceProcessor(str(tmp_path / "a.model")).encode("aba") == [1, 4]


@pytest.mark.parametrize(
    ("tok", "message"),
    [
        (toy(normalizer={"type": "Lowercase"}), "the normalizer Lowercase"),
        (toy(pre_tokenizer=specs.byte_level()), "the pre-tokenizer ByteLevel"),
        (toy({"unk_id": None}), "neither an unknown token nor byte fallback"),
        (toy({"byte_fallback": True}), "without the token <0x00>"),
        (toy({"vocab": [["?", 0], ["\0", 0]]}), "holds a NUL"),
        (toy({"type": "Unigram", "vocab": [["?", 0], ["?", 0]], "float32": True}), "a token that has two"),
        (toy({"type": "WordLevel", "vocab": {"a": 0}, "unk_id": ...}), "a WordLevel model"),
        (toy(bpe("a", [], end_of_word_suffix="_")), "end_of_word_suffix"),
        (toy(bpe("a", [], vocab={"?": 5})), "gaps"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_the_file_cannot_hold_is_an_error(tok, message, tmp_path):
    with pytest.raises(InputError, match=f"cannot hold .*{message}"):
        tok.save(tmp_path / "a.model", "sentencepiece")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("tok", "message"),
    [
        (toy({"type": "Unigram"}), "float32"),
        (toy(bpe(["a", "b", "ab", "ba", "aba"], ["a b", "b a", "a ba"])), "such as 'aba'"),
        (toy(bpe("a", [], fuse_unk=False)), "a whole run"),
        (toy(normalizer=None, pre_tokenizer=specs.metaspace()), "unlike Metaspace"),
        (toy(decoder=None), "no decoder"),
        (toy(eos_token="a"), "only a control piece as its eos_token"),
        (toy(added_tokens=[specs.added_token("<m>", lstrip=True)]), "no lstrip"),
        (toy().replace(truncation=tokfw.Truncation(5)), "the stored truncation"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_small_loss_is_one_warning(tok, message, tmp_path):
    with warnings.catch_warnings(record=True, action="always") as warned:
        tok.save(tmp_path / "a.model", "sentencepiece")
    assert [message in str(warning.message) for warning in warned] == [True]
