"""A tokenizer framework that is exact, open to plugins, and fast."""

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
from tokfw._errors import InputError, LoadError, PluginError, TokfwError, TokfwWarning
from tokfw._hooks import hookimpl
from tokfw._registry import register
