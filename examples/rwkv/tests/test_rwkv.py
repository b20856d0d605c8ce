import random
import sysconfig
from pathlib import Path

import pytest
import rwkv
from rwkv.rwkv_tokenizer import TRIE_TOKENIZER
from tokfw_rwkv import RWKV

import tokfw
import tokfw.testing
from tokfw.text import from_alphabet

WORLD = Path(rwkv.__file__).with_name("rwkv_vocab_v20230424.txt")
BYTES = "".join(f"{byte + 1} {bytes([byte])!r} 1\n" for byte in range(256))


@pytest.fixture(scope="module")
def world():
    return tokfw.load(WORLD)


@pytest.fixture(scope="module")
def reference():
    return TRIE_TOKENIZER(WORLD)


def small(folder, more=""):
    path = folder / "rwkv_vocab_small.txt"
    path.write_text(BYTES + more, encoding="utf-8")
    return path


def test_every_token_is_read_as_rwkv_reads_it(world, reference):
    assert {id_: from_alphabet(token) for token, id_ in world.get_vocab().items()} == reference.idx2token


def test_ids_are_those_of_rwkv_and_decode_to_the_text(world, reference):
    rng, tokens = random.Random(0), list(reference.idx2token.values())
    texts = [b"".join(rng.choices(tokens, k=30)).decode(errors="ignore") for _ in range(1000)]
    texts += ["", " " * 300, "<|endoftext|>", "東京は晴れ 🙂 \U0001fae9\r\n\0"]
    texts.append(Path(sysconfig.get_path("stdlib"), "argparse.py").read_text(encoding="utf-8"))
    for text in texts:
        assert world.encode(text).ids == reference.encode(text)
        assert world.decode(reference.encode(text)) == text


def test_offsets_count_characters(world):
    assert world.encode("Hello 世界").offsets == [(0, 5), (5, 6), (6, 7), (7, 8)]


def test_tokenizer_is_saved_and_loaded(world, tmp_path):
    world.save(tmp_path / "tokenizer.json")
    assert tokfw.load(tmp_path / "tokenizer.json") == world


def test_folder_that_holds_the_file_loads(tmp_path):
    assert tokfw.load(small(tmp_path, "257 'ab' 2\n").parent).encode("abc").ids == [257, 100]


def test_model_keeps_the_laws():
    tokfw.testing.check(RWKV({"a": 1, "b": 2, "ab": 3, "abab": 4}))


def test_format_keeps_the_laws(tmp_path):
    tokfw.testing.check_format(small(tmp_path, "257 'ab' 2\n258 ' é\\n' 4\n259 b'\\xe4\\xb8' 2\n"))


def test_code_in_the_file_is_not_run(tmp_path):
    made = tmp_path / "made"
    with pytest.raises(tokfw.LoadError, match="line 257"):
        tokfw.load(small(tmp_path, f"257 '' + str(open({str(made)!r}, 'w')) + '' 2\n"))
    assert not made.exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("257 'ab' 3", "has 2 bytes"),
        ("257 'ab", "not an id, a quoted token and a size"),
        ("257 'a' 1", "repeats the token of the id 98"),
        ("256 'ab' 2", "both have the id 256"),
        (r"257 '\ud800' 3", "line 257"),
        (r"257 '\Uffffffff' 4", "is no character"),
    ],
)
def test_damaged_line_is_refused(tmp_path, line, message):
    with pytest.raises(tokfw.LoadError, match=message):
        tokfw.load(small(tmp_path, line))


def test_file_without_all_the_bytes_is_refused(tmp_path):
    (tmp_path / "short.txt").write_text(BYTES.removesuffix("256 b'\\xff' 1\n"), encoding="utf-8")
    with pytest.raises(tokfw.LoadError, match="0xff has no token"):
        tokfw.load(tmp_path / "short.txt")
