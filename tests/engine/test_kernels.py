"""The compiled engine and each kernel give what their Python twins give.

TOKFW_FUZZ_SEEDS=1000:5000 tries other seeds.
"""

import json
import os
import random
import subprocess
import sys

import attrs
import pytest
import real
import samples
from pipelines import Composer

import tokfw
from tokfw import Place
from tokfw._decoding.detokenizer import Detokenizer
from tokfw._documents._records import parse_records
from tokfw._pipeline.pipeline import Pipeline
from tokfw._pipeline.steps import steps_of
from tokfw.kernel import is_compiled
from tokfw.sequences import members
from tokfw.text import BYTE_ALPHABET
from tokfw_plugins import normalizers, pre_tokenizers, split_cl100k, split_deepseek, split_gpt2, split_o200k
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.spm_gguf import MergeByScore
from tokfw_plugins.unigram import Unigram
from tokfw_plugins.wordlevel import WordLevel

pytestmark = [
    pytest.mark.skipif(not tokfw.accelerated(), reason="the kernels are not in use"),
    pytest.mark.filterwarnings("ignore::tokfw.TokfwWarning"),
]
SEEDS = range(*map(int, os.environ.get("TOKFW_FUZZ_SEEDS", "0:120").split(":")))
SCANNED = [
    *split_gpt2._SPELLINGS[:1],
    *split_cl100k._VARIANTS,
    *split_o200k._VARIANTS,
    *split_deepseek._VARIANTS,
]
ANY_WORD = WordLevel({"?": 0}, "?")


def twin_of(tok):
    return Pipeline(tok._vocabulary, steps_of(tok.normalizer), steps_of(tok.pre_tokenizer), tok.model)


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except tokfw.InputError as error:
        return str(error)


def assert_twins(tok, texts, places=(Place.START,), split_special=False):
    twin = twin_of(tok)
    assert type(tok._pipeline) is not Pipeline
    for text in texts:
        for place in places:
            for call in ("ids", "trace"):
                ours, theirs = (
                    outcome(getattr(p, call), text, split_special, place) for p in (tok._pipeline, twin)
                )
                assert ours == theirs, (call, text, place)


def vetoed_trace(pipeline, text):
    asked = []

    def veto(id_, start, end):
        asked.append((id_, start, end))
        return (start + end) % 2 == 0

    return outcome(pipeline.trace, text, False, Place.START, veto), sorted(asked)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_random_pipelines(seed):
    composer, tok = Composer(seed), None
    while not isinstance(tok, tokfw.Tokenizer):
        try:
            tok = tokfw.Tokenizer.from_str(json.dumps(composer.tokenizer()))
        except BaseException as error:  # the composer asks tokenizers, which may panic
            if isinstance(error, KeyboardInterrupt):
                raise
    if not tok.model.cacheable:
        tok = tok.replace(model=attrs.evolve(tok.model, dropout=None))
    texts = [composer.text([token.content for token in tok.added_tokens]) for _ in range(16)]
    texts.append(texts[0][:3] * 200 + "".join(texts))
    assert_twins(tok, texts, Place, split_special=seed % 4 == 0)
    twin = twin_of(tok)
    assert outcome(tok._pipeline.trace, tuple(texts), False) == outcome(twin.trace, tuple(texts), False)
    assert [*tok._pipeline.count_words(texts).items()] == [*twin.count_words(texts).items()]
    for text in texts:
        ours, theirs = vetoed_trace(tok._pipeline, text), vetoed_trace(twin, text)
        assert ours == theirs or isinstance(theirs[0], str), text
    decoding = Detokenizer(tok._vocabulary, tok.decoder)
    for _ in range(30):
        ids = composer.choices(range(tok.vocab_size + 1), k=composer.randint(0, 6))
        options = [composer.random() < 0.5 for _ in range(3)]
        assert outcome(tok._detokenizer.decode, ids, *options) == outcome(decoding.decode, ids, *options), ids


def mostly_ascii(rng):
    """Long enough for the scanners' masks, and with runs that cross from one mask into the next."""
    atoms = [*"  \n\n\r\t\x0b'//.(_aAzZ09stlrve", "'s", "'ll", "the", "123", "\n    ", "  "]
    atoms = rng.sample(atoms, rng.randint(3, len(atoms))) * 6 + rng.choices(samples.ATOMS, k=3)
    return "".join(rng.choice(atoms) * rng.choice([1] * 30 + [2, 5, 70]) for _ in range(rng.randint(1, 120)))


@pytest.mark.parametrize("pattern", SCANNED, ids=range(len(SCANNED)))
def test_scanners(pattern):
    rng, split = random.Random(SEEDS.start), pre_tokenizers.Split({"Regex": pattern}, "Removed", invert=True)
    assert is_compiled(split)
    texts = [*samples.ADVERSARIAL, *(mostly_ascii(rng) for _ in SEEDS)]
    tok = tokfw.Tokenizer(ANY_WORD, pre_tokenizer=split)
    for text in texts:
        assert tok.encode(text).offsets == list(split.split(text)), text


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_merge_by_score(seed):
    rng, letters = random.Random(seed), "abc▁é猫"
    pieces = {"".join(rng.choices(letters, k=rng.randint(1, 4))) for _ in range(60)}
    bytes_ = [f"<0x{byte:02X}>" for byte in range(rng.choice([0, 0xC4, 256]))]
    vocab = [(piece, -float(rng.randint(0, 9))) for piece in [*sorted(pieces), *bytes_]]
    some = {
        name: rng.sample(range(len(pieces)), rng.choice([0, 3])) for name in ("unmatched", "whole", "unused")
    }
    model = MergeByScore(vocab, rng.choice([0, 0, None]), bool(bytes_), **some)
    assert is_compiled(model)
    texts = ["".join(rng.choices(letters + "xж", k=rng.choice([1, 5, 20]))) for _ in range(30)]
    assert_twins(tokfw.Tokenizer(model), [*texts, "".join(rng.choices("abc", k=900))])


def spelt(text):
    return [BYTE_ALPHABET[byte] for byte in text.encode()]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_byte_level_merges_that_reach_across_characters(seed):
    rng, letters = random.Random(seed), "a éèжз猫犬狐😀"
    words = [spelt("".join(rng.choices(letters, k=4))) for _ in range(30)]
    tokens, merges = list(BYTE_ALPHABET), []
    for word in rng.choices(words, k=rng.choice([10, 40, 150])):
        if len(word) > 1:
            at = rng.randrange(len(word) - 1)
            merges.append((word[at], word[at + 1]))
            word[at : at + 2] = [word[at] + word[at + 1]]
            tokens.append(word[at])
    if seed % 3 == 0:  # no trainer makes this order, but a file may hold it
        rng.shuffle(merges)
    tokens += ["".join(spelt("".join(rng.choices(letters[2:], k=2)))) for _ in range(20)]
    vocab = {token: id_ for id_, token in enumerate(dict.fromkeys(tokens))}
    model = BPE(vocab, merges, ignore_merges=seed % 2 == 0)
    tok = tokfw.Tokenizer(model, pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=False))
    texts = ["".join(rng.choices(letters, k=rng.choice([2, 6, 200]))) for _ in range(20)]
    assert_twins(tok, [*texts, "".join(rng.choices(letters[2:-1], k=700))])


@pytest.mark.parametrize("seed", SEEDS)
def test_words_that_spell_a_token_but_may_not_merge_into_it(seed):
    rng, tokens, merges = random.Random(seed), ["a", "b", "c"][: 2 + seed % 2], []
    while len(merges) < 60:
        pair = tuple(rng.choices(tokens[: rng.randint(2, len(tokens))], k=2))
        if len("".join(pair)) < 15:
            merges.append(pair)
            tokens.append("".join(pair))
    if seed % 3 == 0:
        merges.sort(key=lambda pair: tokens.index("".join(pair)) + rng.randint(0, 8))
    vocab = {token: id_ for id_, token in enumerate(dict.fromkeys([*BYTE_ALPHABET, *tokens]))}
    tok = tokfw.Tokenizer(BPE(vocab, merges), pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=False))
    assert_twins(tok, tokens)


def test_decimals():
    from tokfw_plugins.format_json import _scores, _scores_kernel

    rng = random.Random(SEEDS.start)
    numbers = [rng.uniform(-1, 1) * 10 ** rng.randint(-6, 18) for _ in range(5000)]
    texts = [*map(repr, numbers), *(f"{n:.{rng.randint(1, 19)}f}" for n in numbers), "-0.0", "1E5", "2.5e-0"]
    assert [_scores_kernel.read_decimal(t).hex() for t in texts] == [
        _scores.read_decimal(t).hex() for t in texts
    ]


@pytest.mark.parametrize("seed", SEEDS[::6])
def test_json_lines(seed):
    from tokfw._documents._records_kernel import texts_of

    rng, taken = random.Random(seed), 0
    faults = [*(bytes([byte]) for byte in b'{}[]",:\\u0d-+.eE \t\0\x80\xc0\xed\xf5'), b"", b',"text":1']
    faults += [rb"\ud800", rb"\udc00", b"\xed\xa0\x80", b"\xe0\x80\x80", b"\xf4\x90\x80\x80"]
    for _ in range(300):
        text = "".join(rng.choices([*samples.ATOMS, *'"\\/\b'], k=rng.choice([0, 3, 40])))
        others = [0, -1.5e-7, 120, True, False, None, {}, [], {"text": [1, {"é": text}]}]
        record = {"a": rng.choice(others), "text": text, "te": rng.sample(others, 2)}
        line = json.dumps(record, ensure_ascii=rng.random() < 0.5).encode() + rng.choice([b"", b"\r\n"])
        assert [*map(str, texts_of([line, line], b"text"))] == [text, text]
        at = rng.randrange(len(line))
        line = line[:at] + rng.choice(faults) + line[at + rng.choice([0, 1, 1, 999]) :]
        if texts := texts_of([line], b"text"):
            assert [*map(str, texts)] == parse_records([line], 1, "utf-8", "text").texts, line
            taken += 1
    assert 10 < taken < 290


def test_unigram_rebases_long_sums_in_single_precision():
    rng = random.Random(0)
    pieces = {"".join(rng.choices("abé", k=rng.randint(1, 4))) for _ in range(60)}
    model = Unigram([("?", 0.0), *((p, -rng.uniform(90, 91)) for p in sorted(pieces))], 0, float32=True)
    assert_twins(tokfw.Tokenizer(model), ["".join(rng.choices("abéx", k=20_000))])


@pytest.mark.parametrize("name", ["NFC", "NFKD", "Lowercase", "BertNormalizer"])
@pytest.mark.slow
def test_normalizers_on_every_seventh_code_point(name):
    codes = [code for code in range(1, 0x30000, 7) if not 0xD800 <= code <= 0xDFFF]
    tok = tokfw.Tokenizer(Unigram([("<unk>", 0.0)], 0), normalizer=getattr(normalizers, name)())
    assert_twins(tok, ["".join(map(chr, codes)), "a" + "\u0301\u0323" * 100])


def test_ids_stay_right_when_the_cache_has_grown_and_been_emptied():
    digits = BPE({digit: int(digit) for digit in "0123456789"})
    tok = tokfw.Tokenizer(digits, pre_tokenizer=pre_tokenizers.WhitespaceSplit())
    words = [str(number) * (1 + number % 4) for number in range(400_000)]
    ids, _ = tok.encode_batch_flat([" ".join(words), " ".join(reversed(words))], threads=1)
    assert bytes(ids.tolist()) == "".join(words + words[::-1]).encode().translate(
        bytes(48) + bytes(range(208))
    )


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5", "mistral-v1", "qwen3", "deepseek-v3", "llm-jp-v2.2"])
@pytest.mark.slow
def test_every_stage_of_a_real_tokenizer_is_compiled(name):
    tok = real.ours(name)
    stages = [*members(tok.normalizer), *members(tok.pre_tokenizer), tok.model]
    assert [stage for stage in stages if not is_compiled(stage)] == []
    assert_twins(
        tok, [text[:1500] for corpus in ("en", "multi", "code") for text in real.documents(corpus)[::60]]
    )


def test_a_subclass_does_not_inherit_a_kernel():
    class Shouting(normalizers.Lowercase):
        def normalize(self, text):
            return [tokfw.Edit(0, len(text), text.upper())]

    assert tokfw.Tokenizer(WordLevel({"A": 0, "a": 1}), normalizer=Shouting()).encode("a").ids == [0]


def test_a_kernel_for_another_interface_is_left_out_with_a_warning():
    class Stale(normalizers.Lowercase):
        def kernel(self):
            return type("Kernel", (), {"interface": 0})()

    with pytest.warns(tokfw.TokfwWarning, match="Stale was built for another tokfw"):
        assert tokfw.Tokenizer(WordLevel({"A": 0, "a": 1}), normalizer=Stale()).encode("A").ids == [1]


@pytest.mark.slow
def test_the_portable_path_gives_the_same():
    command = [sys.executable, "-P", "-m", "pytest", "-q", __file__, "-k", "scanners or random or merge"]
    environment = os.environ | {"TOKFW_PORTABLE": "1", "TOKFW_FUZZ_SEEDS": "0:30"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:]
