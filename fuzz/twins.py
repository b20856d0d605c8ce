"""Checks that the compiled engine gives what the Python one gives, or that both refuse."""

import tokfw
from tokfw import Place
from tokfw._decoding.detokenizer import Detokenizer
from tokfw._pipeline.pipeline import Pipeline
from tokfw._pipeline.steps import steps_of

REFUSED = object()


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except tokfw.TokfwError:
        return REFUSED


class Twins:
    def __init__(self, tok):
        self.tok = tok
        self.pipeline = Pipeline(
            tok._vocabulary, steps_of(tok.normalizer), steps_of(tok.pre_tokenizer), tok.model
        )
        self.detokenizer = Detokenizer(tok._vocabulary, tok.decoder)

    def _same(self, compiled, python, *arguments, repeatable=True):
        ours, theirs = outcome(compiled, *arguments), outcome(python, *arguments)
        assert ours == theirs or not repeatable, f"{arguments!r} gives {ours!r}, and in Python {theirs!r}"
        return ours

    def encode(self, text, split_special=False, place=Place.START):
        """Compares ids and offsets, and the text of those ids."""
        compiled, arguments = self.tok._pipeline, (text, split_special, place)
        self._same(compiled.trace, self.pipeline.trace, *arguments, repeatable=self.tok.model.cacheable)
        ids = self._same(compiled.ids, self.pipeline.ids, *arguments, repeatable=self.tok.model.cacheable)
        if ids is not REFUSED:
            self.decode(ids)

    def batch(self, texts):
        compiled, repeatable = self.tok._pipeline, self.tok.model.cacheable
        self._same(compiled.ids, self.pipeline.ids, tuple(texts), False, repeatable=repeatable)
        self._same(compiled.count_words, self.pipeline.count_words, texts)

    def decode(self, ids, skip_special=False, skip_unknown=False, strip_segment_space=False):
        self._same(
            self.tok._detokenizer.decode,
            self.detokenizer.decode,
            ids,
            skip_special,
            skip_unknown,
            strip_segment_space,
        )
