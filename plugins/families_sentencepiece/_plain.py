"""The folders whose ids are those of the sentencepiece library itself."""

from tokfw import specs
from tokfw.families import Family
from tokfw.specs import Spec


def is_sentencepiece(spec: Spec) -> bool:
    """A file named tokenizer.model may also be a rank file, as Llama 3's is."""
    return str(spec.get("format")).startswith("SentencePiece")


class Plain(Family):
    """The classes that add no rules of their own, and any folder that names no class."""

    classes = ["PreTrainedTokenizer", "TokenizersBackend", "PythonBackend"]
    model_types = ["llama"]
    # AutoTokenizer takes its plain class for these, as many of their folders name a wrong one.
    overrules = [
        "mistral", "mistral3", "mixtral", "ministral", "ministral3", "pixtral", "voxtral",
        "arctic", "aria", "ernie4_5", "ernie4_5_moe", "fuyu", "h2ovl_chat", "internlm2", "internlm3",
        "jamba", "llava", "llava_next", "vipllava", "minicpm3", "minicpmv", "nemotron", "openvla",
        "paddleocr_vl", "persimmon", "phi3", "phi3_v", "phimoe", "smolvlm", "step3_vl",
        "gpt_bigcode", "granite", "granitemoe", "granitemoehybrid", "granitemoeshared", "minimax_m2",
        "flex_olmo", "olmo2", "olmo3", "olmo_hybrid", "molmo", "molmo2", "stablelm",
    ]  # fmt: skip
    files = ["*.model"]
    is_fallback = True

    def finish(self, spec: Spec) -> None:
        super().finish(spec)
        if not is_sentencepiece(spec):
            return
        match_added_tokens_verbatim(spec)
        if self.states("legacy") and not self.flag("legacy"):
            _mark_first_word_only(spec)
        if self.path and self.path.name == "sentencepiece.bpe.model":
            specs.warn(
                f"these are sentencepiece's ids, but the models that ship a {self.path.name} number their "
                "tokens in another way. Name the model's class with the option tokenizer_class, such as "
                "XLMRobertaTokenizer or MBartTokenizer, or load its tokenizer.json."
            )


class Mistral(Plain):
    """Mistral's own folders of versions 3 to 7, as its library mistral-common reads them."""

    files = ["tokenizer.model.v*"]
    is_fallback = True
    defaults = {"add_bos_token": True}

    def read(self) -> Spec:
        # mistral-common puts control tokens in by their ids, and reads "[INST]" in a text as plain text.
        # A folder with a config is for transformers, whose chat templates spell them out.
        return self.read_file() | {"split_special_tokens": not self.stated}


def match_added_tokens_verbatim(spec: Spec) -> None:
    """sentencepiece's normalizer would put a word mark before each, so it would match only after a space."""
    spec["added_tokens"] = [token | {"normalized": False} for token in spec["added_tokens"]]


def _mark_first_word_only(spec: Spec) -> None:
    """The normalizer marks each stretch between added tokens. Metaspace can mark just the first."""
    steps = specs.steps(spec, "normalizer")
    unmarked = [
        step | {"add_dummy_prefix": False} if step.get("add_dummy_prefix") else step
        for step in steps
        if step["type"] != "Prepend"
    ]
    if unmarked != steps:
        spec["normalizer"] = specs.sequence("normalizer", unmarked)
        spec["pre_tokenizer"] = specs.metaspace("first", split=False)


FAMILIES: list[type[Family]] = [Plain, Mistral]
