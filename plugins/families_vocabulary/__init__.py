"""The model families whose folders hold a vocab.json, a vocab.txt or no file, such as GPT-2 and BERT."""

from typing import TYPE_CHECKING

import tokfw

if TYPE_CHECKING:
    from tokfw.families import Family

__all__: list[str] = []


@tokfw.hookimpl
def tokfw_families() -> "list[type[Family]]":
    from tokfw_plugins.families_vocabulary import _bpe, _symbols, _wordpiece

    return [*_bpe.FAMILIES, *_wordpiece.FAMILIES, *_symbols.FAMILIES]
