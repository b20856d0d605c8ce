"""What a folder's config says about tokens, and what a saved folder says again."""

import json
import pickle

import attrs
import pytest
from model_folders import write

import tokfw
from tokfw import InputError, LoadError, TokfwWarning, specs
from tokfw_plugins.format_json import _read_v1

TOKENS = ["?", "<s>", "</s>", "a", "<spare>"]
WORDS = {"type": "WordLevel", "vocab": {token: id_ for id_, token in enumerate(TOKENS)}, "unk_token": "?"}
PIECES = {"type": "Unigram", "vocab": [[token, -1.0] for token in TOKENS], "unk_id": 0}
BERT = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na"
MODELS = pytest.mark.parametrize("model", [WORDS, PIECES], ids=["vocabulary of ids", "vocabulary as a list"])


def load(path, config, /, model=WORDS, added=(), **others):
    files = {"tokenizer.json": {"model": model, "added_tokens": list(added)}, "tokenizer_config.json": config}
    return tokfw.load(write(path, files | {f"{name}.json": value for name, value in others.items()}))


def listing(**contents):
    return {"added_tokens_decoder": {id_[1:]: {"content": token} for id_, token in contents.items()}}


def saved(tok, path):
    """The config of a saved copy, and the copy."""
    tok.save(f"{path}/copy/")
    return json.loads((path / "copy" / "tokenizer_config.json").read_bytes()), tokfw.load(path / "copy")


# Tokens and ids


@MODELS
def test_stated_ids_hold_across_a_gap_and_in_a_saved_copy(tmp_path, model):
    tok = load(tmp_path, listing(_9="<x>", _7="<y>") | {"pad_token": "<new>"}, model)
    assert tok.encode("<x><y><new>").ids == saved(tok, tmp_path)[1].encode("<x><y><new>").ids == [9, 7, 10]


@MODELS
def test_stated_id_renames_a_spare_token(tmp_path, model):
    tok = load(tmp_path, listing(_4="<turn>", _5="<end>"), model, [specs.added_token("<reserved>", 5)])
    assert (tok.encode("<turn><end>").ids, tok.token_to_id("<spare>"), tok.vocab_size) == ([4, 5], None, 6)


def test_stated_ids_hold_for_a_model_with_fields_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr("tokfw._discovery.registry._registered", {})

    @tokfw.register
    @attrs.frozen
    class Spelt(tokfw.Model):
        letters: str

        def get_vocab(self):
            return {letter: id_ for id_, letter in enumerate(self.letters)}

        def tokenize(self, word):
            return [tokfw.Token(self.letters.index(letter), i, i + 1) for i, letter in enumerate(word)]

    config = listing(_5="<x>") | {"eos_token": "c", "pad_token": "<pad>"}
    tok = load(tmp_path, config, {"type": "Spelt", "letters": "abc"}, config={"bos_token_id": 1})
    assert (tok.encode("a<x>").ids, tok.bos_token, tok.eos_token_id, tok.pad_token_id) == ([0, 5], "b", 2, 6)


def test_stated_ids_may_swap_those_of_two_added_tokens(tmp_path):
    added = [specs.added_token("x", 5), specs.added_token("y", 6)]
    assert load(tmp_path, listing(_5="y", _6="x"), added=added).encode("xy").ids == [6, 5]


@MODELS
@pytest.mark.parametrize(
    ("config", "message"),
    [
        (listing(_5="a"), "the vocabulary has it at 3"),
        (listing(_3="<x>"), "that is the id of 'a'"),
        (listing(_5="<x>", _6="<x>"), "also the id 5"),
        (listing(_4000000000="<x>"), "4000000000"),
    ],
)
def test_stated_id_that_cannot_hold_is_refused(tmp_path, model, config, message):
    with pytest.raises(LoadError, match=message):
        load(tmp_path, config, model)


def test_listed_flags_override_those_of_the_tokenizer_json(tmp_path):
    config = {"added_tokens_decoder": {"5": {"content": "<x>", "special": True, "lstrip": True}}}
    (token,) = load(tmp_path, config, added=[specs.added_token("<x>", 5)]).added_tokens
    assert (token.special, token.lstrip) == (True, True)


@pytest.mark.parametrize(("name", "special"), [("PreTrainedTokenizerFast", False), ("GPT2Tokenizer", True)])
def test_role_makes_an_added_token_special_but_not_under_the_plain_class(tmp_path, name, special):
    tok = load(tmp_path, {"tokenizer_class": name, "eos_token": "<x>"}, added=[specs.added_token("<x>", 5)])
    assert tok.added_tokens[0].special is special


def test_tokens_that_only_the_config_names_are_numbered_as_in_transformers(tmp_path):
    config = {
        "additional_special_tokens": ["<1>"],
        "image_token": "<2>",
        "mask_token": "<3>",
        "pad_token": "<4>",
    }
    assert load(tmp_path, config).encode("<4><3><2><1>").ids == [5, 6, 7, 8]


def test_every_key_that_names_a_token_is_a_role(tmp_path):
    config = {"cls_token": "<s>", "extra_special_tokens": {"eot_token": "</s>"}, "add_bos_token": False}
    tok = load(tmp_path, config | {"use_auth_token": "secret"})
    assert tok.named_tokens == {"unk_token": "?", "cls_token": "<s>", "eot_token": "</s>"}
    assert "secret" not in str(saved(tok, tmp_path)[0])


def test_config_sets_the_default_of_split_special_tokens(tmp_path):
    tok = load(tmp_path, {"eos_token": "</s>", "split_special_tokens": True})
    assert tok.encode("a</s>").ids == saved(tok, tmp_path)[1].encode("a</s>").ids == [0]


@pytest.mark.parametrize(
    ("others", "ids"),
    [
        ({"generation_config": {"eos_token_id": [4, 2]}, "config": {"eos_token_id": [1]}}, (2, 4)),
        ({"generation_config": {"eos_token_id": 4}}, (2, 4)),
        ({"generation_config": {"eos_token_id": [4.0, "1"]}}, (2, 4, 1)),
        ({"config": {"text_config": {"eos_token_id": [2, 1]}}}, (2, 1)),
        ({"config": {"eos_token_id": 3}}, (2,)),
    ],
)
def test_stop_tokens_come_from_the_generation_config_or_a_list_and_are_saved(tmp_path, others, ids):
    tok = load(tmp_path, {"eos_token": "</s>"}, **others)
    assert tok.stop_token_ids == saved(tok, tmp_path)[1].stop_token_ids == ids


def test_stop_id_outside_the_vocabulary_is_reported(tmp_path):
    with pytest.warns(TokfwWarning, match="generation_config.json has eos_token_id 99"):
        assert load(tmp_path, {}, generation_config={"eos_token_id": [99, 2]}).stop_token_ids == (2,)
    with pytest.warns(TokfwWarning, match="eos_token_id in generation_config.json must be a whole number"):
        assert load(tmp_path, {}, generation_config={"eos_token_id": ["</s>", 2]}).stop_token_ids == (2,)


def test_template_of_a_processor_counts_where_there_is_no_other(tmp_path):
    assert load(tmp_path, {}, chat_template={"chat_template": "p"}).chat_template == "p"
    assert load(tmp_path, {"chat_template": "c"}).chat_template == "c"


@pytest.mark.parametrize(
    "options", [{"tokenizer_class": "Unheard"}, {"tokenizer_class": 1}, {"do_lower_case": 1}]
)
def test_wrong_option_is_an_input_error(tmp_path, options):
    with pytest.raises(InputError):
        tokfw.load(write(tmp_path, {"vocab.txt": BERT}), **options)


# Saving


def bert(path, **config):
    config = {
        "tokenizer_class": "BertTokenizerFast",
        "model_max_length": 512,
        "add_bos_token": False,
    } | config
    return tokfw.load(write(path, {"vocab.txt": BERT, "tokenizer_config.json": config}))


def test_saved_config_keeps_the_sources_keys_but_not_its_paths(tmp_path):
    tok = bert(tmp_path, own={"key": [1]}, name_or_path="/home/x", vocab_file="/home/x/vocab.txt")
    tok = pickle.loads(pickle.dumps(tok.with_added_tokens(["new"]).replace(eos_token="[SEP]")))
    config, copy = saved(tok, tmp_path)
    assert (config["tokenizer_class"], config["model_max_length"]) == ("BertTokenizerFast", 512)
    assert (config["own"], config["mask_token"], copy) == ({"key": [1]}, "[MASK]", tok)
    assert "/home" not in str(config)


@pytest.mark.parametrize(
    "change",
    [
        lambda tok: {"normalizer": attrs.evolve(tok.normalizer, lowercase=False)},
        lambda tok: {"post_processor": None},
        lambda tok: {"model": attrs.evolve(tok.model, max_input_chars_per_word=5)},
        lambda tok: {"extra_roles": {**tok.extra_roles, "cls_token": "[MASK]"}},
    ],
)
def test_class_that_would_undo_a_change_is_not_saved_but_its_settings_are(tmp_path, change):
    tok = bert(tmp_path, do_lower_case=True)
    tok = tok.replace(**change(tok))
    config, copy = saved(tok, tmp_path)
    assert (config["tokenizer_class"], copy) == ("PreTrainedTokenizerFast", tok)
    assert "token_type_ids" in config["model_input_names"] and "add_bos_token" not in config


def test_class_that_needs_the_folders_code_is_not_saved(tmp_path):
    config, _ = saved(
        load(tmp_path, {"tokenizer_class": "Own", "auto_map": {"AutoTokenizer": ["a.Own"]}}), tmp_path
    )
    assert (config["tokenizer_class"], "auto_map" in config) == ("PreTrainedTokenizerFast", False)
    assert saved(load(tmp_path, {"tokenizer_class": "Unheard"}), tmp_path)[0]["tokenizer_class"] == "Unheard"


def test_role_of_an_ordinary_token_does_not_become_special_by_saving(tmp_path):
    tok = load(tmp_path, {"eos_token": None}, config={"bos_token_id": 3, "eos_token_id": 2})
    config, copy = saved(tok.replace(pad_token="<s>"), tmp_path)
    assert (copy.bos_token, copy.eos_token, copy.pad_token, copy.added_tokens) == ("a", None, "<s>", ())
    assert "bos_token" not in config
    assert copy.metadata["model_roles"] == {"bos_token": "a", "eos_token": "</s>"}


# Fields that tokenizers ignores


@pytest.mark.parametrize(
    "changes",
    [
        {"model": WORDS | {"colour": 1}},
        {"normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC", "colour": 1}]}},
        {"added_tokens": [specs.added_token("x", 5) | {"colour": 1}]},
        {"truncation": {"max_length": 5, "stride": 0, "strategy": "LongestFirst", "colour": 1}},
    ],
)
def test_field_that_tokenizers_ignores_is_named_in_a_warning(changes):
    with pytest.warns(TokfwWarning, match="'colour'"):
        assert tokfw.Tokenizer.from_str(json.dumps({"model": WORDS} | changes)).encode("a").ids == [3]


def test_no_field_of_a_standard_component_is_taken_for_unknown():
    for slot, required in _read_v1.REQUIRED.items():
        for name in {*required, *_read_v1.OPTIONAL[slot]}:
            spec = {"model": WORDS} | {slot: {"type": name, "colour": 1}}
            with pytest.raises(LoadError, match="Its fields: ") as refusal:
                tokfw.Tokenizer.from_spec(spec)
            fields = str(refusal.value).split("Its fields: ")[1].rstrip(".").split(", ")
            known = f"none {required.get(name, '')} {_read_v1.OPTIONAL[slot].get(name, '')}".split()
            assert set(fields) <= set(known), name
