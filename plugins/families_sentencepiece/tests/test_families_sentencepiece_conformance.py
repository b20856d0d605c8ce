import pytest
from model_folders import pieces, write

import tokfw
from tokfw.testing import check_format


@pytest.mark.parametrize("name", ["AlbertTokenizer", "MarianTokenizer"])
def test_saved_tokenizer_of_a_family_keeps_the_laws(tmp_path, name):
    vocab = {"<unk>": 0, "</s>": 1, "a": 2, "▁": 3, "▁the": 4}
    files = {"spiece.model": pieces(), "source.spm": pieces(), "vocab.json": vocab}
    tokfw.load(write(tmp_path, files), tokenizer_class=name).save(f"{tmp_path}/copy/")
    check_format(tmp_path / "copy" / "tokenizer.json", examples=20)
