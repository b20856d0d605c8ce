"""Random tokenizer.json files, made of every component that the format has."""

import base64
import itertools
import json
import random
import struct

import samples
import tokenizers
from reference import theirs_or_refusal

import tokfw

ATOMS = [
    *"        \n\t\r", "  ", *"aaabbbccstAB12", *"..,,!-'_#|", "'s", "ab", "abc", "the", " a",
    "##", "</w>", "<0x41>",
    *"éÉİΣß½ﬁ猫猫のｶﾞ가🙂▁▁Ġ\u3000\u00a0\u0301\u0323\u200d\u200b\x01\x85\ufffd", "e\u0301", "\u1100\u1161",
]  # fmt: skip
MARKERS = [
    "<s>",
    "</s>",
    "[X]",
    "<A b>",
    "ab",
    "abc",
    "B",
    " a",
    "b ",
    "  ",
    "\n",
    "é",
    "<é>",
    "猫",
    "▁c",
    "_",
    "ﬁ",
]
STRINGS = [" ", "a", "ab", "  ", ".", "▁", "é", "猫", "\n", "#", "Ġ"]
REGEXES = [
    r"\s+",
    " {2,}",
    r"\d{1,2}",
    r"[a-c]+",
    r"\p{L}+",
    r"[^\w\s]",
    r"\s+(?!\S)|\s",
    "(?i)A|b",
    " ?[^ ]+",
]
EMPTY_REGEXES = ["^", "$", r"\A", r"\b", "a*", "(?=b)", r"(?<!\n)^"]
SCANNED = [
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+",
    r"\p{N}{1,3}",
]
BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
RULES = {
    "\x01": "",
    "\n": " ",
    "\t": " ",
    "\u3000": " ",
    "½": "1⁄2",
    "ﬁ": "fi",
    "e\u0301": "é",
    "ｶﾞ": "ガ",
    "ｶ": "カ",
}
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


def charsmap(rules):
    """SentencePiece's table for these replacements: a trie that wastes a block of 256 units on each node."""
    prefixes = sorted({key.encode()[:i] for key in rules for i in range(len(key.encode()) + 1)})
    block = {prefix: 256 * i for i, prefix in enumerate(prefixes, 1)}
    units, texts = [256 << 10] + [0] * (256 * len(prefixes) + 255), b""
    ends = {key.encode(): new for key, new in rules.items()}
    for prefix in prefixes[1:]:
        at = block[prefix[:-1]] ^ prefix[-1]
        units[at] = (at ^ block[prefix]) << 10 | (prefix in ends) << 8 | prefix[-1]
        if prefix in ends:
            units[block[prefix]] = 1 << 31 | len(texts)
            texts += ends[prefix].encode() + b"\0"
    return struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + texts


CHARSMAP = base64.b64encode(charsmap(RULES)).decode()


class Composer(random.Random):
    """Draws the parts of one tokenizer, and texts and options to try it with."""

    def flags(self, *names, chance=0.5):
        return {name: self.random() < chance for name in names}

    def text(self, markers=()):
        atoms = samples.ATOMS if self.random() < 0.15 else ATOMS
        return "".join(self.choices([*atoms, *markers, *markers], k=self.choice([0, 1, 2, 3, 5, 8, 13, 21])))

    def pattern(self):
        regex = self.choice(self.choice([REGEXES, REGEXES, EMPTY_REGEXES, SCANNED]))
        return self.choice([{"String": self.choice(STRINGS)}, {"Regex": regex}])

    def _replace(self):
        return {"pattern": self.pattern(), "content": self.choice(["", "", "xy", *STRINGS])}

    def _metaspace(self):
        scheme = self.choice(["always", "first", "never"])
        return {"replacement": self.choice("▁▁▁_ "), "prepend_scheme": scheme, **self.flags("split")}

    def _byte_level(self):
        return self.flags("add_prefix_space", "trim_offsets", "use_regex")

    def normalizers(self):
        bert = self.flags("clean_text", "handle_chinese_chars", "lowercase")
        return {
            **{
                name: {}
                for name in ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel"]
            },
            "Strip": self.flags("strip_left", "strip_right"),
            "Replace": self._replace(),
            "Prepend": {"prepend": self.choice(["▁", "▁", " ", "ab"])},
            "Precompiled": {"precompiled_charsmap": CHARSMAP},
            "BertNormalizer": bert | {"strip_accents": self.choice([None, True, False])},
        }

    def pre_tokenizers(self):
        return {
            **{name: {} for name in ["Whitespace", "WhitespaceSplit", "BertPreTokenizer", "UnicodeScripts"]},
            "ByteLevel": self._byte_level(),
            "Metaspace": self._metaspace(),
            "Split": {"pattern": self.pattern(), "behavior": self.choice(BEHAVIORS), **self.flags("invert")},
            "Punctuation": {"behavior": self.choice(BEHAVIORS)},
            "Digits": self.flags("individual_digits"),
            "CharDelimiterSplit": {"delimiter": self.choice(" a.▁猫")},
            "FixedLength": {"length": self.randint(1, 5)},
        }

    def decoders(self):
        return {
            "ByteFallback": {},
            "Fuse": {},
            "ByteLevel": self._byte_level(),
            "Metaspace": self._metaspace(),
            "Replace": self._replace(),
            "WordPiece": {"prefix": self.choice(["##", "▁", "a"]), **self.flags("cleanup")},
            "BPEDecoder": {"suffix": self.choice(["</w>", "b"])},
            "CTC": {
                "pad_token": self.choice(["<s>", "a"]),
                "word_delimiter_token": "|",
                **self.flags("cleanup"),
            },
            "Strip": {"content": self.choice(" ▁a"), "start": self.randint(0, 2), "stop": self.randint(0, 1)},
        }

    def slot(self, components, key, favourites=(), depth=0):
        """Nothing, one component, or a sequence, which may be empty or nested."""
        shape = self.random()
        if shape < 0.15:
            return None
        if shape < (0.6, 0.25, 0)[depth]:
            members = [
                self.slot(components, key, favourites, depth + 1) for _ in range(self.choice([0, 2, 2, 3, 3]))
            ]
            return {"type": "Sequence", key: [member for member in members if member]}
        drawn = components()
        name = self.choice([*drawn, *favourites])
        return {"type": name, **drawn[name]}

    def _template(self, sequences):
        parts = [("Sequence", name) for name in self.sample(sequences, len(sequences))]
        for _ in range(self.randint(0, 3)):
            parts.insert(self.randint(0, len(parts)), ("SpecialToken", self.choice(["one", "two"])))
        return [{kind: {"id": name, "type_id": self.choice([0, 0, 1, 2])}} for kind, name in parts]

    def post_processor(self):
        ends = {"sep": ["</s>", 2], "cls": ["<s>", 1]}
        special_tokens = {
            "one": {"id": "one", "ids": [1], "tokens": ["<s>"]},
            "two": {"id": "two", "ids": [2, 0], "tokens": ["</s>", "<unk>"]},
        }
        template = {
            "single": self._template("A"),
            "pair": self._template("AB"),
            "special_tokens": special_tokens,
        }
        framing = self.choice(
            [
                {"type": "BertProcessing", **ends},
                {"type": "RobertaProcessing", **ends, **self.flags("trim_offsets", "add_prefix_space")},
                {"type": "TemplateProcessing", **template},
            ]
        )
        trimming = {"type": "ByteLevel", **self._byte_level()}
        members = self.choice([[trimming, framing], [trimming, framing], [framing], [trimming, trimming], []])
        return self.choice([None, framing, framing, trimming, {"type": "Sequence", "processors": members}])

    def _alphabet(self, words):
        characters = sorted(set("".join(words)))
        return characters if self.random() < 0.4 else [c for c in characters if self.random() < 0.85]

    def _byte_tokens(self):
        return self.choice([[], BYTE_TOKENS, BYTE_TOKENS, BYTE_TOKENS[:0xA0]])

    def _pieces(self, words, count):
        starts = [(word, self.randrange(len(word))) for word in self.choices(words, k=count)]
        return [word[start : start + self.randint(2, 5)] for word, start in starts]

    def _numbered(self, tokens):
        return {token: i for i, token in enumerate(dict.fromkeys(["<unk>", "<s>", "</s>", *tokens]))}

    def bpe(self, words):
        prefix, suffix = (
            self.choice([None, None, None, "", "##"]),
            self.choice([None, None, None, "", "</w>"]),
        )
        affixes = list(itertools.product(["", prefix or ""], ["", suffix or ""]))
        tokens = [before + c + after for c in self._alphabet(words) for before, after in affixes]
        rows = [[(prefix or "") * (i > 0) + c for i, c in enumerate(word)] for word in words]
        rows, merges = [[*row[:-1], row[-1] + (suffix or "")] for row in rows], []
        for row in self.choices(rows, k=120):
            i = self.randrange(len(row))
            if len(pair := row[i : i + 2]) == 2 and all(half in tokens for half in pair):
                merges.append(pair)
                row[i : i + 2] = [pair[0] + pair[1][len(prefix or "") :]]
                tokens.append(row[i])
        if self.random() < 0.3:
            self.shuffle(merges)
        return {
            "type": "BPE",
            "vocab": self._numbered([*self._byte_tokens(), *tokens, *self.choices(words, k=10)]),
            "merges": merges,
            "dropout": self.choice([None] * 8 + [0.0, 1.0]),
            "unk_token": self.choice(["<unk>", "<unk>", None]),
            "continuing_subword_prefix": prefix,
            "end_of_word_suffix": suffix,
            **self.flags("fuse_unk", "byte_fallback", "ignore_merges"),
        }

    def unigram(self, words):
        pieces = self._numbered([*self._byte_tokens(), *self._alphabet(words), *self._pieces(words, 80)])
        digits = self.choice([0, 1, 15])  # few digits make ties
        vocab = [[piece, round(self.uniform(-9, -1), digits)] for piece in pieces]
        unk_id = self.choice([0] * 8 + [3 % len(vocab), None])
        return {"type": "Unigram", "vocab": vocab, "unk_id": unk_id, **self.flags("byte_fallback")}

    def wordpiece(self, words):
        prefix = self.choice(["##", "##", "", "▁"])
        pieces = [*self._alphabet(words), *self._pieces(words, 60)]
        return {
            "type": "WordPiece",
            "vocab": self._numbered(before + piece for piece in pieces for before in ("", prefix)),
            "unk_token": "<unk>",
            "continuing_subword_prefix": prefix,
            "max_input_chars_per_word": self.choice([100, 100, 4]),
        }

    def wordlevel(self, words):
        vocab = self._numbered([*self._alphabet(words), *words])
        return {"type": "WordLevel", "vocab": vocab, "unk_token": "<unk>"}

    def added_tokens(self, spec):
        vocab = spec["model"]["vocab"]
        ids = dict(vocab) if isinstance(vocab, dict) else {piece: i for i, (piece, _) in enumerate(vocab)}
        tokens = [
            {"id": ids.setdefault(content, len(ids)), "content": content}
            | self.flags("single_word", "lstrip", "rstrip", chance=0.25)
            | self.flags("normalized", "special")
            for content in self.sample(MARKERS, self.choice([0, 1, 2, 4]))
        ]
        # In tokenizers an empty spelling cuts the text everywhere, and of two equal ones either may win.
        spellings, normalizer = {""}, stages_of(spec).normalizer
        for token in tokens:
            if token["normalized"] and normalizer is not None:
                spelling = theirs_or_refusal(normalizer.normalize_str, token["content"])
                token["normalized"] = spelling not in spellings
                spellings.add(spelling)
        return tokens

    def tokenizer(self):
        """A whole file, whose vocabulary is drawn from the words that its own pipeline makes."""
        spec = {
            "version": "1.0",
            "normalizer": self.slot(self.normalizers, "normalizers", ["Replace", "Replace"]),
            "pre_tokenizer": self.slot(
                self.pre_tokenizers, "pretokenizers", ["ByteLevel", "Metaspace", "Split"] * 2
            ),
            "post_processor": self.post_processor(),
            "decoder": self.slot(self.decoders, "decoders"),
        }
        if repeats_text(spec):
            return self.tokenizer()
        words = words_of(spec, [self.text() for _ in range(30)]) or ["a"]
        models = [self.bpe, self.bpe, self.unigram, self.unigram, self.wordpiece, self.wordlevel]
        spec["model"] = self.choice(models)(words)
        return spec | {"added_tokens": self.added_tokens(spec)}

    def stages(self):
        """A file with more normalizers and pre-tokenizers, and a model that shows each character or word."""

        def some(components, favourites):
            names = self.choices([*components(), *favourites], k=self.randint(0, 3))
            return [{"type": name, **components()[name]} for name in names]

        normalizers = some(self.normalizers, ["Replace", "Replace", "Precompiled", "Strip", "Prepend"])
        pre_tokenizers = some(self.pre_tokenizers, ["Metaspace", "Metaspace", "ByteLevel", "Split"] * 2)
        by_character = {"type": "BPE", "vocab": {"?": 0}, "merges": [], "unk_token": "?"}
        spec = {
            "normalizer": {"type": "Sequence", "normalizers": normalizers},
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": pre_tokenizers},
            "model": self.choice([by_character, {"type": "Unigram", "vocab": [["?", 0.0]], "unk_id": 0}]),
        }
        return self.stages() if repeats_text(spec) else spec | {"added_tokens": self.added_tokens(spec)}

    def options(self):
        return self.flags("add_special_tokens", chance=0.7) | self.flags("split_special_tokens", chance=0.2)

    def truncation(self):
        strategy = self.choice(["longest_first", "longest_first", "only_first", "only_second"])
        direction = self.choice(["right", "left"])
        return tokfw.Truncation(self.randint(6, 16), self.choice([0, 0, 1, 2]), strategy, direction)

    def padding(self):
        length, multiple = self.choice([None, None, 0, 9, 20]), self.choice([None, None, 1, 4])
        return tokfw.Padding(length, multiple, self.choice(["right", "left"]), 1, "<pad>", self.randint(0, 3))


def flat(component, key):
    if component and component["type"] == "Sequence":
        return [member for part in component[key] for member in flat(part, key)]
    return [component] if component else []


def repeats_text(spec):
    """Whether a Replace can insert at the very start, and a later stage rewrites character by character.

    tokenizers then panics, or has the inserted text twice.
    """
    inserted = False
    for normalizer in flat(spec["normalizer"], "normalizers"):
        if normalizer["type"] == "Replace":
            inserted |= bool(normalizer["content"]) and normalizer["pattern"].get("Regex") in EMPTY_REGEXES
        elif inserted and normalizer["type"] != "Prepend":
            return True
    return inserted and any(p["type"] == "ByteLevel" for p in flat(spec["pre_tokenizer"], "pretokenizers"))


def stages_of(spec):
    model = {"type": "WordLevel", "vocab": {}, "unk_token": ""}
    return tokenizers.Tokenizer.from_str(json.dumps(spec | {"model": model, "added_tokens": []}))


def words_of(spec, texts):
    stages, words = stages_of(spec), []
    for text in texts:
        if stages.normalizer is not None:
            text = theirs_or_refusal(stages.normalizer.normalize_str, text)
        if stages.pre_tokenizer is None:
            words.append(text)
        else:
            words += [word for word, _ in theirs_or_refusal(stages.pre_tokenizer.pre_tokenize_str, text)]
    return [word for word in words if word]
