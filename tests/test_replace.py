import toys

from tokfw_plugins import decoders, normalizers, pre_tokenizers


def used():
    tok = toys.bert()
    assert tok.decode(tok.encode("A cat").ids) == "a cat"
    return tok


def test_a_copy_with_another_post_processor_builds_no_table_again():
    tok = used()
    copy = tok.replace(post_processor=None)
    assert copy._pipeline is tok._pipeline and copy._detokenizer is tok._detokenizer
    assert copy.encode("A cat").tokens == ["a", "cat"]


def test_a_copy_of_a_used_tokenizer_follows_each_change():
    tok = used().replace(post_processor=None)
    assert tok.replace(normalizer=normalizers.Replace("cat", "b")).encode("a cat").tokens == ["a", "b"]
    assert tok.replace(pre_tokenizer=pre_tokenizers.FixedLength(1)).encode("ab").tokens == ["a", "b"]
    assert tok.replace(decoder=decoders.Fuse()).decode(tok.encode("a cat").ids) == "acat"
    added = tok.with_added_tokens(["a c"])
    assert added.decode(added.encode("a c").ids) == "a c"
    assert len(added.encode("a c")) == 1
