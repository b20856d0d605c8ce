"""Real tokenizers through the JSON formats, against tokenizers."""

import json
import shutil

import pytest
import real
import samples
import tokenizers

import tokfw

TEXTS = samples.ADVERSARIAL + samples.fuzzed(150, markers=["</s>", "[MASK]", "<mask>", "<|endoftext|>"])
SHAPES = ["bert", "llm-jp-v2.2", "mistral-v1", "roberta", "smollm2", "t5"]


def assert_same_ids(ours, theirs):
    for text in TEXTS:
        assert ours.encode(text).ids == theirs.encode(text).ids, text
    pair, wanted = ours.encode("a b", "c"), theirs.encode("a b", "c")
    assert (pair.ids, pair.type_ids) == (wanted.ids, wanted.type_ids)


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.slow
def test_reference_reads_from_a_saved_file_what_it_reads_from_the_original(name):
    saved, original = tokenizers.Tokenizer.from_str(real.ours(name).to_str()), real.theirs(name)
    # An empty affix and none are the same thing.
    same = [tok.to_str().replace('fix":""', 'fix":null') for tok in (saved, original)]
    assert len(set(same)) == 1


@pytest.mark.filterwarnings("ignore:.*cannot hold offset trimming")
@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.slow
def test_ids_survive_the_way_to_version_2_and_back(name, tmp_path):
    real.ours(name).save(tmp_path / "t.json", format="json-2.0")
    again = tokfw.load(tmp_path / "t.json")
    assert_same_ids(again, real.theirs(name))
    assert again.strip_segment_space == (name == "llm-jp-v2.2")


@pytest.mark.parametrize("name", ["bert", "gpt2", "roberta"])
def test_vocabulary_files_give_the_ids_of_the_tokenizer_json(name, tmp_path):
    theirs = real.theirs(name)
    theirs.model.save(str(tmp_path))
    shutil.copy(real.hub_file(real.HUB[name], "config.json"), tmp_path)
    assert_same_ids(tokfw.load(tmp_path), theirs)


def sentencepiece_folder(folder, model, **config):
    shutil.copy(model, folder)
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def test_t5s_folder_without_its_tokenizer_json_has_the_sentinels_and_the_end(tmp_path):
    model = real.hub_file(real.HUB["t5"], "spiece.model")
    tok = tokfw.load(sentencepiece_folder(tmp_path, model, tokenizer_class="T5Tokenizer"))
    for text in ("The cat", "The <extra_id_0> sat<extra_id_99>"):
        assert tok.encode(text).ids == real.theirs("t5").encode(text).ids


@pytest.mark.parametrize(("config", "ids"), [({}, [1, 15359]), ({"add_bos_token": False}, [15359])])
def test_llamas_class_starts_a_text_unless_its_config_says_not_to(tmp_path, config, ids):
    model = real.data_file("vocab/mistral-v1/tokenizer.model")
    tok = tokfw.load(sentencepiece_folder(tmp_path, model, tokenizer_class="LlamaTokenizer", **config))
    assert tok.encode("Hi").ids == ids


def test_class_that_may_renumber_a_sentencepiece_model_is_reported(tmp_path):
    model = real.hub_file(real.HUB["t5"], "spiece.model")
    with pytest.warns(tokfw.TokfwWarning, match="PegasusTokenizer may renumber"):
        tokfw.load(sentencepiece_folder(tmp_path, model, tokenizer_class="PegasusTokenizer"))
