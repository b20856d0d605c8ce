"""GGUF files as people have them: in folders, in parts, from Ollama, and with the newer keys."""

import base64
import io
import json
import struct

import ggufs
import pytest

import tokfw
from tokfw import LoadError, TokfwWarning
from tokfw.text import BYTE_ALPHABET
from tokfw_plugins.spm_gguf._gguf.container import header_bytes
from tokfw_plugins.spm_gguf._gguf.split_patterns import PRES

LLAMA = ggufs.tiny_llama()
NO_PRE = "does not say how this model cuts words"


def gpt2(*controls, **changes):
    """The ids from 256 on are those of "ab", "abc", which no merge makes, and the control tokens."""
    tokens, types = [*BYTE_ALPHABET, "ab", "abc", *controls], [1] * 258 + [3] * len(controls)
    return {
        "model": "gpt2",
        "pre": "gpt-2",
        "tokens": tokens,
        "token_type": types,
        "merges": ["a b"],
    } | changes


def characters(**changes):
    tokens = ["?", "<s>", "<0x21>", "▁", " ", "\n", "1", "a", "b", "ab", "▁ab", "b▁", "11"]
    keys = {"tokens": tokens, "token_type": [2, 3, 6] + [1] * 10, "merges": ["b ▁", "a b", "▁ ab", "1 1"]}
    return {"model": "gpt2", "unknown_token_id": 0, "bos_token_id": 1, "eos_token_id": 1} | keys | changes


@pytest.fixture
def load(tmp_path):
    return lambda keys, **options: tokfw.load(ggufs.write(tmp_path / "sha256-0", **keys, **options))


@pytest.fixture
def copy(tmp_path):
    """The keys of a copy, which must load as the same tokenizer."""

    def save(tok):
        tok.save(tmp_path / "copy.gguf", "gguf")
        assert tokfw.load(tmp_path / "copy.gguf") == tok
        return ggufs.read(tmp_path / "copy.gguf")

    return save


# Names and kinds


@pytest.mark.parametrize("pre", sorted(PRES.keys() - {"default"}))
@pytest.mark.slow
def test_each_pre_name_is_read_and_written_back(pre, load, copy):
    keys = gpt2("<s>", bos_token_id=258) if PRES[pre].symbols == "bytes" else characters()
    assert copy(load(keys | {"pre": pre}))["pre"] == pre


@pytest.mark.parametrize(("pre", "tokens"), [("glm4", ["abc"]), ("chatglm-bpe", ["ab", "c"])])
def test_glm4_takes_a_word_that_is_a_token_whole(pre, tokens, load):
    assert load(gpt2(pre=pre)).encode("abc").tokens == tokens


@pytest.mark.parametrize(
    ("keys", "text", "tokens"),
    [
        ({"pre": "sarvam-moe"}, "ab a!", ["a", "b▁", "a", "<0x21>"]),
        ({"pre": "granite-embed-multi-311m", "add_bos_token": False}, "ab", ["<s>", "ab"]),
        ({"pre": "domyn-small", "metaspace.prepend_scheme": "first"}, "ab<s>ab", ["▁ab", "<s>", "ab"]),
        ({"pre": "mmbert"}, "ab ab\nab\n ab", ["▁ab", "▁ab", "\n", "▁ab", "\n", "▁ab"]),
        ({"pre": "soprano"}, "AB \n11é", ["ab", " ", "1", "1", "?"]),
        ({"model": "whitespace", "pre": "whitespace"}, "a b\n11 ABab", ["a", "b", "11", "ab"]),
        ({"model": "whitespace", "pre": "whitespace", "normalizer.lowercase": True}, "AB", ["ab"]),
    ],
)
def test_merges_over_characters_follow_llama_cpps_source(keys, text, tokens, load, copy):
    assert (tok := load(characters(**keys))).encode(text).tokens == tokens
    assert keys.items() - {("add_bos_token", False)} <= {(k, v) for k, v in copy(tok).items() if k in keys}


def test_kimi_needs_no_merges(load):
    keys = {key: value for key, value in gpt2(pre="kimi-k2").items() if key != "merges"}
    assert load(keys).encode("abcab").tokens == ["abc", "ab"]


def test_t5_obeys_the_key_for_nfc(load, copy):
    keys = {"model": "t5", "tokens": ["<pad>", "</s>", "<unk>", "é"], "token_type": [3, 3, 2, 1]}
    tok = load(keys | {"normalizer.nfc": True})
    assert (tok.encode("e\u0301").ids, copy(tok)["normalizer.nfc"]) == ([3, 1], True)


@pytest.mark.parametrize("pre", ["default", None])
def test_file_that_names_no_patterns_is_a_warning(pre, load):
    with pytest.warns(TokfwWarning, match=NO_PRE):
        load({key: value for key, value in gpt2(pre=pre).items() if value})


# Roles and stop tokens


def test_every_role_is_read_and_written_back(load, copy):
    ids = {"eos": 258, "eot": 259, "eom": 260, "mask": 261, "seperator": 262, "fim_pre": 263}
    keys = {f"{name}_token_id": id_ for name, id_ in ids.items()} | {"suppress_tokens": [5, 7]}
    tok = load(gpt2(*(f"<{name}>" for name in ids), **keys), general={"general.name": "Tide"})
    assert tok.stop_token_ids == (258, 259, 260)
    assert (tok.named_tokens["sep_token"], tok.named_tokens["mask_token"]) == ("<seperator>", "<mask>")
    written = copy(tok)
    assert {key: written[key] for key in keys} == keys and written["general.name"] == "Tide"


def test_names_give_the_stop_tokens_unless_keys_do(load, copy):
    keys = gpt2("<end>", "<|im_end|>", "<other>", eos_token_id=258)
    assert load(keys).stop_token_ids == (258, 259)
    plain_tag = {"tokens": [*keys["tokens"], "</s>"], "token_type": [*keys["token_type"], 1]}
    assert load(keys | plain_tag).stop_token_ids == (258, 259)
    assert load(keys | {"eos_token_ids": [260, 258]}).stop_token_ids == (258, 260)
    assert "eot_token_id" not in copy(load(keys))


def test_stop_tokens_that_llama_cpp_does_not_know_get_its_keys(load, tmp_path):
    tok = load(gpt2("<end>", "<a>", "<b>", "<c>", eos_token_id=258)).replace(
        stop_tokens=["<a>", "<b>", "<c>"]
    )
    with pytest.warns(TokfwWarning, match="will not stop at .'<c>'"):
        tok.save(tmp_path / "copy.gguf", "gguf")
    keys = ggufs.read(tmp_path / "copy.gguf")
    assert (keys["eot_token_id"], keys["eom_token_id"]) == (259, 260)
    assert tokfw.load(tmp_path / "copy.gguf").stop_token_ids == (258, 259, 260, 261)


def test_config_json_gives_open_roles_and_the_number_of_tokens(load, tmp_path):
    load(gpt2("<a>", "<b>", eos_token_id=259)).replace(bos_token=None).save(f"{tmp_path}/m/")
    (tmp_path / "m/config.json").write_text(
        json.dumps({"text_config": {"bos_token_id": 258, "vocab_size": 264}})
    )
    tokfw.load(tmp_path / "m").save(tmp_path / "copy.gguf", "gguf")
    keys = ggufs.read(tmp_path / "copy.gguf")
    assert (keys["bos_token_id"], keys["tokens"][263:], keys["token_type"][259:261]) == (
        258,
        ["[PAD263]"],
        [3, 5],
    )


@pytest.mark.parametrize("rows", [200, 50_000])
def test_vocab_size_that_fillers_cannot_explain_is_a_warning(rows, load, tmp_path):
    with pytest.warns(TokfwWarning, match=f"258 tokens.*vocab_size {rows}"):
        load(gpt2()).replace(metadata={"vocab_size": rows}).save(tmp_path / "copy.gguf", "gguf")


def test_name_by_which_a_mask_swallows_a_space_is_kept(load, copy):
    tok = load(gpt2("[MASK]"), general={"general.name": "Modern-BERT"})
    assert (tok.encode("ab [MASK]").ids, copy(tok)["general.name"]) == ([256, 258], "Modern-BERT")


# Ollama


@pytest.mark.parametrize(
    ("architecture", "signs", "pre"),
    [
        ("gptoss", {}, "gpt-4o"),
        ("glmocr", {}, "chatglm-bpe"),
        ("glm4moelite", {}, "glm4"),
        ("lfm2", {"tensors": {"output_norm.weight": 1}}, "lfm2"),
        ("mistral3", {"tensors": {"v.patch_conv.weight": 1}}, "tekken"),
        ("mistral3", {"general": {"mistral3.rope.scaling_beta": 1}}, "tekken"),
    ],
)
def test_ollamas_files_get_their_true_patterns(architecture, signs, pre, load):
    assert load(gpt2(pre="default"), architecture=architecture, **signs) == load(gpt2(pre=pre))
    if signs:
        with pytest.warns(TokfwWarning, match=NO_PRE):
            load(gpt2(pre="default"), architecture=architecture)


def test_ollamas_gemmas_get_their_kind_and_lose_the_tokens_that_have_no_rows(load):
    assert load(characters(model="llama"), architecture="gemma4") == load(characters(model="gemma4"))
    assert load(LLAMA, architecture="gemma3", tensors={"token_embd.weight": 264}).vocab_size == 264
    rows = {"token_embd.weight": 265, "per_layer_token_embd.weight": 264}
    tok = load(LLAMA | {"model": "gpt2"}, architecture="gemma3n", tensors=rows)
    assert (tok.vocab_size, tok.stop_token_ids, tok.encode("ab").tokens) == (264, (2, 1, 106), ["<s>", "▁ab"])


def test_ollamas_charsmap_in_base64_is_read(load):
    keys, charsmap = LLAMA | {"model": "t5"}, (1024).to_bytes(4, "little") + bytes(1025)
    letters = list(base64.b64encode(charsmap).decode())
    theirs = load(keys, architecture="bert", precompiled_charsmap=letters)
    assert theirs == load(keys, precompiled_charsmap=charsmap)


@pytest.mark.slow
def test_early_llama3_gets_its_patterns_and_its_end_of_turn(load):
    ends = ["<|begin_of_text|>", "<|end_of_text|>", *"1234", "<|start_header_id|>", *"56", "<|eot_id|>"]
    tokens = [*BYTE_ALPHABET, "ab", *(f"t{id_}" for id_ in range(257, 128000))]
    tokens += [token if len(token) > 1 else f"<{token}>" for token in ends]
    keys = {
        "model": "gpt2",
        "tokens": tokens,
        "merges": ["a b"],
        "bos_token_id": 128000,
        "eos_token_id": 128001,
    }
    tok = load(keys)
    assert (tok.encode("ab").ids, tok.stop_token_ids) == ([128000, 256], (128009, 128001))
    assert load(keys, pre="llama-bpe", add_sep_token=False).eos_token_id == 128001


# Folders


@pytest.mark.parametrize(
    "others",
    [
        {"mmproj-F16.gguf": {}, "imatrix.gguf": {}},
        {"a-Q2_K.gguf": None, "a-UD-IQ1_S.gguf": None},
        {"b.gguf": LLAMA},
    ],
    ids=["no tokenizer", "pointers of git lfs", "the same tokenizer"],
)
def test_model_is_found_among_other_files(others, tmp_path):
    for name, keys in others.items():
        if keys is None:
            (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\n")
        else:
            ggufs.write(tmp_path / name, **keys)
    wanted = tokfw.load(ggufs.write(tmp_path / "a-Q8_0.gguf", **LLAMA))
    assert tokfw.load(tmp_path) == wanted


def test_two_models_are_not_guessed_between(tmp_path):
    ggufs.write(tmp_path / "a-Q4_0.gguf", **LLAMA)
    ggufs.write(tmp_path / "b-Q4_0.gguf", **gpt2())
    with pytest.raises(LoadError, match=r"both a-Q4_0\.gguf and b-Q4_0\.gguf.*filename="):
        tokfw.load(tmp_path)
    assert tokfw.load(tmp_path, filename="b-Q4_0.gguf").vocab_size == 258


def test_model_in_parts_is_read_from_the_first(tmp_path):
    later = ggufs.write(tmp_path / "m[1]-00002-of-00002.gguf")
    with pytest.raises(LoadError, match=r"later part.*Get m\[1\]-00001-of-00002\.gguf"):
        tokfw.load(later)
    first = ggufs.write(tmp_path / "m[1]-00001-of-00002.gguf", **LLAMA)
    assert tokfw.load(tmp_path) == tokfw.load(later) == tokfw.load(first)


def test_saving_never_replaces_weights(tmp_path):
    path = ggufs.write(tmp_path / "m.gguf", tensors={"token_embd.weight": 265}, **LLAMA)
    content = path.read_bytes()
    with pytest.raises(tokfw.InputError, match="holds a model's weights"):
        tokfw.load(path).save(path, "gguf")
    assert path.read_bytes() == content


def test_a_header_that_is_cut_from_a_stream_ends_before_a_damaged_tensor():
    start = b"GGUF" + struct.pack("<IQQ", 3, 1, 0)
    assert header_bytes(io.BytesIO(start + struct.pack("<Q", 3) + b"ab\xff" + bytes(40))) == start
