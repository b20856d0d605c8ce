"""Tokenizers drawn from the fuzzer's bytes, with odd vocabularies and components written in Python."""

import attrs
from pipelines import ATOMS, BYTE_TOKENS, MARKERS, Composer

import tokfw

ODD_SCORES = [0.0, -1.0, -1.0, -2.5, 7.0, -90_000.0, -3e38, -1e39]


@attrs.frozen
class Editing(tokfw.Normalizer):
    """Gives the same edits for every text, as far as they fit: insertions and empty ones too."""

    edits: tuple

    def normalize(self, text):
        return [edit for edit in self.edits if edit[1] <= len(text)]


@attrs.frozen
class Cutting(tokfw.PreTokenizer):
    spans: tuple

    def split(self, text):
        return [(min(start, len(text)), min(end, len(text))) for start, end in self.spans]


@attrs.frozen
class Covering(tokfw.Model):
    """Its tokens may be empty, overlap, go backwards, and have a text of their own."""

    tokens: tuple

    def get_vocab(self):
        return {"?": 0}

    def tokenize(self, word):
        return [(0, min(start, len(word)), min(end, len(word)), text) for start, end, text in self.tokens]


class ByteComposer(Composer):
    """Each choice takes a byte or so of the input, so that a small mutation makes a small change."""

    def __init__(self, data):
        super().__init__(0)
        self._bytes = iter(data)

    def getrandbits(self, count):
        return next(self._bytes, 0) % (1 << count)

    def random(self):
        return self.getrandbits(8) / 256

    def spans(self, count):
        bounds = sorted(self.choices(range(9), k=2 * count))
        return tuple(zip(bounds[::2], bounds[1::2], strict=True))

    def some(self, components, key):
        names = self.choices([*components(), "Replace" if key != "pretokenizers" else "Split"], k=3)
        return {"type": "Sequence", key: [{"type": n, **components()[n]} for n in names[: self.randrange(4)]]}

    def model(self, words):
        if self.random() < 0.6:
            model = self.choice([self.bpe, self.bpe, self.wordpiece, self.wordlevel])(words)
            for odd in self.sample(["", "\ud800", "a" * 300], self.randrange(3)):
                model["vocab"].setdefault(odd, 9000 + len(model["vocab"]))
            return model
        pieces = dict.fromkeys([*self._alphabet(words), *self._pieces(words, 20), "<unk>"])
        vocab = [[piece, self.choice(ODD_SCORES)] for piece in pieces]
        vocab += [[piece, 0.0] for piece in self._byte_tokens() if piece not in pieces]
        some = [self.choices(range(len(pieces)), k=self.choice([0, 2])) for _ in range(3)]
        model = {"vocab": vocab, "unk_id": self.choice([0, 0, None]), "unmatched": some[0]}
        by_score = {"type": "MergeByScore", "whole": some[1], "unused": some[2]}
        kind = self.choice([by_score, {"type": "Unigram", **self.flags("float32")}])
        return model | kind | self.flags("byte_fallback")

    def compose(self):
        """A tokenizer, and texts that its vocabulary was drawn from."""
        markers = self.sample(MARKERS, self.randrange(4))
        texts = [self.text([*markers, BYTE_TOKENS[0x61]]) for _ in range(4)]
        spec = {
            "normalizer": self.some(self.normalizers, "normalizers"),
            "pre_tokenizer": self.some(self.pre_tokenizers, "pretokenizers"),
            "decoder": self.some(self.decoders, "decoders"),
            "model": {"type": "WordLevel", "vocab": {}},
        }
        words = [*tokfw.Tokenizer.from_spec(spec)._pipeline.count_words(texts)] or ["a"]
        tok = tokfw.Tokenizer.from_spec(spec | {"model": self.model(words)})
        flags = ("single_word", "lstrip", "rstrip", "normalized", "special")
        added = [tokfw.AddedToken(marker, **self.flags(*flags)) for marker in markers]
        return tok.replace(added_tokens=added, **self.in_python(tok)), texts

    def in_python(self, tok):
        edits = tuple((*span, self.choice(["", "", *ATOMS])) for span in self.spans(3))
        tokens = tuple((*self.spans(1)[0], self.choice([None, "é"])) for _ in range(self.randrange(4)))
        changes = {
            "normalizer": self.sample([Editing(edits), tok.normalizer], 2),
            "pre_tokenizer": self.sample([Cutting(self.spans(3)), tok.pre_tokenizer], 2),
            "model": Covering(tokens),
        }
        return {slot: value for slot, value in changes.items() if self.random() > 0.8}
