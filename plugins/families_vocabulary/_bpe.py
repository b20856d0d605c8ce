"""The families on a vocab.json with a merges.txt: BPE over bytes."""

from typing import ClassVar

from tokfw import LoadError, specs
from tokfw.families import Family
from tokfw.specs import Spec
from tokfw_plugins.families_vocabulary import _spoken_languages
from tokfw_plugins.families_vocabulary._roberta_template import set_roberta_template

_END = "<|endoftext|>"
_NFC = {"type": "NFC"}


class GPT2(Family):
    """GPT-2, and the base of the other families here."""

    classes = ["GPT2Tokenizer", "CodeGenTokenizer"]
    model_types = [
        "gpt2", "gptj", "gpt_neo", "opt", "codegen", "phi", "starcoder2", "dbrx", "emu3", "jais2",
        "blip-2", "instructblip", "instructblipvideo",
    ]  # fmt: skip
    files = ["merges.txt", "vocab.json"]
    is_fallback = True
    defaults = {"bos_token": _END, "eos_token": _END, "unk_token": _END}

    normalizer: ClassVar[Spec | None] = None
    first_split: ClassVar[Spec | None] = None
    """A pre-tokenizer that runs before ByteLevel."""
    has_gpt2_split: ClassVar[bool] = True

    def read(self) -> Spec:
        spec = self.read_file()
        if sum(merge.endswith("</w>") for merge in spec["model"]["merges"][:100]) > 1:
            raise LoadError(
                "these merges mark the ends of words, so they are not GPT-2's kind. If they are CLIP's, "
                'give the option tokenizer_class="CLIPTokenizer". Otherwise get the model\'s tokenizer.json.'
            )
        as_bytes = specs.byte_level(
            add_prefix_space=self.flag("add_prefix_space"), use_regex=self.has_gpt2_split
        )
        return spec | {
            "normalizer": self.normalizer,
            "pre_tokenizer": specs.sequence("pre_tokenizer", [self.first_split, as_bytes]),
            "decoder": specs.byte_level(add_prefix_space=True),
        }

    def adjust(self, spec: Spec) -> None:
        if self.states("add_prefix_space"):
            for step in specs.steps(spec, "pre_tokenizer"):
                if step["type"] == "ByteLevel":
                    step["add_prefix_space"] = self.flag("add_prefix_space")


class GPTNeoX(GPT2):
    """Pythia, OLMo, Mamba and others."""

    classes = ["GPTNeoXTokenizer"]
    model_types = ["gpt_neox", "olmo", "olmoe", "mamba", "mamba2", "falcon_mamba", "mpt", "rwkv", "xlstm"]
    defaults = {**GPT2.defaults, "pad_token": "<|padding|>"}
    normalizer = _NFC


class Qwen2(GPT2):
    """Qwen 1.5 to 3."""

    classes = ["Qwen2Tokenizer"]
    model_types = [
        "qwen2_moe", "qwen2_vl", "qwen2_audio", "qwen2_5_vl", "qwen2_5_omni", "internvl", "ovis2",
        "qwen3", "qwen3_moe", "qwen3_next", "qwen3_vl", "qwen3_vl_moe", "qwen3_omni_moe", "qwen3_asr",
    ]  # fmt: skip
    overrules = ["qwen2"]
    defaults = {"eos_token": _END, "pad_token": _END, "unk_token": _END}
    normalizer = _NFC
    first_split = specs.split(specs.regex(specs.LLAMA3_PATTERN.replace("{1,3}", "")))
    has_gpt2_split = False


class Qwen35(Qwen2):
    """As Qwen2, but a combining mark stays with its letter."""

    classes = ["Qwen3_5Tokenizer"]
    model_types = ["qwen3_5_text"]
    overrules = ["qwen3_5", "qwen3_5_moe", "qwen3_5_moe_text"]
    first_split = specs.split(
        specs.regex(
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}"
            r"| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        )
    )


class Cohere(GPT2):
    """Command R and Aya."""

    classes = ["CohereTokenizer"]
    model_types = ["cohere", "cohere2", "aya_vision"]
    defaults = {
        "bos_token": "<BOS_TOKEN>", "eos_token": "<|END_OF_TURN_TOKEN|>", "unk_token": "<UNK>",
        "pad_token": "<PAD>", "cls_token": "<CLS>", "sep_token": "<SEP>", "mask_token": "<MASK_TOKEN>",
        "padding_side": "left",
    }  # fmt: skip
    normalizer = _NFC
    first_split = {"type": "Digits", "individual_digits": True}


class Roberta(GPT2):
    """RoBERTa, BART and Longformer."""

    classes = ["RobertaTokenizer", "BartTokenizer", "LEDTokenizer", "LongformerTokenizer", "MvpTokenizer"]
    model_types = [
        "roberta", "roberta-prelayernorm", "bart", "led", "longformer", "mvp", "florence2",
        "bridgetower", "clap", "data2vec-text", "ibert", "lilt", "mega", "mra",
    ]  # fmt: skip
    defaults = {
        "bos_token": "<s>", "eos_token": "</s>", "sep_token": "</s>", "cls_token": "<s>",
        "unk_token": "<unk>", "pad_token": "<pad>", "trim_offsets": True,
        "mask_token": {"content": "<mask>", "lstrip": True},
    }  # fmt: skip

    def finish(self, spec: Spec) -> None:
        options = {key: self.flag(key) for key in ("trim_offsets", "add_prefix_space")}
        set_roberta_template(self, spec, "cls_token", "sep_token", **options)

    def adjust(self, spec: Spec) -> None:
        super().adjust(spec)
        options = {key: self.flag(key) for key in ("trim_offsets", "add_prefix_space") if self.states(key)}
        for step in specs.steps(spec, "post_processor"):
            step |= options if step["type"] == "RobertaProcessing" else {}


class Deberta(GPT2):
    """The first DeBERTa."""

    classes = ["DebertaTokenizer"]
    model_types = ["deberta"]
    defaults = {
        "bos_token": "[CLS]", "eos_token": "[SEP]", "sep_token": "[SEP]", "cls_token": "[CLS]",
        "unk_token": "[UNK]", "pad_token": "[PAD]", "mask_token": "[MASK]",
        "model_input_names": ["input_ids", "attention_mask", "token_type_ids"],
    }  # fmt: skip
    template = ("cls_token $A sep_token", "cls_token $A sep_token sep_token $B sep_token")


class Whisper(GPT2):
    """The tokens before a text say in which language it is, what the task is, and whether it has times."""

    classes = ["WhisperTokenizer"]
    model_types = ["whisper"]

    def finish(self, spec: Spec) -> None:
        prefix = ["<|startoftranscript|>"]
        if language := self.option("language"):
            code = _spoken_languages.CODES.get(language.lower(), language.lower())
            if code not in _spoken_languages.CODES.values():
                raise self.bad_value("language", 'must be a name or a code, such as "french" or "fr"')
            prefix.append(f"<|{code}|>")
        if task := self.option("task"):
            if task not in ("transcribe", "translate"):
                raise self.bad_value("task", 'must be "transcribe" or "translate"')
            prefix.append(f"<|{task}|>")
        if not self.flag("predict_timestamps"):
            prefix.append("<|notimestamps|>")
        start = " ".join(prefix)
        self.set_template(spec, f"{start} $A eos_token", f"{start} $A $B:1 eos_token:1")

    def adjust(self, spec: Spec) -> None:
        super().adjust(spec)
        if any(map(self.states, ("language", "task", "predict_timestamps"))):
            self.finish(spec)


class Clip(Family):
    """Lower case, no white space, and "</w>" on the last token of each word."""

    classes = ["CLIPTokenizer"]
    model_types = [
        "clip", "clip_text_model", "clipseg", "xclip", "owlvit", "owlv2", "groupvit", "oneformer",
        "aimv2", "omdet-turbo", "sam3", "sam3_video",
    ]  # fmt: skip
    files = ["merges.txt", "vocab.json"]
    defaults = {"bos_token": "<|startoftext|>", "eos_token": _END, "unk_token": _END, "pad_token": _END}

    def read(self) -> Spec:
        spec = self.read_file()
        spec["model"] |= {"end_of_word_suffix": "</w>", "unk_token": self.token("unk_token")}
        one_space = specs.replace(specs.regex(r"\s+"), " ")
        word = r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
        words = specs.split(specs.regex(word), "Removed", invert=True)
        return spec | {
            "normalizer": specs.sequence("normalizer", [_NFC, one_space, {"type": "Lowercase"}]),
            "pre_tokenizer": specs.sequence("pre_tokenizer", [words, specs.byte_level()]),
        }

    def finish(self, spec: Spec) -> None:
        set_roberta_template(self, spec, "bos_token", "eos_token", trim_offsets=False)
        self.adjust(spec)

    def adjust(self, spec: Spec) -> None:
        """The decoder of CLIP's tokenizer.json leaves "</w>" in the text, and its class takes that out."""
        spaces = specs.replace("</w>", "Ġ")  # a space, in the byte alphabet
        last_space = {"type": "Strip", "content": " ", "start": 0, "stop": 1}
        spec["decoder"] = specs.sequence("decoder", [spaces, specs.byte_level(), last_space])


FAMILIES: list[type[Family]] = [GPT2, GPTNeoX, Qwen2, Qwen35, Cohere, Roberta, Deberta, Whisper, Clip]
