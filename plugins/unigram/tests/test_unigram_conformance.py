import pytest

from tokfw.testing import check
from tokfw_plugins.unigram import Unigram

PIECES = [("<unk>", 0.0), ("a", -2.1), ("b", -2.2), ("ab", -4.3), ("ba", -3.0), ("é", -5.0), ("aéb", -6.0)]
PIECES += [(f"<0x{byte:02X}>", 0.0) for byte in "中".encode()]


@pytest.mark.parametrize(
    "options",
    [{}, {"unk_id": 0}, {"unk_id": 0, "byte_fallback": True, "float32": True, "unmatched": [0, 7]}],
    ids=str,
)
def test_model_keeps_the_laws(options):
    check(Unigram(PIECES, **options))
