import json

import pytest
import real

from tokfw.testing import check
from tokfw_plugins import normalizers as n

NEED_FIELDS = (n.Precompiled, n.Replace)
NORMALIZERS = [
    *(cls() for cls in n.tokfw_components() if cls not in NEED_FIELDS),
    n.Replace({"Regex": " {2,}"}, "▁"),
    n.Sequence([n.Strip(), n.Prepend(), n.Replace(" ", "▁")]),
]


@pytest.mark.parametrize("normalizer", NORMALIZERS, ids=lambda normalizer: normalizer.type_name)
def test_normalizer_keeps_the_laws(normalizer):
    check(normalizer, examples=30)


def test_charsmap_keeps_the_laws():
    spec = json.loads(real.tokenizer_json("t5").read_bytes())["normalizer"]
    check(n.Precompiled(spec["precompiled_charsmap"]), examples=30)
