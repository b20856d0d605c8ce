import pytest

from tokfw.testing import check_scanner
from tokfw_plugins.split_deepseek import _VARIANTS

# One spelling for each scanner
PATTERNS = list({str(options): pattern for pattern, options in _VARIANTS.items()}.values())


@pytest.mark.parametrize("pattern", PATTERNS, ids=range(len(PATTERNS)))
def test_scanner_keeps_the_laws(pattern):
    check_scanner(pattern, examples=30)
