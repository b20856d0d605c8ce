"""The page of recipes. `tests/project/test_docs.py` runs it."""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs" / "recipes.md"


def test_the_recipes_use_only_public_names():
    blocks = re.findall(r"^```python\n(.*?)^```$", PAGE.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    assert blocks
    assert re.findall(r"\b_[a-z]\w*", "".join(blocks)) == []
