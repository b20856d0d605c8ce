"""Each family against AutoTokenizer, on small models in the layout of the real ones."""

import json

import pytest
import sentencepiece
from model_folders import TEXTS, assert_agrees, auto_tokenizer, pieces, write
from sentencepiece import sentencepiece_model_pb2

import tokfw
from tokfw import InputError, LoadError, TokfwWarning
from tokfw_plugins.families_sentencepiece import _languages

BYTES = {"model_type": "bpe", "byte_fallback": True, "vocab_size": 380, "normalization_rule_name": "identity"}
LLAMA = BYTES | {"remove_extra_whitespaces": False, "user_defined_symbols": "<tool>"}
GEMMA = LLAMA | {"add_dummy_prefix": False, "pad_id": 0, "eos_id": 1, "bos_id": 2, "unk_id": 3}
GEMMA |= {"bos_piece": "<bos>", "eos_piece": "<eos>"}
T5 = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
ALBERT = {"pad_id": 0, "unk_id": 1, "bos_id": -1, "eos_id": -1, "control_symbols": "[CLS],[SEP],[MASK]"}
ALBERT |= {"user_defined_symbols": "(,),£"}
XLNET = {"control_symbols": "<cls>,<sep>,<pad>,<mask>,<eod>", "user_defined_symbols": "<eop>"}
DEBERTA = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "pad_piece": "[PAD]", "bos_piece": "[CLS]"}
DEBERTA |= {"eos_piece": "[SEP]", "unk_piece": "[UNK]"}
BPE, FAIRSEQ = {"model_type": "bpe"}, "sentencepiece.bpe.model"
BOS = {"add_bos_token": True}
LANGUAGES = {"additional_special_tokens": ["fra_Latn", "eng_Latn"]}

CASES = [
    ("Llama", "tokenizer.model", LLAMA, BOS),
    ("Llama", "tokenizer.model", LLAMA, BOS | {"legacy": True, "add_eos_token": True}),
    ("Llama", "tokenizer.model", LLAMA, {"add_bos_token": False, "add_prefix_space": False}),
    ("CodeLlama", "tokenizer.model", LLAMA, BOS),
    ("Gemma", "tokenizer.model", GEMMA, BOS),
    ("T5", "spiece.model", T5, {}),
    ("T5", "spiece.model", T5, {"extra_ids": 0, "model_max_length": 512}),
    ("XLMRoberta", FAIRSEQ, {}, {}),
    ("Camembert", FAIRSEQ, {}, {}),
    ("Albert", "spiece.model", ALBERT, {}),
    ("Albert", "spiece.model", ALBERT, {"keep_accents": True, "do_lower_case": False}),
    ("XLNet", "spiece.model", XLNET, {}),
    ("DebertaV2", "spm.model", DEBERTA, {}),
    ("DebertaV2", "spm.model", DEBERTA | {"normalization_rule_name": "identity"}, {"split_by_punct": True}),
    ("MBart", FAIRSEQ, {}, {}),
    ("MBart50", FAIRSEQ, {}, {"src_lang": "fr_XX"}),
    ("Nllb", FAIRSEQ, BPE, LANGUAGES),
    ("Nllb", FAIRSEQ, BPE, LANGUAGES | {"legacy_behaviour": True, "src_lang": "fra_Latn"}),
]


def folder(tmp_path, name, file, model, config=(), **others):
    config = {"tokenizer_class": f"{name}Tokenizer", **dict(config)}
    return write(tmp_path / "model", {file: pieces(**model), "tokenizer_config.json": config} | others)


def vocab_json(*models, first=()):
    """Other ids for the pieces. One piece is left out, and one character is added that no model has."""
    loaded = [sentencepiece.SentencePieceProcessor(model_proto=model) for model in models]
    known = {model.id_to_piece(id_) for model in loaded for id_ in range(3, len(model))} - {","}
    return {token: id_ for id_, token in enumerate([*first, *sorted(known), "🦩"])}


@pytest.mark.parametrize(("name", "file", "model", "config"), CASES, ids=[case[0] for case in CASES])
def test_family_agrees_with_transformers(tmp_path, name, file, model, config):
    assert_agrees(folder(tmp_path, name, file, model, config), texts=["a<tool> <extra_id_3>b"])


@pytest.mark.parametrize("legacy", [True, False])
def test_model_type_mistral_overrules_llamas_class(tmp_path, legacy):
    model_config = {"config.json": {"model_type": "mistral"}}
    path = folder(tmp_path, "Llama", "tokenizer.model", BYTES, BOS | {"legacy": legacy}, **model_config)
    ours, theirs = tokfw.load(path), auto_tokenizer(path)
    for text in ("Hello", "one</s>two"):
        assert ours.encode(text).ids == theirs(text)["input_ids"]


def marian(tmp_path, **config):
    vocab = vocab_json(pieces(), pieces(**BPE), first=["</s>", "<unk>", "<pad>", ">>por<<"])
    return folder(
        tmp_path, "Marian", "source.spm", {}, config, **{"target.spm": pieces(**BPE), "vocab.json": vocab}
    )


def m2m100(tmp_path):
    vocab = vocab_json(pieces(**BPE), first=["<s>", "<pad>", "</s>", "<unk>"])
    codes = {
        "additional_special_tokens": [
            f"__{code}__" for code in ("en", "ha", "is", "ja", "cs", "ru", "zh", "de")
        ]
    }
    return folder(
        tmp_path, "M2M100", FAIRSEQ, BPE, codes | {"language_codes": "wmt21"}, **{"vocab.json": vocab}
    )


def test_marian_agrees_with_transformers(tmp_path):
    assert_agrees(marian(tmp_path), texts=[">>por<< The tide"])


def test_m2m100_agrees_with_transformers(tmp_path):
    assert_agrees(m2m100(tmp_path), src_lang="de")


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (marian, {}),
        (m2m100, {"src_lang": "de", "tgt_lang": "ru"}),
        (lambda path: folder(path, "MBart50", FAIRSEQ, {}), {"tgt_lang": "ro_RO"}),
    ],
)
def test_target_side_has_the_ids_of_labels_and_keeps_them_when_saved(tmp_path, make, options):
    path = make(tmp_path)
    ours, theirs = tokfw.load(path, side="target", **options), auto_tokenizer(path, **options)
    ours.save(f"{tmp_path}/copy/")
    copy = tokfw.load(tmp_path / "copy")
    for text in TEXTS:
        assert ours.encode(text).ids == copy.encode(text).ids == theirs(text_target=text)["input_ids"]


def test_language_is_an_option_beside_a_tokenizer_json_too(tmp_path):
    auto_tokenizer(folder(tmp_path, "MBart50", FAIRSEQ, {})).save_pretrained(tmp_path / "json")
    assert tokfw.load(tmp_path / "json", src_lang="de_DE").encode("a").tokens[0] == "de_DE"


@pytest.mark.parametrize(
    "options", [{"src_lang": "xx"}, {"src_lang": "<s>"}, {"src_lang": 1}, {"side": "left"}]
)
def test_wrong_language_or_side_is_refused(tmp_path, options):
    with pytest.raises(InputError, match=next(iter(options))):
        tokfw.load(folder(tmp_path, "MBart", FAIRSEQ, {}), **options)


def test_nllb_has_its_languages_between_the_pieces_and_the_mask(tmp_path):
    """The released models have 256,001 pieces, then eng_Latn at 256,047, and the mask at 256,203."""
    tok = tokfw.load(folder(tmp_path, "Nllb", FAIRSEQ, BPE))
    last_piece = len(tok.model.get_vocab()) - 1
    places = {"eng_Latn": 47, "fra_Latn": 57, "zsm_Latn": 125, "zul_Latn": 202, "<mask>": 203}
    assert {token: tok.token_to_id(token) - last_piece for token in places} == places


def test_language_that_fine_tuning_added_to_nllb_moves_no_other(tmp_path):
    listed = [*({"content": code} for code in _languages.NLLB), "tyv_Cyrl"]
    tok = tokfw.load(folder(tmp_path, "Nllb", FAIRSEQ, BPE, {"additional_special_tokens": listed}))
    last_piece = len(tok.model.get_vocab()) - 1
    ids = [tok.token_to_id(token) - last_piece for token in ("eng_Latn", "<mask>", "tyv_Cyrl")]
    assert ids == [47, 203, 204]


def test_tokenizer_json_that_lacks_the_language_of_its_class_stands_with_a_warning(tmp_path):
    words = {"model": {"type": "WordLevel", "vocab": {"?": 0, "a": 1}, "unk_token": "?"}}
    path = write(tmp_path, {"tokenizer.json": words, "config.json": {"model_type": "mbart"}})
    with pytest.warns(tokfw.TokfwWarning, match="src_lang.*left as the tokenizer.json has it"):
        assert tokfw.load(path).encode("a").ids == [1]
    with pytest.raises(tokfw.InputError, match="src_lang must be a language"):
        tokfw.load(path, src_lang="fr_XX")


@pytest.mark.parametrize(
    ("name", "file", "model", "change"),
    [
        ("Llama", "tokenizer.model", LLAMA, {"add_prefix_space": False}),
        ("Albert", "spiece.model", ALBERT, {"do_lower_case": False}),
        ("Albert", "spiece.model", ALBERT, {"keep_accents": True}),
        ("DebertaV2", "spm.model", DEBERTA, {"do_lower_case": True}),
        ("XLMRoberta", FAIRSEQ, {}, {"add_prefix_space": False}),
    ],
)
def test_option_in_the_config_overrides_the_tokenizer_json(tmp_path, name, file, model, change):
    path = tmp_path / "json"
    auto_tokenizer(folder(tmp_path, name, file, model, BOS)).save_pretrained(path)
    before, config = tokfw.load(path), json.loads((path / "tokenizer_config.json").read_bytes())
    assert assert_agrees(write(path, {"tokenizer_config.json": config | change})) != before


def test_tokenizer_json_stands_where_only_its_class_would_change_it(tmp_path):
    tokfw.load(folder(tmp_path, "Llama", "tokenizer.model", LLAMA, {"legacy": True})).save(tmp_path)
    write(tmp_path, {"tokenizer_config.json": {"tokenizer_class": "LlamaTokenizer", "legacy": False}})
    assert tokfw.load(tmp_path).pre_tokenizer.prepend_scheme == "always"


@pytest.mark.parametrize("model", [{}, BYTES | {"add_dummy_prefix": False}], ids=["Unigram", "no prefix"])
def test_llamas_class_leaves_a_model_of_another_kind_its_own_ids(tmp_path, model):
    tok = tokfw.load(folder(tmp_path, "Llama", "tokenizer.model", model))
    theirs = sentencepiece.SentencePieceProcessor(model_proto=pieces(**model))
    assert tok.encode("The tide").ids == [1, *theirs.encode("The tide")]


def test_gguf_of_a_llama_folder_gets_the_scores_of_its_model(tmp_path):
    """Llama 2 gives its runs of spaces low ids and the lowest scores."""
    model = sentencepiece_model_pb2.ModelProto.FromString(pieces(**BYTES, remove_extra_whitespaces=False))
    model.pieces.insert(259, model.SentencePiece(piece="▁▁", score=-1e9))
    path = write(
        folder(tmp_path, "Llama", "tokenizer.model", BYTES), {"tokenizer.model": model.SerializeToString()}
    )
    tok, theirs = tokfw.load(path), sentencepiece.SentencePieceProcessor(str(path / "tokenizer.model"))
    with pytest.warns(TokfwWarning) as caught:
        tok.save(tmp_path / "out.gguf", format="gguf")
    assert "scores that the model was trained with" in str(caught[0].message)
    ids = tokfw.load(tmp_path / "out.gguf").encode("a  the").ids
    assert ids == [1, *theirs.encode("a  the")] != tok.encode("a  the").ids


def test_mistrals_own_folder_starts_a_text_and_reads_control_tokens_as_text(tmp_path):
    model = pieces(**BYTES, control_symbols="[INST]")
    tok = tokfw.load(write(tmp_path, {"tokenizer.model.v3": model}))
    theirs = sentencepiece.SentencePieceProcessor(model_proto=model)
    assert tok.encode("[INST] tide").ids == [1, *theirs.encode("[INST] tide")]
    assert tok.encode("[INST]", split_special_tokens=False).ids == [1, 3]


def test_unknown_class_is_reported_with_advice_that_works(tmp_path):
    path = folder(tmp_path, "Unheard", "spiece.model", T5)
    with pytest.warns(TokfwWarning, match="option tokenizer_class: .*T5Tokenizer"):
        tokfw.load(path)
    assert tokfw.load(path, tokenizer_class="T5Tokenizer").encode("").ids == [1]
    assert tokfw.load(path, tokenizer_class="PreTrainedTokenizerFast").encode("").ids == []


@pytest.mark.parametrize("config", [{"extra_ids": -1}, {"extra_ids": 1 << 40}, {"eos_token": None}])
def test_wrong_setting_is_named(tmp_path, config):
    with pytest.raises(LoadError, match=next(iter(config))):
        tokfw.load(folder(tmp_path, "T5", "spiece.model", T5, config))
