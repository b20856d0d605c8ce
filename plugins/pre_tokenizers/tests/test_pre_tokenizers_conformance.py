import pytest

from tokfw.testing import check
from tokfw_plugins import pre_tokenizers as p

PRE_TOKENIZERS = [
    *(cls() for cls in p.tokfw_components() if cls not in (p.CharDelimiterSplit, p.Split)),
    p.CharDelimiterSplit(","),
    p.Split({"Regex": r"\s+"}, "MergedWithNext"),
    p.Sequence([p.WhitespaceSplit(), p.Metaspace(prepend_scheme="first")]),
]


@pytest.mark.parametrize("pre_tokenizer", PRE_TOKENIZERS, ids=lambda pre_tokenizer: pre_tokenizer.type_name)
def test_pre_tokenizer_keeps_the_laws(pre_tokenizer):
    check(pre_tokenizer, examples=30)
