"""The well-known encodings. Each has what a rank file does not hold: a split pattern and special tokens."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tokfw.specs import GPT2_PATTERN, LLAMA3_PATTERN, O200K_PATTERN, Spec


class Encoding(NamedTuple):
    """How a model uses a rank file."""

    sha256: str
    """That of the rank file. Its first lines would not tell it: Llama 3's begins with all of cl100k_base."""
    pattern: str
    """In tiktoken's dialect."""
    special_tokens: Mapping[str, int]
    roles: Mapping[str, str] = {}
    stop_tokens: tuple[str, ...] = ()
    normalizer: Spec | None = None


_CL100K_PATTERN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_QWEN_PATTERN = LLAMA3_PATTERN.replace("{1,3}", "")
# Kimi keeps Han characters apart from other letters, and Tekken has no rule for contractions.
_KIMI_PATTERN = r"[\p{Han}]+|" + O200K_PATTERN.replace(r"\p{M}]", r"\p{M}&&[^\p{Han}]]").replace(
    r"\n/]", r"\n]"
)
_TEKKEN_PATTERN = O200K_PATTERN.replace("(?i:'s|'t|'re|'ve|'m|'ll|'d)?", "").replace("{1,3}", "")

GAPLESS_PATTERNS = {
    *(GPT2_PATTERN, LLAMA3_PATTERN, O200K_PATTERN),
    *(_CL100K_PATTERN, _QWEN_PATTERN, _KIMI_PATTERN, _TEKKEN_PATTERN),
}
"""Patterns that match every character of any text."""


def _at(**ids: int) -> dict[str, int]:
    return {f"<|{name}|>": id_ for name, id_ in ids.items()}


def _in_order(first_id: int, names: Iterable[str]) -> dict[str, int]:
    return {f"<|{name}|>": id_ for id_, name in enumerate(names, first_id)}


def _numbered(stem: str, start: int, stop: int) -> list[str]:
    return [f"{stem}_{number}" for number in range(start, stop)]


def _harmony() -> dict[str, int]:
    """tiktoken has two names for the id 200018. This has the one that gpt-oss's tokenizer.json has."""
    named = {199998: "startoftext", 199999: "endoftext", 200002: "return", 200003: "constrain"}
    named |= {200005: "channel", 200006: "start", 200007: "end", 200008: "message", 200012: "call"}
    named |= {200018: "endofprompt"}
    return _in_order(199998, (named.get(id_, f"reserved_{id_}") for id_ in range(199998, 201088)))


def _llama3() -> dict[str, int]:
    """The names of the first release. Later ones gave some of the reserved tokens a name."""
    named = {0: "begin_of_text", 1: "end_of_text", 6: "start_header_id", 7: "end_header_id", 9: "eot_id"}
    reserved = iter(_numbered("reserved_special_token", 0, 256))
    return _in_order(128000, (named.get(place) or next(reserved) for place in range(256)))


def _llama4() -> dict[str, int]:
    def reserved(group: str, start: int, stop: int) -> list[str]:
        return _numbered(f"{group}_reserved_special_token", start, stop)

    names = [
        *("begin_of_text", "end_of_text", "fim_prefix", "fim_middle", "fim_suffix"),
        *("header_start", "header_end", "eom", "eot", "step", *reserved("text_post_train", 0, 6)),
        *("python_start", "python_end", "finetune_right_pad", *reserved("text_post_train", 8, 69)),
        *("image_start", "image_end", *reserved("vision", 0, 2), "tile_x_separator", "tile_y_separator"),
        *(
            *reserved("vision", 2, 6),
            "image",
            *reserved("vision", 6, 7),
            "patch",
            *reserved("vision", 7, 1048),
        ),
        *(*reserved("reasoning", 0, 8), "reasoning_thinking_start", "reasoning_thinking_end"),
    ]
    return _in_order(200000, names + _numbered("reserved_special_token", 0, 2048 - len(names)))


def _phi3_small() -> dict[str, int]:
    names = [
        "dummy_id_2",
        "endoftext",
        "fim_prefix",
        "fim_middle",
        "fim_suffix",
        "system",
        "user",
        "assistant",
    ]
    names += ["dummy_id_0", "dummy_id_1", "end", *_numbered("dummy_id", 3, 12), "endofprompt"]
    return _in_order(100256, names + _numbered("dummy_id", 12, 87))


def kimi_tokens(named: Mapping[int, str], first_id: int = 163584) -> dict[str, int]:
    """Kimi has 256 special tokens after its ranks, and each release names some of them."""
    return {named.get(id_, f"<|reserved_token_{id_}|>"): id_ for id_ in range(first_id, first_id + 256)}


_KIMI_K2_NAMES = {
    **dict(enumerate(["[BOS]", "[EOS]", "<|im_end|>", "<|im_user|>", "<|im_assistant|>"], 163584)),
    163590: "<|start_header_id|>",
    163591: "<|end_header_id|>",
    163593: "[EOT]",
    163594: "<|im_system|>",
    163595: "<|tool_calls_section_begin|>",
    163596: "<|tool_calls_section_end|>",
    163597: "<|tool_call_begin|>",
    163598: "<|tool_call_argument_begin|>",
    163599: "<|tool_call_end|>",
    163601: "<|im_middle|>",
    163838: "[UNK]",
    163839: "[PAD]",
}
# In the order of their tokens. Whisper large-v3 added the last one, which moved all the tokens after it.
_WHISPER_LANGUAGES = """
    en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he uk el ms cs ro da hu ta no th ur hr bg lt
    la mi ml cy sk te fa lv bn sr az sl kn et mk br eu is hy ne mn bs kk sq sw gl mr pa si km sn yo so af oc
    ka be tg sd gu am yi lo uz fo ht ps tk nn mt sa lb my bo tl mg as tt haw ln ha ba jw su yue
"""


def _whisper(first_id: int, languages: int) -> dict[str, int]:
    tasks = ["translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps"]
    times = [f"{step // 50}.{step % 50 * 2:02}" for step in range(1501)]  # each 0.02 s, up to 30 s
    names = ["endoftext", "startoftranscript", *_WHISPER_LANGUAGES.split()[:languages], *tasks, *times]
    return _in_order(first_id, names)


_R50K = "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930"
_P50K = "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069"
_CL100K = "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
_O200K = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
_WHISPER = "b34b360dbb493e781e479794586d661700670d65564001f23024971d1f2fa126"

# Of the encodings that share a file, the first is the one that the file alone stands for.
ENCODINGS = {
    "r50k_base": Encoding(_R50K, GPT2_PATTERN, _at(endoftext=50256)),
    "p50k_base": Encoding(_P50K, GPT2_PATTERN, _at(endoftext=50256)),
    "p50k_edit": Encoding(
        _P50K, GPT2_PATTERN, _at(endoftext=50256, fim_prefix=50281, fim_middle=50282, fim_suffix=50283)
    ),
    "cl100k_base": Encoding(
        _CL100K,
        _CL100K_PATTERN,
        _at(endoftext=100257, fim_prefix=100258, fim_middle=100259, fim_suffix=100260, endofprompt=100276),
    ),
    "o200k_base": Encoding(_O200K, O200K_PATTERN, _at(endoftext=199999, endofprompt=200018)),
    "o200k_harmony": Encoding(
        _O200K, O200K_PATTERN, _harmony(), {"bos_token": "<|startoftext|>"}, ("<|return|>", "<|call|>")
    ),
    "Llama 3": Encoding(
        "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55",
        LLAMA3_PATTERN,
        _llama3(),
        stop_tokens=("<|eot_id|>",),
    ),
    "Llama 4": Encoding(
        "d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed",
        O200K_PATTERN,
        _llama4(),
        {"pad_token": "<|finetune_right_pad|>"},
        ("<|eom|>", "<|eot|>"),
    ),
    "Kimi": Encoding(
        "b6c497a7469b33ced9c38afb1ad6e47f03f5e5dc05f15930799210ec050c5103",
        _KIMI_PATTERN,
        kimi_tokens(_KIMI_K2_NAMES),
        {"bos_token": "[BOS]", "eos_token": "[EOS]", "unk_token": "[UNK]", "pad_token": "[PAD]"},
    ),
    "Qwen": Encoding(
        "b2b1b8dfb5cc5f024bafc373121c6aba3f66f9a5a0269e243470a1de16a33186",
        _QWEN_PATTERN,
        _in_order(151643, ["endoftext", "im_start", "im_end", *_numbered("extra", 0, 205)]),
        normalizer={"type": "NFC"},
    ),
    "Phi-3-small": Encoding(_CL100K, _CL100K_PATTERN, _phi3_small(), {"bos_token": "<|endoftext|>"}),
    "Whisper": Encoding(_WHISPER, GPT2_PATTERN, _whisper(50257, 99)),
    "Whisper v3": Encoding(_WHISPER, GPT2_PATTERN, _whisper(50257, 100)),
    "Whisper English": Encoding(_R50K, GPT2_PATTERN, _whisper(50256, 99)),
}
