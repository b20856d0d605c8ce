"""What the key `tokenizer.ggml.pre` stands for: how a list of merges gets its words.

The patterns are those that the models were trained with. llama.cpp only comes near some of them, as its
engine for patterns lacks parts of Unicode.
"""

from typing import Literal, NamedTuple

from tokfw import specs
from tokfw.specs import GPT2_PATTERN as GPT2
from tokfw.specs import LLAMA3_PATTERN as _LLAMA3
from tokfw.specs import O200K_PATTERN as _O200K
from tokfw.specs import Spec
from tokfw_plugins.spm_gguf._specs import MARK_SPACES

DIGIT, NUMBER, LINE_ENDS = r"\p{N}", r"\p{N}+", r"\n+"

_CONTRACTION = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UP_TO_THREE_DIGITS = r"\p{N}{1,3}"
_THOUSANDS = r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))"  # groups of three, counted from the right
_HAN_AND_KANA = "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+"

# Relatives of Llama 3's pattern
_QWEN2 = _LLAMA3.replace("{1,3}", "")
_QWEN35 = _CONTRACTION + "|" + _LEAD + r"[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|" + _SPACES
_UFAKZEKA = _QWEN2.removeprefix(_CONTRACTION + "|")
_MINICPM5 = _LLAMA3.replace("{1,3}", "+")
_K2_HORIZON = _LLAMA3.replace(r"?\p{L}+", "?(?:\\p{L}|\\p{M}|\u200c|\u200d)+")
_SEED_CODER = _LLAMA3.replace("{1,3}", "{1}").replace(r"]+[\r\n]*", "\r\n]+").replace(r"\r\n", "\r\n")
_JAIS2 = _LLAMA3.removesuffix(r"\s+(?!\S)|\s+") + "".join(
    [*(rf"\s{{{count}}}(?!\S)|" for count in (512, 256, 128, 64, 32, 16, 8, 4, "1,2")), r"\s{1}"]
)
_BAILING = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]++[\r\n]*"
    r"|\s*[\r\n]|\s+(?!\S)|\s+"
)
_EXAONE_MOE = (
    _CONTRACTION + "|" + _LEAD + r"(?:\p{L}\p{M}*(?: \p{L}\p{M}*)*)+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]?"
    r"|\s*[\r\n]|\s+(?!\S)|\s+"
)

# Relatives of o200k_base's pattern
_TEKKEN = _O200K.replace(_CONTRACTION + "?", "").replace("{1,3}", "")
_TEKKEN_NUM3 = _O200K.replace(_CONTRACTION + "?", "").replace(
    _UP_TO_THREE_DIGITS, _THOUSANDS + r"|\p{N}{1,2}"
)
_KIMI = r"[\p{Han}]+|" + _O200K.replace(r"\p{M}]", r"\p{M}&&[^\p{Han}]]").replace(r"\n/]", r"\n]")
_FLINT = _O200K.replace(r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*", r" ?[\p{P}\p{S}]+[\r\n]*")
_YOUTU = (
    "[\uac00-\ud7a3\u3131-\u318e]+|[\uff01\u2026\u201c\u201d\u2018\u2019\u2014\uff1a\uff1b\uff0c"
    "\u3001-\u303f\ufe30-\ufe4f]+|[\u3105-\u312f]+|" + _HAN_AND_KANA,
    _O200K.replace("{1,3}", ""),
)

# DeepSeek's patterns, and their relatives
_THREE_DIGITS = "[0-9][0-9][0-9]"
_CJK = "[\u0800-\u9fa5\uac00-\ud7ff]+"
_SIGNS = "\\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3000-\u3002]+"
_DEEPSEEK_V3 = (
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
    r"| ?[\p{P}\p{S}]+[\r\n]*|" + _SPACES
).replace(r"\r\n", "\r\n")  # as DeepSeek's own file has it
_SPARK = _DEEPSEEK_V3.replace("[\r\n]*|\\s*[\r\n]+", "|[\r\n]")
_ASIAN_SCRIPTS = (
    "[\u4e00-\u9fff\u3400-\u4dbf\u8c48-\ufaff\u3040-\u309f\u30a0-\u30ff\uff65-\uff9f\u2f00-\u2fdf\u0e40-\u0e7f"
    "\u0e80-\u0eff\u1780-\u17ff\u1000-\u109f\uaa60-\uaa7f\ua9e0-\ua9ff\uac00-\ud7af\u1100-\u11ff]+"
)
# The cased letters of DeepSeek LLM's pattern, in hexadecimal.
_CASED_RANGES = """
    41-5A 61-7A B5 C0-D6 D8-F6 F8-1BA 1BC-1BF 1C4-293 295-2AF 370-373 376 377 37B-37D 37F 386 388-38A 38C
    38E-3A1 3A3-3F5 3F7-481 48A-52F 531-556 10A0-10C5 13A0-13F5 13F8-13FD 1C90-1CBA 1CBD-1CBF 1D00-1D2B
    1D6B-1D77 1D79-1D9A 1E00-1F15 1F18-1F1D 1F20-1F45 1F48-1F4D 1F50-1F57 1F59 1F5B 1F5D 1F5F-1F7D 1F80-1FB4
    1FB6-1FBC 1FBE 1FC2-1FC4 1FC6-1FCC 1FD0-1FD3 1FD6-1FDB 1FE0-1FEC 1FF2-1FF4 1FF6-1FFC 2102 2107 210A-2113
    2115 2119-211D 2124 2126 2128 212A-212D 212F-2134 2139 213C-213F 2145-2149 214E 2183 2184 2C00-2C7B
    2C7E-2CE4 2CEB-2CEE 2CF2 2CF3 A640-A66D A680-A69B A722-A76F A771-A787 A78B-A78E AB70-ABBF FB00-FB06
    FB13-FB17 FF21-FF3A FF41-FF5A 10400-1044F 104B0-104D3 104D8-104FB 10C80-10CB2 10CC0-10CF2 118A0-118DF
    1E900-1E943
"""
_CASED = "".join("-".join(chr(int(end, 16)) for end in run.split("-")) for run in _CASED_RANGES.split())

# Others
_BLOOM = " ?[^(\\s|.,!?…。，、।۔،)]+"
_CHAMELEON = (
    *("<sentinel:[0-9]+>", "(IMGIMG)((A|B|C|D|E|F|G|H|I){1,4})Z", r"([\t\n]|    |  )"),
    *(DIGIT, r"[\p{P}!-/:-@\[-`{-~]", GPT2),
)
_ZONOS3 = r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)"
_MARK_LINES = specs.replace(specs.regex(r"(?<![^\n])(?=[^\n▁])"), "▁")
_DROP_NON_JOINERS = (specs.replace("[\u200c", "["), specs.replace("<\u200c", "<"))
_LOWER_AND_SQUEEZE = ({"type": "Lowercase"}, specs.replace(specs.regex(r"\s+"), " "))


class Pre(NamedTuple):
    """The stages in front of the model, and the defaults that come with them."""

    patterns: tuple[str, ...]
    """Each cuts the pieces of the one before it further."""
    ignore_merges: bool = False
    add_bos: bool = False
    add_sep: bool = False
    symbols: Literal["bytes", "characters"] = "bytes"
    """What the merges start from."""
    normalizers: tuple[Spec, ...] = ()


# Of the names that fit a tokenizer, the first is written.
_FAMILIES = {
    "gpt-2 mpt olmo phi-2 modern-bert jais exaone4 gigachat granite-docling mellum trillion": Pre((GPT2,)),
    "jina-v2-de jina-v2-es jina-de jina-es a.x-4.0": Pre((GPT2,)),
    "roberta-bpe jina-v1-en jina-v2-code": Pre((GPT2,), add_sep=True),
    "smollm starcoder refact command-r codeshell exaone minerva-7b mellum2": Pre((DIGIT, GPT2)),
    "falcon": Pre((r"[\p{P}$+<=>^~|`]+", GPT2, _THREE_DIGITS)),
    "default": Pre((r"[\p{P}$+<=>^~|]+", GPT2, NUMBER, _THREE_DIGITS)),
    "chameleon": Pre(_CHAMELEON, add_bos=True),
    "llama-bpe llama3 llama-v3 falcon3 falcon-h1 lfm2 midm-2.0 jina-v5-nano": Pre(
        (_LLAMA3,), ignore_merges=True, add_bos=True
    ),
    "dbrx smaug-bpe chatglm-bpe": Pre((_LLAMA3,)),
    "glm4 glm5": Pre((_LLAMA3,), ignore_merges=True),
    "qwen2 deepseek-r1-qwen stablelm2 hunyuan megrez kormo grok-2 solar-open f2llmv2 domyn-edge": Pre(
        (_QWEN2,)
    ),
    "qwen35": Pre((_QWEN35,)),
    "laguna": Pre((LINE_ENDS, _QWEN2)),
    "ufakzeka": Pre((_UFAKZEKA,)),
    "minicpm5": Pre((_UP_TO_THREE_DIGITS, _MINICPM5), ignore_merges=True),
    "k2-horizon": Pre((_K2_HORIZON,)),
    "seed-coder": Pre((_SEED_CODER,)),
    "jais-2": Pre((_JAIS2,)),
    "bailingmoe bailingmoe2 llada-moe": Pre((_BAILING,)),
    "exaone-moe": Pre((_EXAONE_MOE,)),
    "gpt-4o llama4 minimax-m2 kanana2 talkie": Pre((_O200K,)),
    "inkling2 granite-embed-multi-97m": Pre((_O200K,), ignore_merges=True),
    "tiny_aya cohere2moe": Pre((r"\d{1,3}(?=(?:\d{3})*\b)", _O200K)),
    "tekken pixtral": Pre((_TEKKEN,), ignore_merges=True, add_bos=True),
    "tekken-num3": Pre((_TEKKEN_NUM3,), ignore_merges=True, add_bos=True),
    "nemotron-3.5-embed": Pre((_TEKKEN,), ignore_merges=True, add_bos=True, normalizers=_DROP_NON_JOINERS),
    "kimi-k2": Pre((_KIMI,)),
    "flint": Pre((_UP_TO_THREE_DIGITS, _HAN_AND_KANA, _FLINT)),
    "youtu": Pre(_YOUTU, ignore_merges=True),
    "deepseek-coder": Pre((r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _CJK, DIGIT)),
    "deepseek-llm": Pre((r"[\r\n]", rf"\s?[{_CASED}]+", _SIGNS, r"(?<!\s)\s+\z", _CJK, NUMBER)),
    "deepseek-v3 hunyuan-dense joyai-llm hy_v4": Pre((_UP_TO_THREE_DIGITS, _HAN_AND_KANA, _DEEPSEEK_V3)),
    "spark2_5": Pre((_UP_TO_THREE_DIGITS, _HAN_AND_KANA, _SPARK, DIGIT)),
    "afmoe": Pre((_THOUSANDS, _ASIAN_SCRIPTS, _DEEPSEEK_V3)),
    "bloom poro-chat gpt3-finnish": Pre((_BLOOM,)),
    "viking": Pre((_BLOOM, DIGIT)),
    "superbpe": Pre((NUMBER, r"(?=(\d{3})+(?!\d))")),
    "zonos3": Pre((_ZONOS3,)),
    "gemma4 granite-embed-multi-311m sarvam-moe domyn-small": Pre(
        (LINE_ENDS,), symbols="characters", normalizers=(MARK_SPACES,)
    ),
    "mmbert": Pre((r"\n+|▁[^▁\n]*",), symbols="characters", normalizers=(MARK_SPACES, _MARK_LINES)),
    "soprano": Pre(
        (DIGIT, r"\s+|[\p{L}\p{N}_]+|[^\p{L}\p{N}_\s]+"), symbols="characters", normalizers=_LOWER_AND_SQUEEZE
    ),
    "whitespace": Pre((r"\S+",), symbols="characters"),
}
PRES = {name: pre for names, pre in _FAMILIES.items() for name in names.split()}

ALWAYS_ADD_BOS = ("gemma4", "granite-embed-multi-311m")
"""For these, llama.cpp overrules the key `add_bos_token`."""
NO_DEFAULT_BOS = ("chatglm-bpe", "glm4", "glm5", "inkling2")

# Patterns that match every character, so that it makes no difference what becomes of the gaps.
GAPLESS = {GPT2, _LLAMA3, _QWEN2, _QWEN35, _O200K, _TEKKEN, _KIMI}
OTHER_SPELLINGS = {
    r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+": GPT2,
    r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++\z|\s+(?!\S)|\s": GPT2,
    " ?[^(\\s|[.,!?…。，、।۔،])]+": _BLOOM,
}
# tiktoken's cl100k_base is Llama 3's pattern, but that it keeps white space at the end of a text in one word.
NEAR_SPELLINGS = {
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|(?>\p{N}{1,3})| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++\z|\s*[\r\n]|\s+(?!\S)|\s": _LLAMA3,
}


def splits(patterns: tuple[str, ...]) -> list[Spec]:
    return [specs.split(specs.regex(pattern)) for pattern in patterns]


def byte_level_steps(pre: Pre) -> list[Spec]:
    """The pre-tokenizers, in the shape that tokenizer.json files give them."""
    ends_as_gpt2 = pre.patterns[-1] == GPT2
    byte_level = specs.byte_level(trim_offsets=False, use_regex=ends_as_gpt2)
    return [*splits(pre.patterns[:-1] if ends_as_gpt2 else pre.patterns), byte_level]
