"""Turns ids into text, all at once or as a stream."""

from tokfw._components import Decoder
from tokfw._decoding.detokenizer import Detokenizer
from tokfw._pipeline.vocabulary import Vocabulary
from tokfw.kernel import accelerated


def detokenizer_of(vocabulary: Vocabulary, decoder: Decoder | None) -> Detokenizer:
    if accelerated():
        from tokfw._decoding.table import TableDetokenizer

        return TableDetokenizer(vocabulary, decoder)
    return Detokenizer(vocabulary, decoder)
