import pytest

from tokfw.testing import check, check_format
from tokfw_plugins.spm_gguf import MergeByScore, from_vocab

PIECES = ["<unk>", "<s>", "</s>", "▁a", "ab", "▁ab", "ba", "▁", "a", "b", "é"]
SCORES = [0.0, 0.0, 0.0, *(-float(rank) for rank in range(8))]


@pytest.mark.parametrize("options", [{}, {"unmatched": [0, 1], "whole": [6], "unused": [3]}], ids=str)
def test_model_keeps_the_laws(options):
    check(MergeByScore(list(zip(PIECES, SCORES, strict=True)), unk_id=0, **options))


def test_gguf_keeps_the_laws(tmp_path):
    pieces = [*PIECES, *(f"<0x{byte:02X}>" for byte in range(256))]
    tokenizer = from_vocab(pieces, SCORES + [0.0] * 256, [2, 3, 3] + [1] * 8 + [6] * 256)
    tokenizer.save(tmp_path / "small.gguf", format="gguf")
    check_format(tmp_path / "small.gguf", save_as="gguf", examples=40)
