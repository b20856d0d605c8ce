"""The models that run on tiktoken. Each expected value is from its makers' own code."""

import base64
import hashlib
import json

import model_folders
import pytest
import real
import samples
import tiktoken

import tokfw
from tokfw import InputError, LoadError, TokfwWarning
from tokfw.chat import Chat
from tokfw_plugins.format_tiktoken._encodings import ENCODINGS

BYTES = [bytes([byte]) for byte in range(256)]
RANKS = "".join(f"{base64.b64encode(token).decode()} {rank}\n" for rank, token in enumerate(BYTES))
TEXTS = samples.ADVERSARIAL + samples.fuzzed(200)


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads a folder in which a file of the 256 bytes stands for the real ranks of this encoding."""

    def load(encoding, files, **options):
        real_hash, small_hash = ENCODINGS[encoding].sha256, hashlib.sha256(RANKS.encode()).hexdigest()
        for name in [name for name in ENCODINGS if ENCODINGS[name].sha256 == real_hash]:
            monkeypatch.setitem(ENCODINGS, name, ENCODINGS[name]._replace(sha256=small_hash))
        return tokfw.load(model_folders.write(tmp_path / "m", files), **options)

    return load


def ids_of(tok, *tokens):
    return [tok.encode(token).ids[0] for token in tokens]


def test_llama4_has_2048_special_tokens(load):
    tok = load("Llama 4", {"tokenizer.model": RANKS})
    names = ["<|header_start|>", "<|image|>", "<|reasoning_thinking_end|>", "<|reserved_special_token_903|>"]
    assert ids_of(tok, *names) == [200005, 200090, 201143, 202047]
    assert (tok.bos_token_id, tok.pad_token_id, tok.stop_token_ids) == (
        200000,
        200018,
        (200001, 200007, 200008),
    )


def test_qwen_normalizes_and_has_its_chat_tokens(load):
    config = {"tokenizer_class": "QWenTokenizer", "auto_map": {}}
    tok = load("Qwen", {"qwen.tiktoken": RANKS, "tokenizer_config.json": config})
    assert tok.encode("<|im_end|>e\u0301<|extra_204|>").ids == [151645, 0xC3, 0xA9, 151850]
    with pytest.warns(TokfwWarning, match="images or sound"):
        load("Qwen", {"config.json": {"visual": {}}})


def test_kimi_takes_the_names_of_its_config_and_reserves_the_rest(load):
    listed = {
        "163584": {"content": "[BOS]", "special": True},
        "163606": {"content": "<think>", "special": False},
    }
    config = {"tokenizer_class": "TikTokenTokenizer", "added_tokens_decoder": listed}
    tok = load("Kimi", {"tiktoken.model": RANKS, "tokenizer_config.json": config})
    assert ids_of(tok, "[BOS]", "<think>", "<|reserved_token_163586|>") == [163584, 163606, 163586]
    assert (tok.decode([163584, 163606]), tok.token_to_id("<|im_end|>")) == ("<think>", None)


def test_phi3_small_fills_the_gaps_of_cl100k(load):
    config = {"tokenizer_class": "Phi3SmallTokenizer", "added_tokens_decoder": {}}
    tok = load("cl100k_base", {"cl100k_base.tiktoken": RANKS, "tokenizer_config.json": config})
    assert ids_of(tok, "<|user|>", "<|end|>", "<|dummy_id_86|>") == [100262, 100266, 100351]


@pytest.mark.parametrize(
    ("encoding", "file", "size", "ids"),
    [
        ("Whisper", "multilingual.tiktoken", 51865, [50259, 50359, 50365, 51864]),
        ("Whisper", "multilingual.tiktoken", 51866, [50259, 50360, 50366, 51865]),
        ("r50k_base", "gpt2.tiktoken", 51864, [50258, 50358, 50364, 51863]),
    ],
)
def test_whispers_tokens_follow_the_size_of_its_vocabulary(encoding, file, size, ids, load):
    tok = load(encoding, {file: RANKS, "config.json": {"model_type": "whisper", "n_vocab": size}})
    assert ids_of(tok, "<|en|>", "<|transcribe|>", "<|0.02|>", "<|30.00|>") == ids


def test_encoding_name_picks_among_those_that_share_a_file(load):
    assert load("o200k_base", {"a.tiktoken": RANKS}).token_to_id("<|call|>") is None
    assert load("o200k_base", {}, encoding_name="o200k_harmony").token_to_id("<|call|>") == 200012
    with pytest.raises(LoadError, match=r"not the rank file of Llama 4\. It is that of o200k_base"):
        load("o200k_base", {}, encoding_name="llama4")
    with pytest.raises(InputError, match="encoding_name must be one of"):
        load("o200k_base", {}, encoding_name="o300k")


def test_pattern_alone_gives_a_newly_known_file_no_special_tokens_and_no_normalizer(load):
    tok = load("Qwen", {"qwen.tiktoken": RANKS}, pattern=".")
    assert (tok.vocab_size, tok.normalizer) == (256, None)


def test_unknown_class_beside_a_rank_file_is_a_warning(load):
    with pytest.warns(TokfwWarning, match="the class NewTokenizer"):
        load(
            "o200k_base", {"a.tiktoken": RANKS, "tokenizer_config.json": {"tokenizer_class": "NewTokenizer"}}
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("Kimi", "kimi-k2/tiktoken.model"),
        ("Qwen", "qwen1/qwen.tiktoken"),
        ("Llama 4", "llama4/tokenizer.model"),
    ],
)
def test_real_file_is_known_by_its_hash_and_equals_tiktoken(name, file):
    path, encoding = real.data_file(f"folders/{file}"), ENCODINGS[name]
    ranks = {
        base64.b64decode(token): int(rank) for token, rank in map(str.split, path.read_text().splitlines())
    }
    theirs = tiktoken.Encoding(name, pat_str=encoding.pattern, mergeable_ranks=ranks, special_tokens={})
    ours = tokfw.load(path).replace(normalizer=None)
    for text in TEXTS:
        assert ours.encode(text, split_special_tokens=True).ids == theirs.encode_ordinary(text)


# Tekken


def tekken(**changes):
    """Its ranks are the bytes, "ab", and "abc", which lies past the size of the vocabulary."""
    tokens = [base64.b64encode(token).decode() for token in (*BYTES, b"ab", b"abc")]
    config = {
        "pattern": r"\S+|\s+",
        "default_vocab_size": 287,
        "default_num_special_tokens": 30,
        "version": "v3",
    }
    vocab = [{"rank": rank, "token_bytes": token, "token_str": None} for rank, token in enumerate(tokens)]
    return {"config": config | changes.pop("config", {}), "vocab": vocab} | changes


def load_tekken(tmp_path, document, name="tekken.json"):
    return tokfw.load(model_folders.write(tmp_path / "m", {name: document}))


@pytest.mark.parametrize("name", ["tekken.json", "tekken_240911.json"])
def test_tekken_shifts_its_ranks_and_reads_control_tokens_as_text(tmp_path, name):
    tok = load_tekken(tmp_path, tekken(), name)
    assert (tok.encode("abc").ids, tok.vocab_size, tok.pad_token_id) == ([1, 286, 129], 287, 11)
    assert tok.encode("[INST]", add_special_tokens=False).ids == [30 + byte for byte in b"[INST]"]
    assert tok.encode("[INST]<SPECIAL_29>", split_special_tokens=False).ids == [1, 3, 29]


def test_tekken_lists_its_control_tokens_and_keeps_them_out_of_text_in_a_copy(tmp_path):
    listed = [
        {"rank": i, "token_str": t, "is_control": True} for i, t in enumerate(["<s>", "</s>", "[THINK]"])
    ]
    tok = load_tekken(tmp_path, tekken(config={"version": "v13"}, special_tokens=listed))
    assert (tok.bos_token_id, tok.token_to_id("[THINK]"), tok.id_to_token(3)) == (0, 2, "<SPECIAL_3>")
    tok.save(f"{tmp_path}/copy/")
    assert tokfw.load(tmp_path / "copy") == tok


def test_markers_of_a_chat_template_stay_control_tokens_under_tekken(tmp_path):
    tok = load_tekken(tmp_path, tekken()).replace(chat_template="[INST]{{ messages[0].content }}[/INST]")
    assert Chat(tok).encode([{"role": "user", "content": "ab"}]).ids == [3, 286, 4]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"config": {"version": "v11"}}, "must list its special_tokens"),
        ({"config": {"default_vocab_size": 999}}, "258 different tokens"),
        ({"config": {"default_num_special_tokens": 3}}, "at most 3 tokens"),
        ({"config": {"default_num_special_tokens": 1 << 40}}, "no whole Tekken file"),
        ({"config": {"pattern": None}}, "no whole Tekken file"),
        ({"vocab": [{"rank": 1, "token_bytes": "YQ=="}]}, r"vocab\[0\] must have the rank 0"),
        ({"vocab": [{"rank": 0, "token_bytes": "!"}]}, "not base64"),
        ({"special_tokens": [{"rank": 0, "token_str": "a"}]}, "ordinary token too"),
    ],
)
def test_fault_in_a_tekken_file_is_named(tmp_path, changes, message):
    with pytest.raises(LoadError, match=message):
        load_tekken(tmp_path, tekken(**changes))


def test_cut_off_tekken_file_says_so(tmp_path):
    with pytest.raises(LoadError, match=r"tekken\.json is cut off"):
        load_tekken(tmp_path, json.dumps(tekken())[:5000])
