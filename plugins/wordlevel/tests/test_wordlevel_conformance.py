from tokfw.testing import check
from tokfw_plugins.wordlevel import WordLevel


def test_model_keeps_the_laws():
    check(WordLevel({"<unk>": 0, "a": 1, "aa": 2, "中": 7}))
