"""Faults that fuzzing and review have found, each in its smallest form."""

import copy
import pickle
import subprocess
import sys

import attrs
import pytest

import tokfw
from tokfw import Token, Tokenizer
from tokfw_plugins.bpe_bytelevel import BPE
from tokfw_plugins.spm_gguf import MergeByScore
from tokfw_plugins.unigram import Unigram
from tokfw_plugins.wordlevel import WordLevel
from tokfw_plugins.wordpiece import WordPiece

compiled_only = pytest.mark.skipif(not tokfw.accelerated(), reason="the kernels are not in use")


def test_a_list_that_is_emptied_while_it_is_decoded_does_not_crash():
    code = """if True:
        import tokfw
        from tokfw_plugins.wordlevel import WordLevel

        class Emptying(tokfw.Decoder):
            def decode(self, tokens):
                return tokens

            def spell(self, token, first):
                if first:
                    ids.clear()  # as another thread might
                return token

        ids = [0, 0, 0]
        assert tokfw.Tokenizer(WordLevel({"a": 0}), decoder=Emptying()).decode(ids) in ("", "a", "aaa")
    """
    assert subprocess.run([sys.executable, "-P", "-c", code]).returncode == 0


@pytest.mark.parametrize(
    "make",
    [lambda v: BPE(v, [("a", "b")], unk_token="?"), lambda v: WordLevel(v, "?"), lambda v: WordPiece(v, "?")],
)
def test_a_model_is_not_changed_by_a_change_to_the_dict_that_it_was_given(make):
    vocab = {"?": 0, "a": 1, "b": 2, "ab": 3}
    model = make(vocab)
    vocab["c"] = 4
    tok = Tokenizer(model)
    assert (tok.encode("c").ids, tok.token_to_id("c")) == ([0], None)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_stream_of_a_tokenizer_that_has_decoded_can_be_cloned(clone):
    tok = Tokenizer(WordLevel({"a": 0, "b": 1}))
    assert tok.decode([0, 1]) == "a b"
    assert clone(tok.decode_stream([0])).step(1) == " b"


def test_merge_by_score_takes_a_piece_of_four_million_letters():
    """Looking up both halves at each place would take most of an hour."""
    model = MergeByScore([("a", 0.0), ("aa", 1.0), ("a" * 4_000_000, 2.0)], 0)
    assert Tokenizer(model).encode("aaa").ids == [1, 0]


def test_many_tokens_of_a_python_model_may_share_one_long_span():
    """Walking the span for each of them would take minutes."""

    @attrs.frozen
    class Repeating(tokfw.Model):
        def get_vocab(self):
            return {"a": 0}

        def tokenize(self, word):
            return [Token(0, 0, len(word))] * 50_000

    assert set(Tokenizer(Repeating()).encode("é" * 1_000_000).offsets) == {(0, 1_000_000)}


def test_unigram_keeps_the_first_path_when_its_sums_leave_single_precision():
    model = Unigram([("a", -1e39), ("aa", -1e39)], float32=True)
    assert Tokenizer(model).encode("aa").ids == [1]


def test_a_decoder_may_spell_with_a_subclass_of_bytes():
    class Spelling(bytes):
        pass

    class Joining(tokfw.Decoder):
        joins = True

        def decode(self, tokens):
            return ["".join(tokens)]

        def spell(self, token, first):
            return Spelling(token.encode())

    assert Tokenizer(WordLevel({"a": 0}), decoder=Joining()).decode([0, 0]) == "aa"


@compiled_only
def test_offsets_count_characters_whatever_length_a_subclass_of_str_claims():
    class Long(str):
        def __len__(self):
            return 100

    assert Tokenizer(BPE({"é": 0})).encode(Long("éé")).offsets == [(0, 1), (1, 2)]


@compiled_only
def test_the_shared_splitters_refuse_what_they_cannot_find():
    from tokfw.kernel.splitting import Literal, Runs

    with pytest.raises(ValueError, match="must not be empty"):
        Literal("")
    with pytest.raises(ValueError, match="1 or more"):
        Runs([(48, 57)], 0)
    Runs([(0x10FFFF, 0x7FFFFFFF)])  # what lies past Unicode is left out, and not written past the table
