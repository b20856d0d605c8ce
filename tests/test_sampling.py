"""`with_sampling` and `seed=`, and the distributions of the reference libraries."""

import math
import multiprocessing
import pickle
import random
import warnings
from collections import Counter

import attrs
import pytest
import real
import sentencepiece
import tokenizers
import toys
from hypothesis import given, settings
from hypothesis import strategies as st

import tokfw
from tokfw import InputError, Token, Tokenizer
from tokfw._sampling import first_seed, random_numbers, tokenize_seeded
from tokfw.kernel import kernel_of
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.spm_gguf import MergeByScore
from tokfw_plugins.unigram import Unigram

TEXT = "the tide goes out and the tide comes in, 潮が引く " * 3
DRAWS = 6000

BYTES = [(f"<0x{byte:02X}>", 0.0) for byte in range(256)]
PIECES = [
    ("?", 0),
    ("a", -2),
    ("b", -2),
    ("aa", -3),
    ("ab", -1),
    ("aaa", -3),
    ("aab", -4),
    ("éa", -2),
    ("bb", 0),
]
MERGES = ["a b", "a a", "aa a", "a aa", "a ab", "b b"]
MODELS = {
    "BPE": BPE(toys.numbered(*dict(PIECES)), MERGES, unk_token="?", ignore_merges=True),
    "BPE with bytes": BPE(toys.numbered(*dict(PIECES + BYTES)), MERGES, byte_fallback=True),
    "BPE with marks": BPE(
        toys.numbered("?", "a", "#a", "#b", "ab", "#ab", "#aa"), ["#a #b", "a #b", "#a #a"], None, "?", "#"
    ),
    "MergeByScore": MergeByScore(PIECES, unk_id=0, unmatched=[0], whole=[8]),
    "MergeByScore with bytes": MergeByScore(PIECES + BYTES, byte_fallback=True, unused=[3]),
    "Unigram": Unigram(PIECES, unk_id=0, float32=True),
    "Unigram with bytes": Unigram(PIECES + BYTES, unk_id=0, byte_fallback=True),
}


def sampling():
    return tokfw.load("demo").with_sampling(0.3)


def drawn(tok, text):
    return Counter(tuple(tok.encode(text, add_special_tokens=False, seed=seed).ids) for seed in range(DRAWS))


def distance(ours, theirs):
    """How far two counts of samples are apart, in standard deviations of Pearson's chi-squared statistic.

    The reference libraries cannot be seeded reliably, so a test allows so much that chance never fails it.
    """
    common = [sample for sample in ours + theirs if ours[sample] + theirs[sample] >= 20]
    cells = [(ours[sample], theirs[sample]) for sample in common]
    cells.append((DRAWS - sum(a for a, _ in cells), DRAWS - sum(b for _, b in cells)))
    statistic = sum((a - b) ** 2 / (a + b) for a, b in cells if a + b)
    assert len(cells) > 10
    return (statistic - len(cells)) / math.sqrt(2 * len(cells))


@pytest.mark.parametrize(
    ("name", "text"), [("gpt2", "unbelievable tides"), ("mistral-v1", "unbelievable sea")]
)
@pytest.mark.slow
def test_dropout_has_the_distribution_of_tokenizers(name, text):
    reference = real.theirs(name)
    reference.model.dropout = 0.5
    theirs = Counter(tuple(reference.encode(text, add_special_tokens=False).ids) for _ in range(DRAWS))
    assert distance(drawn(real.ours(name).with_sampling(0.5), text), theirs) < 9
    assert distance(drawn(real.ours(name).with_sampling(0.6), text), theirs) > 9


@pytest.mark.parametrize(
    ("name", "text"), [("llama2", "the    tides"), ("llm-jp-v2.2", "international 東京都🦩")]
)
@pytest.mark.slow
def test_samples_have_the_distribution_of_sentencepiece(name, text):
    path = real.data_file(f"vocab/{name}/tokenizer.model")
    reference, tok = sentencepiece.SentencePieceProcessor(str(path)), tokfw.load(path)
    options = {"enable_sampling": True, "alpha": 0.2, "nbest_size": -1}
    theirs = Counter(tuple(reference.encode(text, **options)) for _ in range(DRAWS))
    assert distance(drawn(tok.with_sampling(0.2), text), theirs) < 9
    assert distance(drawn(tok.with_sampling(0.3), text), theirs) > 9


def test_unigram_draws_each_split_in_proportion_to_its_weight():
    tok = Tokenizer(Unigram([("a", math.log(1)), ("aa", math.log(4)), ("aaa", math.log(9))]))
    weights = {(0, 0, 0): 1, (0, 1): 2, (1, 0): 2, (2,): 3}  # Their square roots, as alpha is 0.5.
    counts = drawn(tok.with_sampling(0.5), "aaa")
    assert {ids: count / DRAWS for ids, count in counts.items()} == pytest.approx(
        {ids: weight / 8 for ids, weight in weights.items()}, abs=0.02
    )


def test_unigram_with_no_unknown_token_keeps_to_the_splits_that_exist():
    tok = Tokenizer(Unigram([("a", -1), ("ab", -1), ("c", -1)])).with_sampling(0)
    assert {tuple(tok.encode("abc", seed=seed).ids) for seed in range(20)} == {(1, 2)}
    with pytest.raises(InputError, match="no piece covers 'd'"):
        tok.encode("ad")


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=40)
@given(
    word=st.text("aaabé猫", min_size=1, max_size=40),
    strength=st.sampled_from([0.1, 0.5, 0.9, 1]),
    seed=st.integers(0, 2**64 - 1),
)
def test_the_kernels_draw_the_sample_that_python_draws(name, word, strength, seed):
    model = MODELS[name].with_sampling(strength)
    assert kernel_of(model) is not None or not tokfw.accelerated()
    encoding, tokens = (
        Tokenizer(model).encode(word, seed=seed),
        tokenize_seeded(model, word, first_seed(seed, [word])),
    )
    assert encoding.ids == [token.id for token in tokens]
    assert encoding.offsets == [(token.start, token.end) for token in tokens]


def test_the_random_numbers_are_those_of_splitmix64():
    """The first outputs of the published generator for the state 0."""
    numbers = random_numbers(0)
    assert [int(next(numbers) * 2**53) for _ in range(2)] == [
        0xE220A8397B1DCDAF >> 11,
        0x6E789E6AA1B965F4 >> 11,
    ]


def test_a_sample_depends_on_the_seed_and_the_text_alone():
    # Only the kernels use threads, and only for a batch that is large enough.
    tok, texts = sampling(), [f"{n} {TEXT}" for n in range(1500 if tokfw.accelerated() else 20)]
    expected = [tok.encode(text, seed=5).ids for text in texts]
    for threads in (1, 3):
        assert [each.ids for each in tok.encode_batch(texts[::-1], seed=5, threads=threads)] == expected[::-1]
    assert list(tok.encode_batch_flat(texts, seed=5)[0]) == [id_ for ids in expected for id_ in ids]
    assert tok.encode(texts[0], seed=6).ids != expected[0]


def test_texts_that_start_alike_do_not_share_their_first_sample():
    firsts = {sampling().encode(f"the tide {n}", seed=1).tokens[0] for n in range(40)}
    assert len(firsts) > 1


def ids_under_seed_5(pickled):
    return pickle.loads(pickled).encode(TEXT, seed=5).ids


@pytest.mark.slow
def test_another_process_draws_the_same_sample_without_kernels(monkeypatch):
    monkeypatch.setenv("TOKFW_PURE", "1")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        theirs = pool.apply(ids_under_seed_5, [pickle.dumps(sampling())])
    assert theirs == sampling().encode(TEXT, seed=5).ids


def test_with_no_seed_samples_differ_and_follow_pythons_random():
    def batch():
        return [tuple(each.ids) for each in sampling().encode_batch([TEXT] * 5)]

    random.seed(3)
    first = batch()
    random.seed(3)
    assert batch() == first != batch()
    assert len(set(first)) == 5


@pytest.mark.parametrize("name", ["BPE", "MergeByScore"])
def test_no_dropout_is_the_plain_model(name):
    assert MODELS[name].with_sampling(0.5).with_sampling(0) == MODELS[name]


@pytest.mark.parametrize("name", ["BPE", "MergeByScore", "Unigram"])
@pytest.mark.parametrize("strength", [-0.1, 1001, float("nan"), "0.1", None, True])
def test_a_bad_strength_is_named(name, strength):
    with pytest.raises(InputError, match="strength"):
        Tokenizer(MODELS[name]).with_sampling(strength)


def test_a_model_that_cannot_sample_says_so():
    with pytest.raises(InputError, match="WordPiece cannot sample"):
        toys.bert().with_sampling(0.1)


def test_a_subclass_keeps_its_own_tokenize_and_so_refuses_a_seed():
    @attrs.frozen
    class Doubled(BPE):
        def tokenize(self, word):
            return [Token(0, 0, 1)] * 2

    tok = Tokenizer(Doubled({"a": 0}, dropout=0.5))
    assert tok.encode("a").ids == [0, 0]
    with pytest.raises(InputError, match="cannot repeat the samples of Doubled"):
        tok.encode("a", seed=1)


@pytest.mark.parametrize("name", ["MergeByScore with bytes", "Unigram with bytes"])
@pytest.mark.parametrize("format_", ["json", "json-2.0", "gguf", "sentencepiece"])
def test_a_file_that_cannot_hold_the_setting_warns(name, format_, tmp_path):
    model = attrs.evolve(MODELS[name], vocab=[(piece, score - 0.5) for piece, score in MODELS[name].vocab])
    with warnings.catch_warnings(record=True, action="always") as warned:
        toys.llama().replace(model=model, added_tokens=[]).with_sampling(0.1).save(
            tmp_path / "saved", format_
        )
        assert tokfw.load(tmp_path / "saved").model.cacheable
    assert sum("will not sample" in str(warning.message) for warning in warned) == 1
    if format_ == "json":
        tokenizers.Tokenizer.from_file(str(tmp_path / "saved"))
