"""The Unigram model: the best-scoring split of a word."""

import tokfw
from tokfw_plugins.unigram._model import Unigram

__all__ = ["Unigram"]


@tokfw.hookimpl
def tokfw_components() -> list[type[tokfw.Component]]:
    return [Unigram]
