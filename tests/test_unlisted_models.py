"""Models that compute their ids, and list no vocabulary."""

import pickle
import zlib

import attrs
import pytest

import tokfw
import tokfw.testing
from tokfw import AddedToken, InputError, PluginError, Token, Tokenizer
from tokfw_plugins import decoders, pre_tokenizers
from tokfw_plugins.post_bert import BertProcessing


@attrs.frozen
class CodePoints(tokfw.UnlistedModel):
    vocab_size = 0x110000

    def tokenize(self, word):
        return [Token(ord(character), i, i + 1) for i, character in enumerate(word)]

    def id_to_token(self, id):
        return "\ufffd" if 0xD800 <= id <= 0xDFFF else chr(id)

    def token_to_id(self, token):
        return ord(token) if len(token) == 1 else None


@attrs.frozen
class Hashed(tokfw.UnlistedModel):
    vocab_size: int = 1 << 22

    def tokenize(self, word):
        return [Token(zlib.crc32(word.encode()) % self.vocab_size, 0, len(word), word)]


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr("tokfw._discovery.registry._registered", {})
    tokfw.register(CodePoints)
    tokfw.register(Hashed)


def canine():
    return Tokenizer(
        CodePoints(),
        post_processor=BertProcessing(("\ue001", 0xE001), ("\ue000", 0xE000)),
        decoder=decoders.Fuse(),
        added_tokens=[AddedToken(mark, special=True) for mark in "\ue000\ue001"],
        pad_token="\0",
    )


def test_code_points_encode_and_decode():
    tok = canine()
    encoding = tok.encode("a猫🙂")
    assert encoding.ids == [0xE000, 0x61, 0x732B, 0x1F642, 0xE001]
    assert (encoding.tokens[1:4], encoding.offsets[1:4]) == (["a", "猫", "🙂"], [(0, 1), (1, 2), (2, 3)])
    assert tok.decode(encoding.ids) == "".join(map(tok.decode_stream().step, encoding.ids)) == "a猫🙂"
    assert (tok.vocab_size, tok.pad_token_id, tok.token_bytes(0xE9)) == (0x110000, 0, "é".encode())
    with pytest.raises(InputError, match="ids go from 0 to 1114111"):
        tok.decode([0x110000])


def test_added_tokens_follow_the_hashes():
    tok = Tokenizer(Hashed(1000), pre_tokenizer=pre_tokenizers.WhitespaceSplit(), added_tokens=["<s>"])
    encoding = tok.encode("<s> tide")
    bucket = zlib.crc32(b"tide") % 1000
    assert (encoding.ids, encoding.tokens) == ([1000, bucket], ["<s>", "tide"])
    assert tok.decode(encoding.ids) == f"<s> <{bucket}>"
    assert [tok.token_to_id(token) for token in ("<999>", "<1000>", "<07>", "tide")] == [
        999,
        None,
        None,
        None,
    ]
    assert len(tok.get_vocab()) == tok.vocab_size == 1001


def test_a_folder_keeps_the_added_tokens_and_the_roles(tmp_path):
    tok = Tokenizer(
        Hashed(1000), added_tokens=[AddedToken("</s>", special=True)], eos_token="</s>", pad_token="<0>"
    )
    tok.save(tmp_path)
    assert tokfw.load(tmp_path) == tok


def test_only_the_ids_in_use_are_ever_spelt(tmp_path, monkeypatch):
    asked = set()
    monkeypatch.setattr(Hashed, "id_to_token", lambda _, id_: asked.add(id_) or f"<{id_}>")
    Tokenizer(Hashed(), pre_tokenizer=pre_tokenizers.WhitespaceSplit()).save(tmp_path / "a.json")
    tok = pickle.loads(pickle.dumps(tokfw.load(tmp_path / "a.json"))).with_added_tokens(["<s>"])
    ids = tok.encode(" ".join(map(str, range(1000)))).ids
    assert tok.decode(ids).count("<") == 1000
    assert asked == set(ids)


@pytest.mark.parametrize("subject", [CodePoints(), Hashed(), canine()], ids=repr)
def test_the_conformance_kit_takes_them(subject):
    tokfw.testing.check(subject, examples=5)


def test_a_faulty_model_is_blamed():
    class Sizeless(tokfw.UnlistedModel):
        pass

    class Beyond(Hashed):
        def tokenize(self, word):
            return [Token(self.vocab_size, 0, len(word))]

        def token_to_id(self, token):
            return -1

        def id_to_token(self, id):
            return "\ud800"

    with pytest.raises(PluginError, match=r"Sizeless\.vocab_size must be a whole number"):
        Tokenizer(Sizeless())
    with pytest.raises(tokfw.LoadError, match="ids go from 0 to 16777215"):
        Tokenizer(Hashed(1 << 70))
    tok = Tokenizer(Beyond(5))
    with pytest.raises(PluginError, match="the id 5, which is not in its vocabulary"):
        tok.encode("a")
    with pytest.raises(PluginError, match="returned -1, which is not an id"):
        tok.token_to_id("a")
    with pytest.raises(PluginError, match="which is not text"):
        tok.decode([0])
