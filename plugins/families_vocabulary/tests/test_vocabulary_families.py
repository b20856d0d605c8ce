"""Each family against AutoTokenizer, on small vocabularies in the layout of the real ones."""

import json
import string

import pytest
from model_folders import assert_agrees, auto_tokenizer, write

import tokfw
from tokfw import InputError, LoadError
from tokfw.text import BYTE_ALPHABET

END = "<|endoftext|>"


def numbered(tokens):
    return {token: id_ for id_, token in enumerate(tokens)}


def bpe(*special, suffix=""):
    merges = ["Ġ t", "i d", f"id e{suffix}", "1 2", f"n e{suffix}", "Ġ Ġ"]
    ends = [symbol + suffix for symbol in BYTE_ALPHABET if suffix]
    vocab = numbered([*BYTE_ALPHABET, *ends, *(merge.replace(" ", "") for merge in merges), *special])
    return {"vocab.json": vocab, "merges.txt": "\n".join(["#version: 0.2", *merges])}


def wordpiece(*special):
    letters = [*string.ascii_letters, "é", "語"]
    return {"vocab.txt": "\n".join([*special, "tide", *letters, *(f"##{letter}" for letter in letters)])}


ROBERTA = bpe("<s>", "<pad>", "</s>", "<unk>", "<mask>")
BERT = wordpiece("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
PREFIXES = ["<|startoftranscript|>", "<|en|>", "<|zh|>", "<|de|>", "<|translate|>", "<|transcribe|>"]
WHISPER = bpe(END), {"additional_special_tokens": [*PREFIXES, "<|notimestamps|>"]}
LETTERS = numbered(["<pad>", "<s>", "</s>", "<unk>", "|", *string.ascii_uppercase, "'", "[NOISE]"])
MASK = {"mask_token": {"__type": "AddedToken", "content": "<mask>", "lstrip": True}}

CASES = [
    ("GPT2", bpe(END), {}),
    ("GPT2", bpe(END), {"add_prefix_space": True, "add_bos_token": True, "pad_token": "<new>"}),
    ("GPTNeoX", bpe(END), {}),
    ("Qwen2", bpe(), {"padding_side": "left"}),
    ("Cohere", bpe("<BOS_TOKEN>"), {"add_bos_token": True}),
    ("Roberta", ROBERTA, MASK),
    ("Deberta", bpe("[CLS]", "[SEP]"), {}),
    ("Whisper", *WHISPER),
    ("CLIP", bpe("<|startoftext|>", END, suffix="</w>"), {"pad_token": "!"}),
    ("Bert", BERT, {}),
    ("DistilBert", BERT, {"do_lower_case": False, "strip_accents": True, "tokenize_chinese_chars": False}),
    ("MPNet", wordpiece("<s>", "<pad>", "</s>", "[UNK]", "<mask>"), {}),
    ("Esm", {"vocab.txt": "<cls>\n<pad>\n<eos>\n<unk>\nD\nO\nT\n.\n-\n<null_1>\n<mask>"}, {}),
    ("ByT5", {}, {}),
]


def folder(tmp_path, name, files, config=()):
    config = {"tokenizer_class": f"{name}Tokenizer", **dict(config)}
    return write(tmp_path / "model", files | {"tokenizer_config.json": config})


@pytest.mark.parametrize(("name", "files", "config"), CASES, ids=[case[0] for case in CASES])
def test_family_agrees_with_transformers(tmp_path, name, files, config):
    assert_agrees(folder(tmp_path, name, files, config), texts=["a<null_1>.<extra_id_7>b!"])


@pytest.mark.parametrize("config", [{}, {"do_lower_case": True}])
def test_wav2vec2_agrees_with_transformers(tmp_path, config):
    path = folder(tmp_path, "Wav2Vec2CTC", {"vocab.json": LETTERS}, config)
    tok = assert_agrees(path, texts=["HELLO  WORLD", "A [NOISE] B|C", "Straße"], decodes=False)
    frames = [LETTERS[token] for token in ["|", *"HHEL", "<pad>", *"LOO||", "<pad>", *"A|"]]
    assert tok.decode(frames) == auto_tokenizer(path).decode(frames) == ("hello a" if config else "HELLO A")


def test_wav2vec2_with_a_vocabulary_for_each_language_takes_one(tmp_path):
    vocab = {"eng": LETTERS, "deu": numbered(reversed(LETTERS))}
    path = folder(tmp_path, "Wav2Vec2CTC", {"vocab.json": vocab}, {"target_lang": "eng"})
    assert_agrees(path, decodes=False, target_lang="deu")
    with pytest.raises(InputError, match="target_lang must be a language"):
        tokfw.load(path, target_lang="fra")


@pytest.mark.parametrize("language", ["German", "de"])
def test_whisper_takes_its_language_and_task(tmp_path, language):
    path = folder(tmp_path, "Whisper", *WHISPER)
    tok = assert_agrees(path, language=language, task="translate", predict_timestamps=True)
    assert tok.encode("").tokens == ["<|startoftranscript|>", "<|de|>", "<|translate|>", END]


@pytest.mark.parametrize(
    ("name", "files", "config", "change"),
    [
        ("GPT2", bpe(END), {}, {"add_prefix_space": True}),
        ("Roberta", ROBERTA, MASK, {"add_prefix_space": True}),
        ("Whisper", *WHISPER, {"language": "mandarin"}),
        ("Bert", BERT, {}, {"do_lower_case": False}),
        ("Bert", BERT, {}, {"strip_accents": False}),
        ("Bert", BERT, {}, {"tokenize_chinese_chars": False}),
    ],
)
def test_option_in_the_config_overrides_the_tokenizer_json(tmp_path, name, files, config, change):
    path = tmp_path / "json"
    auto_tokenizer(folder(tmp_path, name, files, config)).save_pretrained(path)
    before, config = tokfw.load(path), json.loads((path / "tokenizer_config.json").read_bytes())
    assert assert_agrees(write(path, {"tokenizer_config.json": config | change})) != before


def test_qwen35_agrees_with_transformers_which_reads_only_its_tokenizer_json(tmp_path):
    files = bpe(END)
    files["vocab.json"]["eÌ"], files["merges.txt"] = len(files["vocab.json"]), files["merges.txt"] + "\ne Ì"
    tokfw.load(folder(tmp_path, "Qwen3_5", files)).save(f"{tmp_path}/json/")
    assert assert_agrees(tmp_path / "json", texts=["e\u0331"]).encode("e\u0331").tokens[0] == "eÌ"


def test_model_type_gives_the_class_where_none_is_named(tmp_path):
    assert_agrees(write(tmp_path / "model", BERT | {"config.json": {"model_type": "electra"}}))


def test_default_token_of_a_class_is_not_added_to_a_tokenizer_json(tmp_path):
    tokfw.load(folder(tmp_path, "GPT2", bpe(END))).save(tmp_path)
    tok = tokfw.load(write(tmp_path, {"tokenizer_config.json": {"tokenizer_class": "GPTNeoXTokenizer"}}))
    assert (tok.eos_token, tok.pad_token, tok.token_to_id("<|padding|>")) == (END, None, None)


def test_clips_files_without_a_config_get_advice_that_works(tmp_path):
    write(tmp_path, bpe("<|startoftext|>", END, suffix="</w>"))
    with pytest.raises(LoadError, match='tokenizer_class="CLIPTokenizer"'):
        tokfw.load(tmp_path)
    assert tokfw.load(tmp_path, tokenizer_class="CLIPTokenizer").encode("IDE").tokens[1] == "ide</w>"
