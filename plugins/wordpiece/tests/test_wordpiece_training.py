from tokfw_plugins.wordpiece import WordPiece


def test_pieces_inside_a_word_have_the_prefix():
    model = WordPiece(continuing_subword_prefix="@").train({"to": 3, "ton": 1, "not": 2}, 10, ["[PAD]"])
    assert list(model.vocab) == ["[PAD]", "[UNK]", "n", "o", "t", "@n", "@o", "@t", "to", "no"]


def test_nothing_is_learnt_from_a_word_that_is_too_long_to_be_split():
    model = WordPiece(max_input_chars_per_word=3).train({"aaaa": 9, "ab": 1}, 99)
    assert list(model.vocab) == ["[UNK]", "a", "b", "##b", "ab"]


def test_words_that_look_like_the_prefix_are_covered():
    counts = {"##": 5, "##a": 4, "ba": 3, "####": 2}
    model = WordPiece().train(counts, 99)
    assert all(token.id != model.vocab["[UNK]"] for word in counts for token in model.tokenize(word))
