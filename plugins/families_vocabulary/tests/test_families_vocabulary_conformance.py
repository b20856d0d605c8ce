import pytest
from model_folders import write

import tokfw
from tokfw.testing import check_format


@pytest.mark.parametrize("name", ["ByT5Tokenizer", "EsmTokenizer"])
def test_saved_tokenizer_of_a_family_keeps_the_laws(tmp_path, name):
    files = {"vocab.txt": "<cls>\n<pad>\n<eos>\n<unk>\na\nb"}
    tokfw.load(write(tmp_path, files), tokenizer_class=name).save(f"{tmp_path}/copy/")
    check_format(tmp_path / "copy" / "tokenizer.json", examples=20)
