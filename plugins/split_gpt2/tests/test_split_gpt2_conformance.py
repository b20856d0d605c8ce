from tokfw.testing import check_scanner
from tokfw_plugins.split_gpt2 import _SPELLINGS


def test_scanner_keeps_the_laws():
    check_scanner(_SPELLINGS[0])
