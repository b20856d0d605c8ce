"""The classes that a plugin derives from, and the checks on them. Read `base.py` first."""

from tokfw._components.base import (
    KINDS,
    Component,
    Decoder,
    Edit,
    Model,
    Normalizer,
    Place,
    PostProcessor,
    PreTokenizer,
    Scanner,
    Slot,
    Special,
    Token,
    defines,
)

# Pickles of release 0.1 look for these classes here.
__all__ = [
    "KINDS",
    "Component",
    "Decoder",
    "Edit",
    "Model",
    "Normalizer",
    "Place",
    "PostProcessor",
    "PreTokenizer",
    "Scanner",
    "Slot",
    "Special",
    "Token",
    "defines",
]
