"""Ranked-merge BPE, over bytes or characters."""

import tokfw
from tokfw_plugins.bpe_bytelevel._model import BPE

__all__ = ["BPE"]


@tokfw.hookimpl
def tokfw_components() -> list[type[tokfw.Component]]:
    return [BPE]
