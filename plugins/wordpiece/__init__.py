"""BERT's model: the longest piece first."""

import tokfw
from tokfw_plugins.wordpiece._model import WordPiece

__all__ = ["WordPiece"]


@tokfw.hookimpl
def tokfw_components() -> list[type[tokfw.Component]]:
    return [WordPiece]
