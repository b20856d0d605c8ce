"""The smallest plugin that has a model. Tests import it, or install this file's text as a package."""

import attrs

import tokfw


@attrs.frozen
class Letters(tokfw.Model):
    vocab: dict[str, int] = attrs.field(repr=False)

    def get_vocab(self):
        return self.vocab

    def tokenize(self, word):
        return [tokfw.Token(self.vocab[c], i, i + 1) for i, c in enumerate(word)]


@tokfw.hookimpl
def tokfw_components():
    return [Letters]
