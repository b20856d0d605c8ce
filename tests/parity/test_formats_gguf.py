"""Real vocabularies through GGUF, against llama.cpp's recorded ids and against tokenizers."""

import json

import ggufs
import pytest
import real
import samples
import tokenizers

import tokfw

TEXTS = samples.ADVERSARIAL + samples.fuzzed(150, markers=["</s>", "<s>", "<SEP|LLM-jp>", "<|im_end|>"])
RECORDED = (
    "bert-bge deepseek-coder deepseek-llm falcon gemma-4 gpt-2 llama-spm mpt phi-3 qwen2 refact starcoder"
)


def vocabulary(name):
    return real.data_file(f"gguf/ggml-vocab-{name}.gguf")


def assert_same_ids(ours, theirs, **options):
    for text in TEXTS:
        assert ours.encode(text, **options).ids == theirs.encode(text, **options).ids, text


@pytest.mark.parametrize("name", RECORDED.split())
@pytest.mark.slow
def test_llama_cpps_vocabularies_give_the_ids_that_it_recorded(name):
    tok = tokfw.load(vocabulary(name))
    cases, results = (real.data_file(f"gguf/ggml-vocab-{name}.gguf.{end}") for end in ("inp", "out"))
    separator = "\n__ggml_vocab_test__\n"  # the newer files have none after their last text
    texts = cases.read_bytes().decode().removesuffix(separator).split(separator)
    assert [tok.encode(text, add_special_tokens=False, split_special_tokens=True).ids for text in texts] == [
        list(map(int, line.split())) for line in results.read_text().splitlines()
    ]


@pytest.mark.parametrize("name", ["gpt-2", "llama-spm", "deepseek-coder"])
def test_decoding_gives_the_text_back(name):
    tok = tokfw.load(vocabulary(name))
    for text in ("  Hello , wörld !\n", "it 's 猫 🙂"):
        assert tok.decode(tok.encode(text).ids) == text


@pytest.mark.parametrize("prefix", [True, False])
def test_a_unigram_vocabulary_gives_the_ids_of_its_tokenizer_json(prefix, tmp_path):
    """With no mark in front, it has the layout of Ruri v3."""
    path = ggufs.write(tmp_path / "m.gguf", **ggufs.llm_jp(), add_space_prefix=prefix)
    with pytest.warns(tokfw.TokfwWarning, match="runs Unigram"):
        tok = tokfw.load(path)
    theirs = real.theirs("llm-jp-v2.2")
    if not prefix:
        theirs.normalizer = tokenizers.normalizers.Replace(" ", "▁")
    assert_same_ids(tok, theirs, add_special_tokens=False)


@pytest.mark.filterwarnings("ignore::tokfw.TokfwWarning")
@pytest.mark.parametrize("name", ["bert", "gpt2", "llm-jp-v2.2", "mistral-v1", "smollm2"])
@pytest.mark.slow
def test_ids_survive_the_way_to_gguf_and_back_to_tokenizer_json(name, tmp_path):
    real.ours(name).save(tmp_path / "m.gguf", format="gguf")
    again, theirs = tokfw.load(tmp_path / "m.gguf"), real.theirs(name)
    assert again.get_vocab() == theirs.get_vocab()
    assert_same_ids(again, theirs)
    assert_same_ids(tokenizers.Tokenizer.from_str(again.to_str()), theirs)


@pytest.mark.filterwarnings("ignore::tokfw.TokfwWarning")
@pytest.mark.parametrize("name", ["bert", "mistral-v1", "roberta"])
def test_the_usual_templates_for_pairs_survive(name, tmp_path):
    real.ours(name).save(tmp_path / "m.gguf", format="gguf")
    ours, theirs = tokfw.load(tmp_path / "m.gguf").encode("a b", "c"), real.theirs(name).encode("a b", "c")
    assert (ours.ids, ours.type_ids) == (theirs.ids, theirs.type_ids)


@pytest.mark.parametrize("name", ["bert-bge", "falcon", "phi-3"])
def test_a_gguf_written_again_is_the_same_tokenizer(name, tmp_path):
    tok = tokfw.load(vocabulary(name))
    tok.save(tmp_path / "m.gguf", format="gguf")
    assert (tokfw.load(tmp_path / "m.gguf") == tok) is True


def test_scores_become_a_list_of_merges_that_tokenizers_runs_alike():
    tok = tokfw.load(vocabulary("llama-spm"))
    saved = tok.to_str()
    assert json.loads(saved)["model"]["type"] == "BPE"
    assert_same_ids(tok, tokenizers.Tokenizer.from_str(saved))
