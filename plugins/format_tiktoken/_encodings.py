"""Completes a rank file with what it does not hold: a split pattern and special tokens."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tokfw import InputError, LoadError, TokfwWarning, files
from tokfw.text import BYTE_ALPHABET, Scanner, compile_pattern, from_alphabet, to_oniguruma
from tokfw_plugins.format_tiktoken import _ranks

_Json = dict[str, Any]

# These are in tiktoken's dialect. Each matches all of any text.
_GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_LLAMA3 = _CONTRACTION + "|" + _LEAD + r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + _SPACES
_O200K = (
    f"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + _SPACES
)
_UTF8_ALPHABET = BYTE_ALPHABET[:0xC0] + BYTE_ALPHABET[0xC2:0xF5]  # no text has the other bytes
_ROLES = {"<|endoftext|>": "eos_token", "<|begin_of_text|>": "bos_token", "<|end_of_text|>": "eos_token"}


class _Encoding(NamedTuple):
    name: str
    pattern: str
    special_tokens: dict[str, int]


def _specials(**ids: int) -> dict[str, int]:
    return {f"<|{name}|>": id_ for name, id_ in ids.items()}


def _llama3_specials() -> dict[str, int]:
    """The names of the first release. Later ones gave some of the reserved tokens a name."""
    named = {0: "begin_of_text", 1: "end_of_text", 6: "start_header_id", 7: "end_header_id", 9: "eot_id"}
    reserved = (f"reserved_special_token_{number}" for number in range(256))
    return {f"<|{named.get(i) or next(reserved)}|>": 128000 + i for i in range(256)}


# By the start of the file's SHA-256. Its first lines would not do: Llama 3's begins with all of cl100k_base.
_WELL_KNOWN = {
    "306cd27f03c1": _Encoding("r50k_base", _GPT2, _specials(endoftext=50256)),
    "94b5ca7dff4d": _Encoding("p50k_base", _GPT2, _specials(endoftext=50256)),
    "223921b76ee9": _Encoding(
        "cl100k_base",
        _CL100K,
        _specials(
            endoftext=100257, fim_prefix=100258, fim_middle=100259, fim_suffix=100260, endofprompt=100276
        ),
    ),
    "446a9538cb6c": _Encoding("o200k_base", _O200K, _specials(endoftext=199999, endofprompt=200018)),
    "82e9d31979e9": _Encoding("Llama 3", _LLAMA3, _llama3_specials()),
}


def read(path: Path, pattern: object, special_tokens: object) -> _Json:
    lines = files.read_lines(path)
    ranks = _ranks.read_ranks(lines)
    encoding = _with_options(_WELL_KNOWN.get(_ranks.digest(lines)[:12]), pattern, special_tokens)
    if missing := sum(character not in ranks for character in _UTF8_ALPHABET):
        message = (
            f"{path.name} has no token for {missing} bytes. They are dropped, where tiktoken would fail."
        )
        warnings.warn(message, TokfwWarning, stacklevel=2)
    specials = dict(sorted(encoding.special_tokens.items(), key=lambda item: item[1]))
    fixed = _fixed_in_vocabulary(specials, ranks)
    regex = to_oniguruma(encoding.pattern)
    # tiktoken drops what the pattern does not match.
    drops = encoding.pattern not in (_GPT2, _CL100K, _O200K, _LLAMA3)
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
    steps = [_split(regex, drops), byte_level, *_guards(fixed, regex, ranks)]
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    return {
        "model": {
            "type": "BPE",
            "vocab": ranks | fixed,
            "merges": _ranks.derive_merges(ranks),
            "ignore_merges": True,
        },
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "decoder": byte_level,
        "added_tokens": [{"id": id_, "content": token} | flags for token, id_ in specials.items()],
        "format": "tiktoken rank file" + f" ({encoding.name})" * bool(encoding.name),
    } | {role: token for token, role in _ROLES.items() if token in specials}


def _with_options(known: _Encoding | None, pattern: object, special_tokens: object) -> _Encoding:
    if known is None and pattern is None:
        names = ", ".join(encoding.name for encoding in _WELL_KNOWN.values())
        raise LoadError(
            "a rank file does not hold its split pattern. Pass pattern= (tiktoken's pat_str) and any "
            f"special_tokens=. If this should be one of {names}, it is cut off or changed: get it again."
        )
    encoding = known or _Encoding("", "", {})
    if pattern is not None:
        if not isinstance(pattern, str) or not pattern:
            raise InputError(f"pattern must be a regular expression as a str, not {pattern!r:.60}")
        encoding = encoding._replace(pattern=pattern)
    if special_tokens is None:
        return encoding
    if not isinstance(special_tokens, Mapping) or not all(
        isinstance(token, str) and token and type(id_) is int and id_ >= 0
        for token, id_ in special_tokens.items()
    ):
        raise InputError(f"special_tokens must map each token to its id, not {special_tokens!r:.60}")
    return encoding._replace(special_tokens=dict(special_tokens))


def _fixed_in_vocabulary(specials: dict[str, int], ranks: dict[str, int]) -> dict[str, int]:
    """The special tokens that the model must hold, as an added token outside it just takes the next id."""
    tokens = dict(zip(ranks.values(), ranks, strict=True))
    for token, id_ in specials.items():
        if tokens.setdefault(id_, token) != token:
            raise InputError(f"the special token {token!r} cannot have the id {id_}: {tokens[id_]!r} has it")
        if ranks.get(token, id_) != id_:
            raise InputError(f"the special token {token!r} is an ordinary token too, of rank {ranks[token]}")
    new = {token: id_ for token, id_ in specials.items() if token not in ranks}
    return {} if list(new.values()) == list(range(len(ranks), len(ranks) + len(new))) else new


def _split(regex: str, drops: bool = False) -> _Json:
    behavior = "Removed" if drops else "Isolated"
    return {"type": "Split", "pattern": {"Regex": regex}, "behavior": behavior, "invert": drops}


def _guards(fixed: dict[str, int], regex: str, ranks: dict[str, int]) -> list[_Json]:
    """A split that keeps plain text from reaching the special tokens in the model.

    The model takes a word whole if it has it. So a word that spells a special token is cut beforehand
    into the tokens that merging would give. The well-known encodings have no such word.
    """
    cuts, scanner = [], compile_pattern({"Regex": regex})
    for token in fixed:
        if _can_be_a_word(token, regex, scanner):
            parts = ["".join(rf"\x{{{ord(c):X}}}" for c in part) for part in _ranks.merge(token, ranks)]
            for i, part in enumerate(parts):
                cuts.append(rf"(?<=\A{''.join(parts[:i])}){part}(?={''.join(parts[i + 1 :])}\z)")
    return [_split("|".join(cuts))] if cuts else []


def _can_be_a_word(token: str, regex: str, scanner: Scanner) -> bool:
    text = (from_alphabet(token) or b"").decode(errors="ignore")
    if text and re.search(r"\(\?<?=", regex):  # a lookaround may ask for any neighbour at all
        return True
    return bool(text) and any(
        (len(around), len(around + text)) in scanner.scan(around + text + around) for around in ("", *" a0.")
    )
