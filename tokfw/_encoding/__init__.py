"""Turns tokens into an `Encoding`: pairs, truncation, the template and padding. Read encoder.py first."""

from tokfw._encoding.encoder import Encoder
from tokfw._encoding.encoding import Encoding
from tokfw._encoding.layout import Layout
from tokfw._encoding.sources import InputKind, Reader
from tokfw.kernel import accelerated

# Pickles of release 0.1 look for `Encoding` here.
__all__ = ["Encoding", "encoder_of"]


def encoder_of(reader: Reader, layout: Layout) -> Encoder:
    """The compiled encoder if the engine reads this kind of input, and else the definition."""
    if accelerated() and reader.kind is not InputKind.WHOLE_WORDS:
        from tokfw._encoding.compiled import CompiledEncoder
        from tokfw._engine.pipeline import CompiledPipeline

        if isinstance(reader.pipeline, CompiledPipeline):
            return CompiledEncoder(reader, layout, reader.pipeline)
    return Encoder(reader, layout)
