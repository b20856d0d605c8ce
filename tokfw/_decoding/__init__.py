"""Turns ids into text, all at once or as a stream."""

from tokfw._components import Decoder
from tokfw._decoding.detokenizer import Decoding
from tokfw._pipeline.vocabulary import Vocabulary
from tokfw.kernel import accelerated


def decoding_of(vocabulary: Vocabulary, decoder: Decoder | None) -> Decoding:
    if accelerated():
        from tokfw._decoding.table import CompiledDecoding

        return CompiledDecoding(vocabulary, decoder)
    return Decoding(vocabulary, decoder)
