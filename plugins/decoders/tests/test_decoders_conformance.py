import pytest

from tokfw.testing import check
from tokfw_plugins import decoders as d

DECODERS = [
    d.BPEDecoder(),
    d.ByteFallback(),
    d.ByteLevel(),
    d.CTC(),
    d.Fuse(),
    d.Metaspace(),
    d.Replace({"Regex": "▁+"}, " "),
    d.Strip(" ", 1, 1),
    d.WordPiece(),
    d.Sequence([d.Replace("▁", " "), d.ByteFallback(), d.Fuse(), d.Strip(" ", 1, 0)]),
]


@pytest.mark.parametrize("decoder", DECODERS, ids=lambda decoder: decoder.type_name)
def test_decoder_keeps_the_laws(decoder):
    check(decoder, examples=60)


def test_no_decoder_is_left_out():
    assert {type(decoder) for decoder in DECODERS} >= set(d.tokfw_components())
