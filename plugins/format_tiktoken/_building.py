"""Builds the spec that gives tiktoken's ids, from ranks and an encoding."""

import re

from tokfw import InputError, specs
from tokfw.specs import Spec
from tokfw.text import BYTE_ALPHABET, Scanner, compile_pattern, from_alphabet, to_oniguruma
from tokfw_plugins.format_tiktoken import _ranks
from tokfw_plugins.format_tiktoken._encodings import GAPLESS_PATTERNS, Encoding

_UTF8_ALPHABET = BYTE_ALPHABET[:0xC0] + BYTE_ALPHABET[0xC2:0xF5]  # no text has the other bytes
# An encoding that names no token for a role gives it to one of these. The later one wins.
_USUAL_ROLES = {
    "<|endoftext|>": "eos_token",
    "<|begin_of_text|>": "bos_token",
    "<|end_of_text|>": "eos_token",
}


def spec_of(ranks: dict[str, int], encoding: Encoding, file_name: str) -> Spec:
    """The tokens of `ranks` are spelt in the byte alphabet, and the rank of each is its id."""
    if missing := sum(character not in ranks for character in _UTF8_ALPHABET):
        specs.warn(
            f"{file_name} has no token for {missing} bytes. They are dropped, where tiktoken would fail."
        )
    specials = dict(sorted(encoding.special_tokens.items(), key=lambda item: item[1]))
    fixed = _fixed_in_vocabulary(specials, ranks)
    regex = to_oniguruma(encoding.pattern)
    words = specs.split(specs.regex(regex))
    if encoding.pattern not in GAPLESS_PATTERNS:  # tiktoken drops what the pattern does not match
        words = specs.split(specs.regex(regex), "Removed", invert=True)
    byte_level = specs.byte_level(trim_offsets=False, use_regex=False)
    roles = {role: token for token, role in _USUAL_ROLES.items() if token in specials}
    roles |= {role: token for role, token in encoding.roles.items() if token in specials}
    return {
        "normalizer": encoding.normalizer,
        "pre_tokenizer": specs.sequence("pre_tokenizer", [words, byte_level, *_guards(fixed, regex, ranks)]),
        "model": {
            "type": "BPE",
            "vocab": ranks | fixed,
            "merges": specs.merges_of_ranks(ranks),
            "ignore_merges": True,
        },
        "decoder": byte_level,
        "added_tokens": [specs.added_token(token, id_, special=True) for token, id_ in specials.items()],
        "stop_tokens": [token for token in encoding.stop_tokens if token in specials],
        "metadata": {"pat_str": encoding.pattern},
        **roles,
    }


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


def _guards(fixed: dict[str, int], regex: str, ranks: dict[str, int]) -> list[Spec]:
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
    return [specs.split(specs.regex("|".join(cuts)))] if cuts else []


def _can_be_a_word(token: str, regex: str, scanner: Scanner) -> bool:
    text = (from_alphabet(token) or b"").decode(errors="ignore")
    if text and re.search(r"\(\?<?=", regex):  # a lookaround may ask for any neighbour at all
        return True
    return bool(text) and any(
        (len(around), len(around + text)) in scanner.scan(around + text + around) for around in ("", *" a0.")
    )
