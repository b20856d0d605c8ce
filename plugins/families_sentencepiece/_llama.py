"""Llama and Gemma: BPE over characters, which spells unknown ones in bytes."""

from tokfw import specs
from tokfw.families import Family
from tokfw.specs import Spec
from tokfw_plugins.families_sentencepiece._plain import is_sentencepiece, match_added_tokens_verbatim

_STRIP_SPACE = {"type": "Strip", "content": " ", "start": 1, "stop": 0}


def _decoder(strips_space: bool) -> Spec | None:
    steps = [specs.replace("▁", " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    return specs.sequence("decoder", [*steps, _STRIP_SPACE if strips_space else None])


class Llama(Family):
    """Llama 1 and 2, and the many models that took over their class."""

    classes = ["LlamaTokenizer"]
    model_types = ["idefics", "idefics2"]
    files = ["tokenizer.model", "tokenizer.model.v*", "*.model"]
    defaults = {
        "bos_token": "<s>",
        "eos_token": "</s>",
        "unk_token": "<unk>",
        "add_bos_token": True,
        "add_prefix_space": True,
        "padding_side": "left",
    }

    def read(self) -> Spec:
        spec = self.read_file(convert_to="BPE")
        if not is_sentencepiece(spec):
            return spec
        if spec["format"] != "SentencePiece (BPE)":
            # Some Unigram models name this class. transformers runs them as BPE, which gives wrong ids.
            self.reads_json = False
            return self.read_file()
        if spec["pre_tokenizer"]["prepend_scheme"] == "never" and not self.states("add_prefix_space"):
            self.stated["add_prefix_space"] = False  # the model was trained with no mark before a text
        return spec | self._stages()

    def finish(self, spec: Spec) -> None:
        super().finish(spec)
        if not self.reads_json:
            match_added_tokens_verbatim(spec)

    def adjust(self, spec: Spec) -> None:
        steps = specs.steps(spec, "normalizer") + specs.steps(spec, "pre_tokenizer")
        uses_marks = any("▁" in (step.get("content"), step.get("replacement")) for step in steps)
        marks_start = any(
            s["type"] == "Prepend" or s.get("prepend_scheme", "never") != "never" for s in steps
        )
        if (
            not uses_marks
        ):  # DeepSeek and others name this class for BPE over bytes, and AutoTokenizer ignores it
            self.stated.setdefault("padding_side", "right")
        elif self.states("add_prefix_space") and self.flag("add_prefix_space") != marks_start:
            spec |= self._stages()

    def _stages(self) -> Spec:
        # With `legacy`, the text after each added token gets a word mark too.
        marks = "always" if self.flag("legacy") else "first"
        return {
            "normalizer": None,
            "pre_tokenizer": specs.metaspace(
                marks if self.flag("add_prefix_space") else "never", split=False
            ),
            "decoder": _decoder(strips_space=self.flag("add_prefix_space")),
        }


class CodeLlama(Llama):
    """Llama with tokens for filling a gap. Its class has no legacy mode."""

    classes = ["CodeLlamaTokenizer"]
    model_types = ["code_llama"]
    defaults = {
        **Llama.defaults,
        "prefix_token": "▁<PRE>", "middle_token": "▁<MID>", "suffix_token": "▁<SUF>",
        "eot_token": "▁<EOT>", "fill_token": "<FILL_ME>",
    }  # fmt: skip

    def _stages(self) -> Spec:
        marks = specs.metaspace("first" if self.flag("add_prefix_space") else "never", split=False)
        return {"normalizer": None, "pre_tokenizer": marks, "decoder": _decoder(strips_space=True)}


class Gemma(Llama):
    """As Llama, but no word mark is ever put before a text."""

    classes = ["GemmaTokenizer"]
    model_types = [
        "gemma", "gemma2", "gemma3", "gemma3_text", "gemma3n", "gemma3n_text",
        "recurrent_gemma", "shieldgemma2", "t5gemma",
    ]  # fmt: skip
    defaults = {
        "bos_token": "<bos>", "eos_token": "<eos>", "unk_token": "<unk>",
        "pad_token": "<pad>", "mask_token": "<mask>", "add_bos_token": True, "padding_side": "left",
    }  # fmt: skip

    def adjust(self, spec: Spec) -> None:
        """Its class has no options."""

    def _stages(self) -> Spec:
        return {"normalizer": specs.replace(" ", "▁"), "pre_tokenizer": None, "decoder": _decoder(False)}


FAMILIES: list[type[Family]] = [Llama, CodeLlama, Gemma]
