"""A tokenizer framework that is exact, open to plugins, and fast."""

from typing import TYPE_CHECKING

from tokfw._added import AddedToken
from tokfw._components import (
    Component,
    Decoder,
    Edit,
    Model,
    Normalizer,
    Place,
    PostProcessor,
    PreTokenizer,
    Slot,
    Special,
    Token,
)
from tokfw._components.unlisted import UnlistedModel
from tokfw._discovery.hooks import hookimpl
from tokfw._discovery.registry import register
from tokfw._encoding.encoding import Encoding
from tokfw._errors import InputError, LoadError, PluginError, TokfwError, TokfwWarning
from tokfw._options import Padding, Truncation
from tokfw._storage.assets import Asset
from tokfw._tokenizer import Tokenizer, load
from tokfw.kernel import accelerated, get_include

if TYPE_CHECKING:
    from tokfw._decoding.stream import DecodeStream
else:

    def __getattr__(name: str) -> object:
        """Most programs never stream, so they do not wait for that code."""
        if name != "DecodeStream":
            raise AttributeError(f"module 'tokfw' has no attribute {name!r}")
        from tokfw._decoding.stream import DecodeStream

        return DecodeStream


__version__ = "0.2.0"

__all__ = [
    "AddedToken",
    "Asset",
    "Component",
    "DecodeStream",
    "Decoder",
    "Edit",
    "Encoding",
    "InputError",
    "LoadError",
    "Model",
    "Normalizer",
    "Padding",
    "Place",
    "PluginError",
    "PostProcessor",
    "PreTokenizer",
    "Slot",
    "Special",
    "Token",
    "Tokenizer",
    "TokfwError",
    "TokfwWarning",
    "Truncation",
    "UnlistedModel",
    "accelerated",
    "get_include",
    "hookimpl",
    "load",
    "register",
]
