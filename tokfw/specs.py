"""Builds and inspects specs, for the plugins that read or write a format.

A spec is a whole tokenizer as plain data, in the shape of tokenizer.json 1.0. `Tokenizer.from_spec` makes
a tokenizer of one, and `Tokenizer.to_spec` gives it back. The builders here return the parts that many
formats need. Any other part is a dict written by hand, such as `{"type": "NFC"}`.
"""

from collections.abc import Iterable, Mapping
from itertools import count, filterfalse, islice
from operator import itemgetter
from typing import Any, AnyStr

from tokfw._errors import LoadError
from tokfw._errors import warn as _warn

__all__ = [
    "GPT2_PATTERN",
    "LLAMA3_PATTERN",
    "O200K_PATTERN",
    "Spec",
    "added_token",
    "byte_level",
    "merges_of_ranks",
    "metaspace",
    "regex",
    "replace",
    "sequence",
    "split",
    "steps",
    "template",
    "token_ids",
    "warn",
]

Spec = dict[str, Any]
"""A spec, or a part of one."""

GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
"""The pattern by which GPT-2, and the pre-tokenizer ByteLevel, cut a text into words."""
LLAMA3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
"""The pattern of Llama 3. Without its "{1,3}", it is that of Qwen."""
O200K_PATTERN = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
"""The pattern of o200k_base, gpt-oss and Llama 4."""

# Finding a token's merges takes time that grows with the square of its length. Real ones end near 128.
_MAX_TOKEN_LENGTH = 1024
# Real ranks imply two or three merges for each token, but made-up ones can imply a thousand.
_MAX_MERGES = 1 << 22

# Each slot that can hold a Sequence, with the field in which that lists its steps.
_STEPS_FIELD = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}


def warn(message: str) -> None:
    """Tells the user, by a `TokfwWarning`, of something that a file lacks or cannot hold."""
    _warn(message)


def sequence(slot: str, components: Iterable[Spec | None]) -> Spec | None:
    """What a slot such as "normalizer" holds to run these components in turn. Each None is left out."""
    present = [component for component in components if component]
    if len(present) > 1:
        return {"type": "Sequence", _STEPS_FIELD[slot]: present}
    return present[0] if present else None


def steps(spec: Mapping[str, Any], slot: str) -> list[Spec]:
    """The components in a slot of a spec, in order, with each Sequence taken apart."""
    component = spec.get(slot)
    if component and component["type"] == "Sequence":
        return [step for member in component[_STEPS_FIELD[slot]] for step in steps({slot: member}, slot)]
    return [component] if component else []


def regex(pattern: str) -> Spec:
    """Marks a pattern for `split` or `replace` as a regular expression, in Oniguruma's dialect."""
    return {"Regex": pattern}


def _pattern(pattern: str | Spec) -> Spec:
    return {"String": pattern} if isinstance(pattern, str) else pattern


def split(pattern: str | Spec, behavior: str = "Isolated", *, invert: bool = False) -> Spec:
    """The pre-tokenizer Split. The pattern is a literal string or a `regex`."""
    return {"type": "Split", "pattern": _pattern(pattern), "behavior": behavior, "invert": invert}


def replace(pattern: str | Spec, content: str) -> Spec:
    """The normalizer or decoder Replace. The pattern is a literal string or a `regex`."""
    return {"type": "Replace", "pattern": _pattern(pattern), "content": content}


def byte_level(*, add_prefix_space: bool = False, trim_offsets: bool = True, use_regex: bool = True) -> Spec:
    """The pre-tokenizer, post-processor or decoder ByteLevel. `use_regex` splits by `GPT2_PATTERN` first."""
    flags = {"add_prefix_space": add_prefix_space, "trim_offsets": trim_offsets, "use_regex": use_regex}
    return {"type": "ByteLevel", **flags}


def metaspace(prepend_scheme: str = "always", *, split: bool = True) -> Spec:
    """The pre-tokenizer or decoder Metaspace, with ▁ as its word mark."""
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": prepend_scheme, "split": split}


def added_token(content: str, id: int | None = None, **flags: bool) -> Spec:
    """An entry of "added_tokens". The flags are those of `AddedToken`, and each is off unless given."""
    off = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
    return ({} if id is None else {"id": id}) | {"content": content, **off, **flags}


def template(
    single: Iterable[tuple[str | int, int]], pair: Iterable[tuple[str | int, int]], ids: Mapping[str, int]
) -> Spec:
    """The post-processor TemplateProcessing, with a layout for one text and one for a pair.

    Each piece of a layout is a token or the number of a text, with its type id. BERT's layout for one text
    is `[("[CLS]", 0), (0, 0), ("[SEP]", 0)]`. `ids` gives the id of each token.
    """
    used: Spec = {}

    def piece(part: str | int, type_id: int) -> Spec:
        if isinstance(part, int):
            return {"Sequence": {"id": "AB"[part], "type_id": type_id}}
        used[part] = {"id": part, "ids": [ids[part]], "tokens": [part]}
        return {"SpecialToken": {"id": part, "type_id": type_id}}

    layouts = {"single": [piece(*part) for part in single], "pair": [piece(*part) for part in pair]}
    return {"type": "TemplateProcessing", **layouts, "special_tokens": used}


def merges_of_ranks(ranks: Mapping[AnyStr, int]) -> list[tuple[AnyStr, AnyStr]]:
    """The merges with which the model BPE, under `ignore_merges`, gives the tokens that tiktoken does.

    tiktoken has no list of merges: it joins the two neighbours whose concatenation has the lowest rank.
    So the list holds every cut of a token into two tokens, by the rank of the token and then of its halves.
    `{"a": 0, "b": 1, "ab": 2}` gives `[("a", "b")]`. The tokens may be bytes, but those of a model must be
    spelt by `tokfw.text.to_alphabet`.
    """
    tokens = dict(zip(ranks.values(), ranks, strict=True))
    if len(tokens) < len(ranks):
        raise LoadError("two tokens have the same rank")
    if max(map(len, ranks), default=0) > _MAX_TOKEN_LENGTH:
        raise LoadError(f"a token has more than {_MAX_TOKEN_LENGTH} bytes, the limit")
    rank_of = ranks.get
    found = (
        (rank, left, right)
        for token, rank in ranks.items()
        for cut in range(1, len(token))
        if (right := rank_of(token[cut:])) is not None and (left := rank_of(token[:cut])) is not None
    )
    cuts = sorted(islice(found, _MAX_MERGES + 1))
    if len(cuts) > _MAX_MERGES:
        raise LoadError(f"the ranks imply more than {_MAX_MERGES:,} merges, the limit")
    return [(tokens[left], tokens[right]) for _, left, right in cuts]


def token_ids(spec: Mapping[str, Any]) -> dict[str, int]:
    """The id that each token of a spec will get, whether it is in the model's "vocab" or is added.

    The spec need not be valid yet. A vocabulary of an unknown shape counts as empty.
    """
    vocab = spec["model"].get("vocab")
    ids = _model_ids(vocab)
    contents = (token["content"] for token in spec.get("added_tokens") or ())
    new = dict.fromkeys(text for text in contents if text and isinstance(text, str) and text not in ids)
    if new:
        taken = range(len(vocab)) if isinstance(vocab, list | tuple) else _distinct(ids.values())
        ids.update(zip(new, filterfalse(taken.__contains__, count(len(taken))), strict=False))
    return ids


def _distinct(ids: Iterable[Any]) -> set[Any]:
    try:
        return set(ids)
    except TypeError:  # the core will name the id that is no number
        return set()


def _model_ids(vocab: Any) -> dict[str, int]:
    """The ids in a vocabulary that maps tokens to ids, lists tokens, or lists (token, score)."""
    try:
        if isinstance(vocab, Mapping):
            return dict(vocab)
        pieces = vocab if vocab and isinstance(vocab[0], str) else map(itemgetter(0), vocab)
        return dict(zip(pieces, range(len(vocab)), strict=True))
    except (TypeError, LookupError):
        return {}
