"""The families on a vocab.txt of word pieces."""

from tokfw import LoadError, specs
from tokfw.families import Family
from tokfw.specs import Spec
from tokfw_plugins.families_vocabulary._roberta_template import set_roberta_template

# Each option of the class, and the field of BertNormalizer that it sets.
_FIELDS = {
    "do_lower_case": "lowercase",
    "tokenize_chinese_chars": "handle_chinese_chars",
    "strip_accents": "strip_accents",
}
_OPTIONS = {"do_lower_case": True, "tokenize_chinese_chars": True}
_TOKENS = {f"{role}_token": f"[{role.upper()}]" for role in ("unk", "sep", "pad", "cls", "mask")}


class Bert(Family):
    """BERT, and the base of the other families here."""

    classes = [
        "BertTokenizer", "ConvBertTokenizer", "ElectraTokenizer", "ErnieTokenizer", "LayoutLMTokenizer",
        "LxmertTokenizer", "MobileBertTokenizer", "SqueezeBertTokenizer",
        "DPRContextEncoderTokenizer", "DPRQuestionEncoderTokenizer",
    ]  # fmt: skip
    model_types = [
        "bert", "distilbert", "convbert", "electra", "ernie", "layoutlm", "lxmert", "mobilebert",
        "squeezebert", "megatron-bert", "nomic_bert", "dpr", "align", "bark", "blip", "bros",
        "chinese_clip", "flava", "git", "grounding-dino", "mm-grounding-dino", "vilt", "visual_bert",
    ]  # fmt: skip
    files = ["vocab.txt"]
    is_fallback = True
    defaults = {**_TOKENS, **_OPTIONS, "model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
    template: tuple[str, str] | None = ("cls_token $A sep_token", "cls_token $A sep_token $B:1 sep_token:1")

    def read(self) -> Spec:
        spec = self.read_file()
        vocab, unk = spec["model"]["vocab"], self.token("unk_token")
        if unk not in vocab:
            raise LoadError(
                f"this is no vocabulary of BERT's kind: it lacks the unknown token {unk:.60}. Name the "
                "model's class with the option tokenizer_class, or load the model's folder."
            )
        if not self.states("do_lower_case") and "The" in vocab:
            specs.warn(
                'the vocabulary has capitals, but text is lowercased. Put {"do_lower_case": false} in a '
                "tokenizer_config.json beside it."
            )
        spec["model"]["unk_token"] = unk
        decoder = {"type": "WordPiece", "prefix": "##", "cleanup": True}
        return spec | {
            "normalizer": self._normalizer(),
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "decoder": decoder,
        }

    def finish(self, spec: Spec) -> None:
        # A vocab.txt that comes with no config need not have these tokens.
        if spec["extra_roles"].keys() >= {"cls_token", "sep_token"}:
            super().finish(spec)

    def adjust(self, spec: Spec) -> None:
        steps = specs.steps(spec, "normalizer")
        own = [step for step in steps if step["type"] == "BertNormalizer"]
        for step in own:
            step |= self._stated_fields()
        lowercases = any(step["type"] == "Lowercase" for step in steps)
        if not own and self.states("do_lower_case") and self.flag("do_lower_case") != lowercases:
            spec["normalizer"] = self._normalizer()

    def _normalizer(self) -> Spec:
        usual = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True}
        return {"type": "BertNormalizer", **usual, **self._stated_fields()}

    def _stated_fields(self) -> Spec:
        fields: Spec = {field: self.flag(key) for key, field in _FIELDS.items() if self.states(key)}
        # Here null says something: accents go if the text is lowercased.
        return {"strip_accents": None} | fields if "strip_accents" in self.stated else fields


class DistilBert(Bert):
    """Its model takes no type ids."""

    classes = ["DistilBertTokenizer"]
    defaults = {**_TOKENS, **_OPTIONS}


class MPNet(Bert):
    """BERT's pieces with RoBERTa's special tokens."""

    classes = ["MPNetTokenizer"]
    model_types = ["mpnet"]
    defaults = {
        "bos_token": "<s>", "eos_token": "</s>", "sep_token": "</s>", "cls_token": "<s>",
        "unk_token": "[UNK]", "pad_token": "<pad>", "mask_token": {"content": "<mask>", "lstrip": True},
        **_OPTIONS,
    }  # fmt: skip

    def finish(self, spec: Spec) -> None:
        set_roberta_template(self, spec, "cls_token", "sep_token", trim_offsets=True)


FAMILIES: list[type[Family]] = [Bert, DistilBert, MPNet]
