"""Turns tokens into an `Encoding`: pairs, truncation, the template and padding. Read encoder.py first."""

from collections.abc import Callable

from tokfw._encoding.encoder import Encoder
from tokfw._encoding.encoding import Encoding
from tokfw._encoding.layout import Layout
from tokfw._encoding.sources import InputKind, Reader
from tokfw.kernel import accelerated

# Pickles of release 0.1 look for `Encoding` here.
__all__ = ["Encoding", "encoder_of", "remembering_the_last"]


def encoder_of(reader: Reader, layout: Layout) -> Encoder:
    """The compiled encoder if the engine reads this kind of input, and else the definition."""
    if accelerated() and reader.kind is not InputKind.WHOLE_WORDS:
        from tokfw._encoding.compiled import CompiledEncoder
        from tokfw._engine.pipeline import CompiledPipeline

        if isinstance(reader.pipeline, CompiledPipeline):
            return CompiledEncoder(reader, layout, reader.pipeline)
    return Encoder(reader, layout)


def remembering_the_last(find_encoder: Callable[..., Encoder]) -> Callable[..., Encoder]:
    """The same function, but quick when it gets the same options as the last time."""
    if not accelerated():
        return find_encoder
    from tokfw._encoding.options_kernel import LastOptions

    return LastOptions(find_encoder).find_encoder
