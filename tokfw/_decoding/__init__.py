"""Turns ids into text, all at once or as a stream."""

import functools
from typing import TYPE_CHECKING

from tokfw._components import Decoder
from tokfw._decoding.detokenizer import Detokenizer
from tokfw._pipeline.vocabulary import Vocabulary
from tokfw.kernel import accelerated

if TYPE_CHECKING:
    from tokfw._decoding.stream import DecodeStream


def detokenizer_of(vocabulary: Vocabulary, decoder: Decoder | None) -> Detokenizer:
    if accelerated():
        from tokfw._decoding.table import TableDetokenizer

        return TableDetokenizer(vocabulary, decoder)
    return Detokenizer(vocabulary, decoder)


@functools.cache
def stream_class() -> "type[DecodeStream]":
    """The stream that goes with what `detokenizer_of` gives. Most programs never need to import it."""
    if accelerated():
        from tokfw._decoding.table_stream import TableStream

        return TableStream
    from tokfw._decoding.stream import DecodeStream

    return DecodeStream
