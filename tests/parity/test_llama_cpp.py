"""tokfw against a real llama-tokenize, which TOKFW_LLAMA_TOKENIZE names or PATH holds."""

import json
import os
import random
import re
import shutil
import subprocess
import unicodedata
import warnings
from itertools import pairwise

import ggufs
import pytest
import real
import samples

import tokfw
from tokfw.text import BYTE_ALPHABET, to_alphabet
from tokfw.training import extend, train
from tokfw_plugins.spm_gguf._gguf.split_patterns import PRES

MARKERS = ["<s>", "</s>", "<|endoftext|>", "<|im_end|>", "<think>", "<start_of_turn>", "<table>", "<0x41>"]
STRINGS = samples.ADVERSARIAL + samples.fuzzed(2000, markers=MARKERS)
FEWER = STRINGS[:300]


@pytest.fixture(scope="module")
def program():
    found = shutil.which(os.environ.get("TOKFW_LLAMA_TOKENIZE") or "llama-tokenize")
    if found is None:
        real.unavailable("needs llama.cpp's llama-tokenize; TOKFW_LLAMA_TOKENIZE names it")
    return found


@pytest.fixture
def llama_ids(program, tmp_path):
    def run(model, text, *flags):
        (tmp_path / "text").write_bytes(text.encode())
        command = [program, "-m", model, "-f", tmp_path / "text", "--ids", "--no-escape", "--log-disable"]
        return json.loads(subprocess.run([*command, *flags], check=True, capture_output=True).stdout)

    return run


@pytest.fixture
def written(tmp_path):
    def write(source):
        with warnings.catch_warnings(action="ignore", category=tokfw.TokfwWarning):
            tokfw.load(source).save(tmp_path / "written.gguf", format="gguf")
        return tmp_path / "written.gguf"

    return write


def assert_same(tok, ours, theirs):
    """Shows the first difference, as pytest would take minutes to compare lists this long."""
    pairs = enumerate(zip([*ours, None], [*theirs, None], strict=False))
    at = next((i for i, (our_id, their_id) in pairs if our_id != their_id), len(ours))
    around = [[(i, tok.id_to_token(i)) for i in ids[max(at - 3, 0) : at + 6]] for ids in (ours, theirs)]
    assert around[0] == around[1]


def assert_agree(llama_ids, path, strings):
    """As one plain text, and with a control token after each string, which makes it a text of its own."""
    tok = tokfw.load(path)
    text = "\n".join(strings)
    ours = tok.encode(text, add_special_tokens=False, split_special_tokens=True).ids
    assert_same(tok, ours, llama_ids(path, text, "--no-bos", "--no-parse-special"))
    text = next(token.content for token in tok.added_tokens if token.special).join(strings)
    assert_same(tok, tok.encode(text, add_special_tokens=False).ids, llama_ids(path, text, "--no-bos"))
    return tok


def without(strings, *parts):
    return [string for string in strings if not any(part in string for part in parts)]


@pytest.mark.parametrize("name", ["gpt-2", "llama-spm"])
def test_llama_cpps_own_files_give_its_ids(name, llama_ids):
    assert_agree(llama_ids, real.data_file(f"gguf/ggml-vocab-{name}.gguf"), STRINGS)


@pytest.mark.parametrize("name", ["qwen3", "mistral-v1", "gemma3"])
@pytest.mark.slow
def test_a_written_file_gives_the_same_ids_in_llama_cpp_tokfw_and_tokenizers(name, llama_ids, written):
    path = written(real.tokenizer_json(name))
    tok = assert_agree(llama_ids, path, STRINGS)
    # GGUF holds no NFC, and llama.cpp makes a control token of Qwen's ordinary "</s>".
    text = unicodedata.normalize("NFC", "\n".join(without(STRINGS, "</s>") if name == "qwen3" else STRINGS))
    assert_same(tok, real.theirs(name).encode(text).ids, llama_ids(path, text))


@pytest.mark.filterwarnings("ignore:.*does not say how this model cuts words")
@pytest.mark.parametrize("name", ["deepseek-coder", "gpt-neox", "mpt"])
def test_its_other_files_give_its_ids(name, llama_ids):
    assert_agree(llama_ids, real.data_file(f"gguf/ggml-vocab-{name}.gguf"), FEWER)


def test_phi3s_tokens_swallow_the_spaces_after_them(llama_ids):
    path = real.data_file("gguf/ggml-vocab-phi-3.gguf")
    text = "<s> a<|user|> \n\tb <|end|>\n<|endoftext|> c</s>  d<unk> "
    assert tokfw.load(path).encode(text).ids == llama_ids(path, text)


@pytest.mark.parametrize("name", ["roberta", "t5"])
def test_other_written_files_give_its_ids(name, llama_ids, written):
    assert_agree(llama_ids, written(real.tokenizer_json(name)), FEWER)


def test_a_written_bert_gives_its_ids_for_plain_text(llama_ids, written):
    """On marks, Hangul and control characters llama.cpp only comes near BERT's normalizer."""
    path, text = written(real.tokenizer_json("bert")), "Unhappily, the Café's [MASK] costs $3.50! 東京"
    assert llama_ids(path, text) == tokfw.load(path).encode(text).ids == real.theirs("bert").encode(text).ids


@pytest.mark.parametrize("flag", ["add_space_prefix", "remove_extra_whitespaces", "add_bos_token"])
@pytest.mark.parametrize("model", ["llama", "t5"])
def test_flags_mean_what_they_mean_to_it(model, flag, llama_ids, tmp_path):
    keys = ggufs.tiny_llama(model=model, unknown_token_id=0, bos_token_id=1, eos_token_id=2)
    text = "  ab  a<go>b </s> </s>ab\n é  "
    for value in (True, False):
        path = ggufs.write(tmp_path / "t.gguf", **keys, **{flag: value}, add_eos_token=False)
        assert tokfw.load(path).encode(text).ids == llama_ids(path, text)


def test_gemma4_merges_by_its_list_within_lines(llama_ids, tmp_path):
    keys = ggufs.tiny_llama(model="gemma4", bos_token_id=1, merges=["b \n", "▁ a", "a b", "▁ ab", "\n \n"])
    for token in ("▁a", "\n", "\n\n", "b\n"):
        for key, value in (("tokens", token), ("scores", 0.0), ("token_type", 1)):
            keys[key].append(value)
    path, text = ggufs.write(tmp_path / "t.gguf", **keys), "ab ab\n\n\nb\né<go> a"
    assert tokfw.load(path).encode(text).ids == llama_ids(path, text)


# The release of llama.cpp on conda-forge lacks newer names, and has older rules for glm4 and pixtral.
NEWER_PRES = """
    cohere2moe domyn-edge domyn-small flint glm4 glm5 granite-embed-multi-97m granite-embed-multi-311m hy_v4
    inkling2 k2-horizon laguna mellum2 minicpm5 mmbert nemotron-3.5-embed pixtral soprano spark2_5 talkie
    tekken-num3 ufakzeka whitespace zonos3
"""
# Those on which llama.cpp's patterns are the true ones.
EXACT_ATOMS = [*"   \n\r\taeSZ0179!$'(+,-./=_`|中文の글«", "'s", "'D", "'ve", "World", "1999", " of"]
# The places at which llama.cpp departs from some models' own patterns. The test puts a comma there.
BEFORE_A_CAPITAL, BEFORE_A_NUMBER, AFTER_A_NUMBER = (
    r"(?<=\w)(?=[A-Z])",
    r"(?<=\s)(?=\d)",
    r"(?<=\d)(?=[^\W\d])",
)
APPROXIMATED = {
    "afmoe": BEFORE_A_NUMBER,
    "kimi-k2": BEFORE_A_CAPITAL,
    "youtu": BEFORE_A_CAPITAL,
    "tiny_aya": f"{BEFORE_A_CAPITAL}|{BEFORE_A_NUMBER}|{AFTER_A_NUMBER}",
}


@pytest.mark.filterwarnings("ignore:.*does not say how this model cuts words")
@pytest.mark.parametrize("pre", sorted(PRES.keys() - set(NEWER_PRES.split())))
@pytest.mark.slow
def test_each_pre_name_cuts_where_it_does(pre, llama_ids, tmp_path):
    """Any two bytes merge in this vocabulary, so that a cut in another place shows in the ids."""
    rng = random.Random(pre)
    text = "".join(rng.choices(EXACT_ATOMS, k=1500))
    if pre in APPROXIMATED:
        text = re.sub(APPROXIMATED[pre], ",", text)
    over_bytes = PRES[pre].symbols == "bytes"
    symbols = to_alphabet(text.encode()) if over_bytes else text.replace(" ", "▁")
    pairs = list(dict.fromkeys(pairwise(symbols)))
    rng.shuffle(pairs)
    alphabet = BYTE_ALPHABET if over_bytes else sorted(set(symbols))
    tokens = [*alphabet, *map("".join, pairs), "World"]  # only ignore_merges reaches the last
    keys = {"model": "gpt2", "pre": pre, "tokens": tokens, "merges": list(map(" ".join, pairs))}
    tok = tokfw.load(path := ggufs.write(tmp_path / "t.gguf", **keys))
    assert_same(tok, tok.encode(text).ids, llama_ids(path, text))


def test_rwkv_takes_the_longest_match_over_bytes_and_is_written_back(llama_ids, written, tmp_path):
    rng = random.Random(0)
    data = "\n".join(FEWER).encode()
    pieces = {data[at : at + rng.randint(2, 9)] for at in rng.choices(range(len(data) - 9), k=2000)}
    tokens = [
        repr(piece)[2:-1] for piece in [bytes([byte]) for byte in range(256)] + sorted(pieces - {b"<s>"})
    ]
    keys = {"tokens": ["<s>", *tokens], "token_type": [3] + [1] * len(tokens), "eos_token_id": 0}
    path = ggufs.write(tmp_path / "t.gguf", model="rwkv", **keys)
    tok = assert_agree(llama_ids, path, without(FEWER, "</s>", "<|"))
    assert tok.decode(tok.encode(text := "".join(without(FEWER, "<"))).ids) == text
    assert ggufs.read(written(path))["tokens"] == keys["tokens"]


@pytest.mark.slow
@pytest.mark.parametrize("learn", [extend, train])
def test_learnt_merge_by_score_model_gives_its_ids_in_llama_cpp(learn, llama_ids, tmp_path):
    texts = [text[:2000] for text in real.documents("multi")[::200]]
    source = tokfw.load(real.data_file("gguf/ggml-vocab-llama-spm.gguf"))
    tok = learn(source, texts, 300 if learn is extend else 4000)
    tok.save(tmp_path / "t.gguf", "gguf")
    assert_same(tok, tok.encode(text := "\n".join(texts)).ids, llama_ids(tmp_path / "t.gguf", text))
