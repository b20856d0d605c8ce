"""Real models' folders without their tokenizer.json, against AutoTokenizer."""

import pytest
import real
import sentencepiece
from model_folders import TEXTS, assert_agrees, write

import tokfw

pytestmark = pytest.mark.slow

CONFIG, BPE = "tokenizer_config.json", "vocab.json merges.txt"
IN_DATA = {
    "folders/albert": f"spiece.model {CONFIG}",
    "folders/marian-en-pt": f"source.spm target.spm vocab.json config.json generation_config.json {CONFIG}",
    "folders/sdxl-clip": f"{BPE} special_tokens_map.json {CONFIG}",
    "folders/xlnet": "spiece.model",
    "vocab/llama2": "tokenizer.model",
}
CONFIGS = {
    "folders/xlnet": {"tokenizer_class": "XLNetTokenizer"},
    "vocab/llama2": {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True},
}
ON_HUB = {
    "FacebookAI/xlm-roberta-base": "sentencepiece.bpe.model config.json",
    "google-t5/t5-small": f"spiece.model {CONFIG}",
    "sentence-transformers/all-mpnet-base-v2": f"vocab.txt special_tokens_map.json {CONFIG}",
    "openai/whisper-tiny": f"{BPE} added_tokens.json {CONFIG}",
    "facebook/wav2vec2-base-960h": f"vocab.json config.json {CONFIG}",
}


def texts():
    return ["a — b –19", *real.documents("code")[0].split("\n\n")[:40]]


@pytest.mark.parametrize("name", IN_DATA)
def test_folder_of_the_test_data_agrees(tmp_path, name):
    files = {file: real.data_file(f"{name}/{file}").read_bytes() for file in IN_DATA[name].split()}
    assert_agrees(write(tmp_path / "model", {CONFIG: CONFIGS.get(name)} | files), texts=texts())


@pytest.mark.parametrize("repo", ON_HUB)
def test_folder_of_the_hub_agrees(tmp_path, repo):
    files = {file: real.hub_file(repo, file).read_bytes() for file in ON_HUB[repo].split()}
    assert_agrees(write(tmp_path / "model", files), texts=texts(), decodes="wav2vec2" not in repo)


def test_mistrals_own_folder_has_sentencepieces_ids():
    path = real.data_file("folders/mistral-v7/tokenizer.model.v7")
    ours, theirs = tokfw.load(path.parent), sentencepiece.SentencePieceProcessor(str(path))
    for text in [*TEXTS, *texts(), "[INST] Hello [/INST]"]:
        assert ours.encode(text).ids == [1, *theirs.encode(text)], text
