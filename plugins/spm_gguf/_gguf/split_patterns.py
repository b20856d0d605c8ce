"""What the key `tokenizer.ggml.pre` stands for: the patterns that cut a byte-level model's words."""

from typing import NamedTuple

from tokfw_plugins.spm_gguf._specs import Json, split

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
DIGIT, NUMBER = r"\p{N}", r"\p{N}+"

_CONTRACTION = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LLAMA3 = _CONTRACTION + "|" + _LEAD + r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + _SPACES
_QWEN2 = _LLAMA3.replace("{1,3}", "")
_QWEN35 = _CONTRACTION + "|" + _LEAD + r"[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|" + _SPACES
_O200K = (
    f"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + _SPACES
)
_TEKKEN = _O200K.replace(_CONTRACTION + "?", "").replace("{1,3}", "")
_THREE_DIGITS = "[0-9][0-9][0-9]"
_CJK = "[\u0800-\u9fa5\uac00-\ud7ff]+"
_SIGNS = "\\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3000-\u3002]+"
_DEEPSEEK_V3 = (
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    (
        r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
        r"| ?[\p{P}\p{S}]+[\r\n]*|" + _SPACES
    ).replace(r"\r\n", "\r\n"),  # as DeepSeek's own file has it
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


class Pre(NamedTuple):
    """Each pattern cuts the pieces of the one before it further."""

    patterns: tuple[str, ...]
    ignore_merges: bool = False
    add_bos: bool = False
    add_sep: bool = False


# Of the names that fit a tokenizer, the first is written.
_FAMILIES = {
    "gpt-2 mpt olmo phi-2 modern-bert jais exaone4 gigachat granite-docling mellum trillion": Pre((GPT2,)),
    "jina-v2-de jina-v2-es jina-de jina-es a.x-4.0": Pre((GPT2,)),
    "roberta-bpe jina-v1-en jina-v2-code": Pre((GPT2,), add_sep=True),
    "smollm starcoder refact command-r codeshell exaone minerva-7b": Pre((DIGIT, GPT2)),
    "falcon": Pre((r"[\p{P}$+<=>^~|`]+", GPT2, _THREE_DIGITS)),
    "default": Pre((r"[\p{P}$+<=>^~|]+", GPT2, NUMBER, _THREE_DIGITS)),
    "deepseek-coder": Pre((r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _CJK, DIGIT)),
    "deepseek-llm": Pre((r"[\r\n]", rf"\s?[{_CASED}]+", _SIGNS, r"(?<!\s)\s+\z", _CJK, NUMBER)),
    "deepseek-v3 hunyuan-dense joyai-llm": Pre(_DEEPSEEK_V3),
    "llama-bpe llama3 llama-v3 falcon3 falcon-h1 lfm2 midm-2.0": Pre(
        (_LLAMA3,), ignore_merges=True, add_bos=True
    ),
    "dbrx smaug-bpe glm4 chatglm-bpe": Pre((_LLAMA3,)),
    "qwen2 deepseek-r1-qwen stablelm2 hunyuan megrez kormo grok-2 solar-open": Pre((_QWEN2,)),
    "qwen35": Pre((_QWEN35,)),
    "gpt-4o llama4 minimax-m2 kanana2": Pre((_O200K,)),
    "tekken": Pre((_TEKKEN,), ignore_merges=True, add_bos=True),
}
PRES = {name: pre for names, pre in _FAMILIES.items() for name in names.split()}

# Patterns that match every character, so that it makes no difference what becomes of the gaps.
GAPLESS = {GPT2, _LLAMA3, _QWEN2, _QWEN35, _O200K, _TEKKEN}
OTHER_SPELLINGS = {
    r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+": GPT2,
    r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++\z|\s+(?!\S)|\s": GPT2,
}
# tiktoken's cl100k_base is Llama 3's pattern, but that it keeps white space at the end of a text in one word.
NEAR_SPELLINGS = {
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|(?>\p{N}{1,3})| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++\z|\s*[\r\n]|\s+(?!\S)|\s": _LLAMA3,
}


def pre_tokenizers(pre: Pre) -> list[Json]:
    """In the shape that tokenizer.json files give them."""
    ends_as_gpt2 = pre.patterns[-1] == GPT2
    splits = [split(pattern) for pattern in (pre.patterns[:-1] if ends_as_gpt2 else pre.patterns)]
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    return [*splits, byte_level | {"use_regex": ends_as_gpt2}]
