"""The model families whose folders hold a SentencePiece model: Llama, T5, XLM-R, Marian and others."""

from typing import TYPE_CHECKING

import tokfw

if TYPE_CHECKING:
    from tokfw.families import Family

__all__: list[str] = []


# Last, because `Plain` takes any file named *.model that no other family wants.
@tokfw.hookimpl(trylast=True)
def tokfw_families() -> "list[type[Family]]":
    from tokfw_plugins.families_sentencepiece import _encoders, _llama, _plain, _translation

    return [*_llama.FAMILIES, *_encoders.FAMILIES, *_translation.FAMILIES, *_plain.FAMILIES]
