"""A tokenizer as a value: composed, changed, compared, saved and pickled."""

import copy
import pickle

import attrs
import pytest
import tokenizers
import toys

import tokfw
from tokfw import AddedToken, LoadError, Padding, Truncation, sequences
from tokfw_plugins import normalizers, post_bytelevel
from tokfw_plugins.post_bert import BertProcessing

BERT = toys.bert()
TEXT = "Cats, a <s> 猫 b"


@pytest.fixture(params=[toys.bert, toys.roberta, toys.llama])
def tokenizer(request):
    return (
        request.param()
        .with_added_tokens([AddedToken("猫", lstrip=True)])
        .replace(truncation=Truncation(9, 1, direction="left"), padding=Padding(12, None, "left", 4, "x", 1))
    )


def test_it_is_immutable():
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        BERT.normalizer = None
    BERT.get_vocab().clear()
    assert BERT.token_to_id("cat") == 57


def test_replace_gives_a_new_tokenizer_and_leaves_the_old_one():
    assert BERT.encode("A").ids == [2, 4, 3]
    assert BERT.replace(normalizer=None).encode("A").ids == [2, 1, 3]
    assert BERT.encode("A").ids == [2, 4, 3]
    assert BERT.replace() == BERT != BERT.replace(decoder=None)
    assert hash(BERT.replace()) == hash(BERT)


def test_role_tokens_have_ids_or_none():
    named = BERT.replace(bos_token="[CLS]", eos_token="[SEP]", pad_token="[PAD]", unk_token="[UNK]")
    assert (named.bos_token_id, named.eos_token_id, named.pad_token_id, named.unk_token_id) == (2, 3, 0, 1)
    assert BERT.bos_token_id is BERT.eos_token_id is BERT.pad_token_id is None


def test_the_stored_padding_names_the_pad_token():
    assert BERT.replace(padding=Padding(pad_token="a")).pad_token_id == 4
    assert BERT.replace(padding=Padding(pad_id=5)).pad_token_id == 5


def test_a_list_in_a_slot_is_a_sequence():
    listed = BERT.replace(
        normalizer=[normalizers.NFD(), [normalizers.StripAccents(), normalizers.Lowercase()]]
    )
    assert listed.encode("É").ids == [2, 8, 3]
    assert [part.type_name for part in sequences.members(listed.normalizer)] == [
        "NFD",
        "StripAccents",
        "Lowercase",
    ]


def test_two_post_processors_cannot_both_add_tokens():
    framing = BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    encoding = BERT.replace(post_processor=[framing, post_bytelevel.ByteLevel()]).encode("a")
    assert (encoding.ids, encoding.sequence_ids) == ([2, 4, 3], [None, 0, None])
    with pytest.raises(LoadError, match="has added tokens already"):
        BERT.replace(post_processor=[framing, framing])


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_used_tokenizer_copies_and_pickles(tokenizer, clone):
    tokenizer = tokenizer.replace(eos_token="猫", chat_template="{{ x }}", strip_segment_space=True)
    encoding = tokenizer.encode(TEXT)
    text = tokenizer.decode(encoding.ids)
    twin = clone(tokenizer)
    assert (twin, twin.encode(TEXT), twin.decode(encoding.ids)) == (tokenizer, encoding, text)


def test_a_saved_file_gives_the_same_here_and_in_tokenizers(tokenizer, tmp_path):
    tokenizer.save(path := tmp_path / "tokenizer.json")
    wanted = tokenizer.encode(TEXT)
    assert tokfw.load(path).encode(TEXT) == wanted
    theirs = tokenizers.Tokenizer.from_file(str(path)).encode(TEXT)
    assert (theirs.ids, theirs.offsets, theirs.type_ids) == (wanted.ids, wanted.offsets, wanted.type_ids)


def test_its_repr_names_the_stages_and_no_token():
    assert (
        repr(BERT) == "<Tokenizer: BertNormalizer > BertPreTokenizer > WordPiece > BertProcessing; 58 tokens>"
    )
