"""The base of the families that transformers converts into standard stages around the file's pieces."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from tokfw import LoadError, specs
from tokfw.families import Family
from tokfw.specs import Spec
from tokfw_plugins.families_sentencepiece._plain import is_sentencepiece

STRIP_END = {"type": "Strip", "strip_left": False, "strip_right": True}
SPACES = specs.regex(" {2,}")

FAIRSEQ_TOKENS = {
    "bos_token": "<s>", "eos_token": "</s>", "sep_token": "</s>", "cls_token": "<s>",
    "unk_token": "<unk>", "pad_token": "<pad>", "mask_token": "<mask>",
}  # fmt: skip
"""The special tokens of the models that were trained with fairseq."""
MASK_WITH_SPACE = {"content": "<mask>", "lstrip": True}


class Converted(Family):
    """By default: the file's charsmap, words split at white space, and a word mark before each."""

    algorithm: ClassVar[str] = "Unigram"
    switches: ClassVar[Sequence[str]] = ()
    """The options of its class that change the stages. `_is_on` knows each."""

    def read(self) -> Spec:
        spec = self.read_file(convert_to=self.algorithm)
        if not is_sentencepiece(spec):
            raise LoadError(
                f"{self.classes[0]} needs a SentencePiece model, but this is {spec.get('format')}"
            )
        if self.algorithm not in spec["format"]:
            specs.warn(f"{self.classes[0]} runs {self.algorithm}, but the file is {spec['format']}")
        self.renumber(spec)
        # A token's id may have changed, and the core finds the new one.
        spec["added_tokens"] = [token | {"id": None} for token in spec["added_tokens"]]
        return spec | self.stages(charsmap=spec["normalizer"])

    def adjust(self, spec: Spec) -> None:
        steps = specs.steps(spec, "normalizer") + specs.steps(spec, "pre_tokenizer")
        in_file = {key: _is_on(key, steps) for key in self.switches}
        if any(self.states(key) and self.flag(key) != in_file[key] for key in self.switches):
            self.stated |= {key: value for key, value in in_file.items() if not self.states(key)}
            spec |= self.stages(next((step for step in steps if step["type"] == "Precompiled"), None))

    def renumber(self, spec: Spec) -> None:
        """Changes the model's vocabulary, if the family's ids are not those of the file."""

    def stages(self, charsmap: Spec | None) -> Spec:
        """The normalizer, the pre-tokenizer and the decoder. `charsmap` is the file's own normalizer."""
        marks = "add_prefix_space" not in self.switches or self.flag("add_prefix_space")
        return word_stages([charsmap], [{"type": "WhitespaceSplit"}], "always" if marks else "never")

    def fairseq_pieces(self, pieces: list[tuple[str, float]], last: Iterable[str]) -> Spec:
        """The fields of a Unigram model in which fairseq's four tokens replace sentencepiece's three."""
        first = map(self.token, ("bos_token", "pad_token", "eos_token", "unk_token"))
        return {"vocab": [*unscored(first), *pieces[3:], *unscored(last)], "unk_id": 3}


def word_stages(normalizers: list[Spec | None], splits: list[Spec | None], marks: str = "always") -> Spec:
    """The stages of a family whose last pre-tokenizer marks the words."""
    return {
        "normalizer": specs.sequence("normalizer", normalizers),
        "pre_tokenizer": specs.sequence("pre_tokenizer", [*splits, specs.metaspace(marks)]),
        "decoder": specs.metaspace(marks),
    }


def unscored(tokens: Iterable[str]) -> list[tuple[str, float]]:
    return [(token, 0.0) for token in tokens]


def _is_on(switch: str, steps: list[Spec]) -> bool:
    """The value of an option that the stages of a tokenizer.json were built with."""
    names = {step["type"] for step in steps}
    return {
        "do_lower_case": "Lowercase" in names,
        "keep_accents": "StripAccents" not in names,
        "split_by_punct": "Punctuation" in names,
        "add_prefix_space": any(step.get("prepend_scheme") == "always" for step in steps),
    }[switch]
