from tokfw_plugins.wordlevel import WordLevel


def test_the_most_frequent_words_follow_the_reserved_and_the_unknown_token():
    model = WordLevel().train({"c": 1, "b": 1, "<unk>": 5, "d": 2}, 4, ["<s>"])
    assert model.vocab == {"<s>": 0, "<unk>": 1, "d": 2, "b": 3}
