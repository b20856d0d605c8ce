"""The translation models: mBART, NLLB, M2M100 and Marian.

A tokenizer encodes one side of a translation: the source, or with the option side="target" the target.
"""

from collections.abc import Sequence
from pathlib import Path

from tokfw import LoadError, files, specs
from tokfw.families import Family
from tokfw.specs import Spec
from tokfw_plugins.families_sentencepiece import _languages
from tokfw_plugins.families_sentencepiece._converted import (
    FAIRSEQ_TOKENS,
    MASK_WITH_SPACE,
    SPACES,
    STRIP_END,
    Converted,
    word_stages,
)
from tokfw_plugins.families_sentencepiece._plain import match_added_tokens_verbatim


def _is_target(family: Family) -> bool:
    side = family.option("side")
    if side not in (None, "source", "target"):
        raise family.bad_value("side", 'must be "source" or "target"')
    family.stated.pop("side", None)  # transformers has no such key
    return side == "target"


class _Multilingual(Family):
    """The template has a token that says in which language the text is."""

    def finish(self, spec: Spec) -> None:
        languages = {key: self.option(key) for key in ("src_lang", "tgt_lang")}
        key = "tgt_lang" if _is_target(self) else "src_lang"
        language = languages[key] or ""
        token = self.token_of(language)
        roles = {*map(spec.get, FAIRSEQ_TOKENS), *spec["extra_roles"].values()}
        if token not in {added["content"] for added in spec["added_tokens"]} - roles:
            raise self.bad_value(
                key, f"must be a language of the model, such as {self.defaults['src_lang']!r}"
            )
        self.stated["src_lang"] = language  # so that a saved copy encodes the same side
        before, after = (token, "") if self.has_language_first() else ("", token)
        self.set_template(spec, f"{before} $A eos_token {after}", f"{before} $A $B eos_token {after}")

    def adjust(self, spec: Spec) -> None:
        """A tokenizer.json has the template of whichever language was in use when it was saved."""
        known, ids = {token["content"] for token in spec["added_tokens"]}, specs.token_ids(spec)
        codes = [token for token in self.language_tokens() if token in ids and token not in known]
        spec["added_tokens"] += [specs.added_token(token, special=True) for token in codes]
        self.finish(spec)

    def language_tokens(self) -> Sequence[str]:
        raise NotImplementedError

    def token_of(self, language: str) -> str:
        return language

    def has_language_first(self) -> bool:
        return True


class MBart50(_Multilingual, Converted):
    """XLM-R's numbering, with the languages between the pieces and the mask."""

    classes = ["MBart50Tokenizer"]
    model_types = ["mbart50"]
    files = ["sentencepiece.bpe.model", "*.model"]
    defaults = {**FAIRSEQ_TOKENS, "mask_token": MASK_WITH_SPACE, "src_lang": "en_XX"}

    def language_tokens(self) -> Sequence[str]:
        return _languages.MBART_50

    def renumber(self, spec: Spec) -> None:
        codes = self.language_tokens()
        spec["model"] |= self.fairseq_pieces(spec["model"]["vocab"], last=[*codes, self.token("mask_token")])
        spec["added_tokens"] += [specs.added_token(code, special=True) for code in codes]

    def stages(self, charsmap: Spec | None) -> Spec:
        return word_stages([charsmap, STRIP_END, specs.replace(SPACES, " ")], [])


class MBart(MBart50):
    """The first mBART has 25 languages, and names the language after the text."""

    classes = ["MBartTokenizer"]
    model_types = ["mbart"]

    def language_tokens(self) -> Sequence[str]:
        return _languages.MBART

    def has_language_first(self) -> bool:
        return False

    def stages(self, charsmap: Spec | None) -> Spec:
        return word_stages([charsmap, STRIP_END, specs.replace(SPACES, "▁")], [{"type": "WhitespaceSplit"}])


class Nllb(_Multilingual, Converted):
    """mBART-50's layout on a BPE model. With legacy_behaviour, the language follows the text."""

    classes = ["NllbTokenizer"]
    model_types = ["nllb", "nllb-moe"]
    files = ["sentencepiece.bpe.model", "*.model"]
    defaults = {
        **FAIRSEQ_TOKENS,
        "mask_token": MASK_WITH_SPACE | {"normalized": True},
        "src_lang": "eng_Latn",
    }
    algorithm = "BPE"

    def language_tokens(self) -> Sequence[str]:
        return _languages.NLLB

    def has_language_first(self) -> bool:
        return not self.flag("legacy_behaviour")

    def renumber(self, spec: Spec) -> None:
        first = map(self.token, ("bos_token", "pad_token", "eos_token", "unk_token"))
        pieces = dict.fromkeys([*first, *spec["model"]["vocab"]])
        spec["model"] |= {"vocab": {piece: id_ for id_, piece in enumerate(pieces)}, "byte_fallback": False}
        if self._has_released_languages():
            spec["added_tokens"] += [specs.added_token(code, special=True) for code in _languages.NLLB]

    def _has_released_languages(self) -> bool:
        """Those come before the mask, and any that fine-tuning added after it. A config may have its own."""
        if self.stated.get("added_tokens_decoder"):
            return False
        listed = self.stated.get("extra_special_tokens") or self.stated.get("additional_special_tokens")
        if not (listed and isinstance(listed, list)):
            return True
        contents = [token.get("content") if isinstance(token, dict) else token for token in listed]
        return all(code in contents for code in _languages.NLLB)

    def stages(self, charsmap: Spec | None) -> Spec:
        return word_stages([charsmap, charsmap and specs.replace(SPACES, " ")], [])


def _renumbered(family: Family, model_file: str, vocab_path: Path) -> Spec:
    """sentencepiece's own pipeline for a model, with the ids of a vocab.json."""
    vocab, unk = files.read_json(vocab_path), family.token("unk_token")
    if not (isinstance(vocab, dict) and set(map(type, vocab.values())) == {int} and unk in vocab):
        raise LoadError(f"{vocab_path.name} must give each token an id, and have {unk!r:.60} among them")
    spec = family.read_file(model_file)
    model = {"type": "Renumbered", "model": spec["model"], "vocab": vocab, "unk_token": unk}
    return {key: spec[key] for key in ("format", "normalizer", "decoder")} | {"model": model}


class M2M100(_Multilingual):
    """sentencepiece cuts the text, vocab.json has the ids, and the languages follow those."""

    classes = ["M2M100Tokenizer"]
    model_types = ["m2m_100"]
    files = ["sentencepiece.bpe.model"]
    defaults = {
        "bos_token": "<s>", "eos_token": "</s>", "sep_token": "</s>", "unk_token": "<unk>",
        "pad_token": "<pad>", "src_lang": "en", "language_codes": "m2m100",
    }  # fmt: skip
    reads_json = False
    source_files = ["sentencepiece.bpe.model", "vocab.json"]

    def read(self) -> Spec:
        spec = _renumbered(self, "sentencepiece.bpe.model", self.require("vocab.json"))
        return spec | {"added_tokens": [specs.added_token(t, special=True) for t in self.language_tokens()]}

    def finish(self, spec: Spec) -> None:
        match_added_tokens_verbatim(spec)
        super().finish(spec)

    def language_tokens(self) -> Sequence[str]:
        languages = _languages.M2M100.get(self.option("language_codes") or "")
        if languages is None:
            raise self.bad_value("language_codes", f"must be {' or '.join(_languages.M2M100)}")
        return [self.token_of(language) for language in languages]

    def token_of(self, language: str) -> str:
        return f"__{language}__"


class Marian(Family):
    """OPUS-MT. Each side has its own SentencePiece model, and vocab.json has the ids."""

    classes = ["MarianTokenizer"]
    model_types = ["marian"]
    files = ["vocab.json"]
    defaults = {"eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}
    template = ("$A eos_token", "$A $B eos_token")
    reads_json = False
    source_files = ["source.spm", "target.spm", "vocab.json", "target_vocab.json"]

    def read(self) -> Spec:
        for key in ("source_lang", "target_lang"):
            self.option(key)  # a saved copy says them again, but no id depends on them
        model_file, vocab_file = "source.spm", "vocab.json"
        if _is_target(self):
            model_file, self.source_files = "target.spm", []  # the class would read a copy as the source
            if self.flag("separate_vocabs"):
                vocab_file = "target_vocab.json"
                self.stated["added_tokens_decoder"] = {}  # those are the source's ids
        spec = _renumbered(self, model_file, self.require(vocab_file))
        # A model with several target languages is told which to write by a token such as ">>por<<".
        codes = [token for token in spec["model"]["vocab"] if token[:2] + token[-2:] == ">><<"]
        return spec | {"added_tokens": [specs.added_token(code) for code in codes]}

    def finish(self, spec: Spec) -> None:
        match_added_tokens_verbatim(spec)
        super().finish(spec)


FAMILIES: list[type[Family]] = [MBart, MBart50, Nllb, M2M100, Marian]
