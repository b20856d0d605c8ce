"""One token for each word."""

import tokfw
from tokfw_plugins.wordlevel._model import WordLevel

__all__ = ["WordLevel"]


@tokfw.hookimpl
def tokfw_components() -> list[type[tokfw.Component]]:
    return [WordLevel]
