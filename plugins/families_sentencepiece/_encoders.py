"""T5, and the encoders on Unigram models: XLM-R, CamemBERT, ALBERT, XLNet and DeBERTa-v3."""

from tokfw import specs
from tokfw.families import Family
from tokfw.specs import Spec
from tokfw_plugins.families_sentencepiece._converted import (
    FAIRSEQ_TOKENS,
    MASK_WITH_SPACE,
    SPACES,
    STRIP_END,
    Converted,
    unscored,
    word_stages,
)

_MAX_SENTINELS = 1 << 16
_BERT_TEMPLATE = ("cls_token $A sep_token", "cls_token $A sep_token $B:1 sep_token:1")
_BERT_TOKENS = {"bos_token": "[CLS]", "eos_token": "[SEP]", "cls_token": "[CLS]", "sep_token": "[SEP]"}


class T5(Converted):
    """Its sentinels, which stand for the gaps in a text, follow the pieces and count down."""

    classes = ["T5Tokenizer", "MT5Tokenizer"]
    model_types = ["t5", "mt5", "longt5", "switch_transformers", "musicgen", "musicgen_melody"]
    files = ["spiece.model", "*.model"]
    defaults = {"eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>", "extra_ids": 100}
    template = ("$A eos_token", "$A eos_token $B eos_token")

    def renumber(self, spec: Spec) -> None:
        count = self.setting("extra_ids")
        if type(count) is not int or not 0 <= count <= _MAX_SENTINELS:
            raise self.bad_value("extra_ids", f"must be from 0 to {_MAX_SENTINELS}")
        sentinels, known = [f"<extra_id_{i}>" for i in reversed(range(count))], specs.token_ids(spec)
        spec["model"]["vocab"] += unscored(token for token in sentinels if token not in known)
        spec["added_tokens"] += [specs.added_token(token, special=True) for token in sentinels]


class XLMRoberta(Converted):
    """Each piece's id is one more than in the file, and the mask comes last."""

    classes = ["XLMRobertaTokenizer"]
    model_types = [
        "xlm-roberta",
        "xlm-roberta-xl",
        "xmod",
        "gte",
        "jina_embeddings_v3",
        "metaclip_2",
        "trocr",
    ]
    files = ["sentencepiece.bpe.model", "*.model"]
    defaults = {**FAIRSEQ_TOKENS, "add_prefix_space": True}
    switches = ["add_prefix_space"]
    template = ("bos_token $A eos_token", "bos_token $A eos_token eos_token $B eos_token")

    def renumber(self, spec: Spec) -> None:
        spec["model"] |= self.fairseq_pieces(spec["model"]["vocab"], last=[self.token("mask_token")])


class Camembert(XLMRoberta):
    """It keeps both fairseq's special tokens and sentencepiece's, and uses one of each name."""

    classes = ["CamembertTokenizer"]
    model_types = ["camembert"]
    defaults = {
        **XLMRoberta.defaults,
        "mask_token": MASK_WITH_SPACE,
        "additional_special_tokens": ["<s>NOTUSED", "</s>NOTUSED"],
    }

    def renumber(self, spec: Spec) -> None:
        first = unscored(["<s>NOTUSED", self.token("pad_token"), "</s>NOTUSED", self.token("unk_token")])
        pieces = [("<unk>NOTUSED", -100.0), *spec["model"]["vocab"][1:]]
        spec["model"] |= {"vocab": first + pieces + unscored([self.token("mask_token")]), "unk_id": 3}


class Albert(Converted):
    """It straightens quotes, drops accents and lowercases before the file's charsmap."""

    classes = ["AlbertTokenizer"]
    model_types = ["albert", "yoso"]
    files = ["spiece.model", "*.model"]
    defaults = {
        **_BERT_TOKENS,
        "unk_token": "<unk>", "pad_token": "<pad>", "mask_token": "[MASK]",
        "do_lower_case": True, "add_prefix_space": True,
    }  # fmt: skip
    switches = ["do_lower_case", "keep_accents", "add_prefix_space"]
    template = _BERT_TEMPLATE

    def stages(self, charsmap: Spec | None) -> Spec:
        steps: list[Spec | None] = [specs.replace("``", '"'), specs.replace("''", '"')]
        if not ("keep_accents" in self.switches and self.flag("keep_accents")):
            steps += [{"type": "NFKD"}, {"type": "StripAccents"}]
        if self.flag("do_lower_case"):
            steps += [{"type": "Lowercase"}]
        return super().stages(specs.sequence("normalizer", [*steps, charsmap]))


class XLNet(Albert):
    """ALBERT's stages, with [CLS] at the end. Its class drops accents whatever keep_accents says."""

    classes = ["XLNetTokenizer"]
    model_types = ["xlnet"]
    defaults = {
        "bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "sep_token": "<sep>",
        "pad_token": "<pad>", "cls_token": "<cls>", "mask_token": MASK_WITH_SPACE,
        "additional_special_tokens": ["<eop>", "<eod>"], "padding_side": "left",
    }  # fmt: skip
    switches = ["do_lower_case"]
    template = ("$A sep_token cls_token:2", "$A sep_token $B:1 sep_token:1 cls_token:2")


class DebertaV2(Converted):
    """DeBERTa-v2 and v3."""

    classes = ["DebertaV2Tokenizer"]
    model_types = ["deberta-v2"]
    files = ["spm.model", "*.model"]
    defaults = {
        **_BERT_TOKENS,
        "unk_token": "[UNK]", "pad_token": "[PAD]", "mask_token": "[MASK]", "add_prefix_space": True,
        "model_input_names": ["input_ids", "attention_mask", "token_type_ids"],
    }  # fmt: skip
    switches = ["do_lower_case", "split_by_punct", "add_prefix_space"]
    template = _BERT_TEMPLATE

    def stages(self, charsmap: Spec | None) -> Spec:
        steps: list[Spec | None] = [{"type": "Lowercase"} if self.flag("do_lower_case") else None]
        if charsmap:
            steps += [charsmap, STRIP_END, specs.replace(SPACES, " ")]
        else:
            steps += [specs.replace(specs.regex(r"\s{2,}|[\n\r\t]"), " "), {"type": "NFC"}, STRIP_END]
        punctuation = {"type": "Punctuation"} if self.flag("split_by_punct") else None
        return word_stages(steps, [punctuation], "always" if self.flag("add_prefix_space") else "first")


FAMILIES: list[type[Family]] = [T5, XLMRoberta, Camembert, Albert, XLNet, DebertaV2]
