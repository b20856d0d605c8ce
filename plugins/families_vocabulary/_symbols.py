"""The families whose tokens are single symbols: amino acids (ESM), letters (wav2vec2) or bytes (ByT5)."""

import re
from collections.abc import Container

from tokfw import LoadError, files, specs
from tokfw.families import Family
from tokfw.specs import Spec
from tokfw.text import BYTE_ALPHABET

_MAX_SENTINELS = 1 << 16


def _word_level(family: Family, vocab: Spec) -> Spec:
    unk = family.token("unk_token")
    if unk not in vocab:
        raise LoadError(f"the vocabulary lacks its unknown token {unk!r:.60}")
    return {"type": "WordLevel", "vocab": vocab, "unk_token": unk}


class Esm(Family):
    """Each token is cut out wherever it stands. What is left between spaces is one unknown token."""

    classes = ["EsmTokenizer"]
    model_types = ["esm"]
    files = ["vocab.txt"]
    defaults = {f"{role}_token": f"<{role}>" for role in ("unk", "cls", "pad", "mask", "eos")}
    template = ("cls_token $A eos_token", "cls_token $A eos_token $B:1 eos_token:1")
    reads_json = False
    source_files = ["vocab.txt"]

    def read(self) -> Spec:
        spec = self.read_file()
        return spec | {"model": _word_level(self, spec["model"]["vocab"])}

    def finish(self, spec: Spec) -> None:
        symbols = spec["model"]["vocab"].keys() - {token["content"] for token in spec["added_tokens"]} - {""}
        longest_first = "|".join(map(re.escape, sorted(symbols, key=lambda symbol: (-len(symbol), symbol))))
        steps = [{"type": "WhitespaceSplit"}, specs.split(specs.regex(longest_first))]
        spec["pre_tokenizer"] = specs.sequence("pre_tokenizer", steps)
        if spec.get("eos_token") is None:  # the first ESM has none
            self.template = ("cls_token $A", "cls_token $A $B:1")
        super().finish(spec)


class Wav2Vec2(Family):
    """A token for each character, and "|" for a space. Decoding reads the frames of a speech model."""

    classes = ["Wav2Vec2CTCTokenizer", "Wav2Vec2Tokenizer"]
    model_types = [
        "wav2vec2", "wav2vec2-bert", "wav2vec2-conformer", "hubert", "wavlm", "data2vec-audio",
        "unispeech", "unispeech-sat",
    ]  # fmt: skip
    files = ["vocab.json"]
    defaults = {
        "bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>",
        "word_delimiter_token": "|", "replace_word_delimiter_char": " ",
    }  # fmt: skip
    reads_json = False
    source_files = ["vocab.json"]

    def read(self) -> Spec:
        vocab, delimiter = self._vocabulary(), self.token("word_delimiter_token")
        # Despite its name, do_lower_case has the text in capitals and the decoded text in lower case.
        has_capitals = self.flag("do_lower_case")
        capitalize = [specs.replace(*pair) for pair in _capitals(vocab)] if has_capitals else []
        lowercase = [specs.replace(c, c.lower()) for c in vocab if has_capitals and c != c.lower()]
        decoders = [
            {"type": "CTC", "pad_token": self.token("pad_token"), "cleanup": False},
            specs.replace(delimiter, self.option("replace_word_delimiter_char") or ""),
            *lowercase,
            {"type": "Fuse"},
            specs.replace(specs.regex(r"\A\s+|\s+\z"), ""),
        ]
        return {
            "format": "vocab.json",
            "model": _word_level(self, vocab),
            "normalizer": specs.sequence("normalizer", [*capitalize, specs.replace(" ", delimiter)]),
            "pre_tokenizer": {"type": "FixedLength", "length": 1},
            "decoder": specs.sequence("decoder", decoders),
        }

    def finish(self, spec: Spec) -> None:
        added = {token["content"]: token for token in spec["added_tokens"]}
        for token in (token for token in spec["model"]["vocab"] if len(token) > 1):
            is_special = token in added and added[token]["special"]
            added[token] = specs.added_token(token, lstrip=True, rstrip=True, special=is_special)
        # The decoder must see these two, also where special tokens are skipped: the pad token stands between
        # the frames of a double letter.
        for role in ("pad_token", "word_delimiter_token"):
            added[self.token(role)] |= {"special": False, "normalized": False}
        spec["added_tokens"] = list(added.values())

    def _vocabulary(self) -> Spec:
        vocab = files.read_json(self.path or self.require("vocab.json"))
        language = self.option("target_lang")
        if isinstance(vocab, dict) and set(map(type, vocab.values())) == {
            dict
        }:  # MMS has one for each language
            if language not in vocab:
                raise self.bad_value(
                    "target_lang", f"must be a language of vocab.json, such as {min(vocab)!r:.60}"
                )
            self.stated["added_tokens_decoder"] = {}  # those are the ids of the language that was saved
            vocab = vocab[language]
        if not (isinstance(vocab, dict) and set(map(type, vocab.values())) == {int}):
            raise LoadError("vocab.json must give each token an id")
        return vocab


def _capitals(vocab: Container[str]) -> list[tuple[str, str]]:
    """Each character with its capital, where that changes an id. No standard normalizer makes capitals."""
    pairs = ((chr(point), chr(point).upper()) for point in range(0x10000))
    return [(c, big) for c, big in pairs if c != big and (c in vocab or any(part in vocab for part in big))]


class ByT5(Family):
    """Three special tokens, then a token for each byte, then the sentinels. It needs no file."""

    classes = ["ByT5Tokenizer"]
    model_types = ["byt5"]
    defaults = {
        "pad_token": {"content": "<pad>", "lstrip": True, "rstrip": True},
        "eos_token": {"content": "</s>", "lstrip": True, "rstrip": True},
        "unk_token": {"content": "<unk>", "lstrip": True, "rstrip": True},
        "extra_ids": 125,
    }
    template = ("$A eos_token", "$A eos_token $B eos_token")

    def read(self) -> Spec:
        count = self.setting("extra_ids")
        if type(count) is not int or not 0 <= count <= _MAX_SENTINELS:
            raise self.bad_value("extra_ids", f"must be from 0 to {_MAX_SENTINELS}")
        if not self.stated.get("additional_special_tokens"):
            self.stated["additional_special_tokens"] = [f"<extra_id_{i}>" for i in range(count)]
        tokens = [*map(self.token, ("pad_token", "eos_token", "unk_token")), *BYTE_ALPHABET]
        return {
            "format": "bytes",
            "model": {"type": "BPE", "vocab": {token: id_ for id_, token in enumerate(tokens)}, "merges": []},
            "pre_tokenizer": specs.byte_level(use_regex=False),
            "decoder": specs.byte_level(),
        }


FAMILIES: list[type[Family]] = [Esm, Wav2Vec2, ByT5]
