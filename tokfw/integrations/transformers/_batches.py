"""Between the arguments and results of a call in transformers, and tokfw's batches."""

from collections.abc import Iterable
from typing import Any

from tokfw._encoding.encoding import Encoding
from tokfw._errors import InputError

_FIELDS = {
    "input_ids": "ids",
    "token_type_ids": "type_ids",
    "attention_mask": "attention_mask",
    "special_tokens_mask": "special_tokens_mask",
    "offset_mapping": "offsets",
}


def batch_of(text: Any, pair: Any, in_words: bool) -> tuple[list[Any], bool]:
    """The items to encode, and whether the caller gave a batch."""
    is_batch = isinstance(text, list | tuple)
    if is_batch and in_words:
        is_batch = bool(text) and isinstance(text[0], list | tuple)
    if not is_batch:
        if not isinstance(text, str | list | tuple):
            raise InputError(f"text must be a str or a list, not {text!r:.60}")
        return [(text, pair) if pair else text], False  # to transformers, an empty second text is none
    if pair is None:
        return list(text), True
    if not isinstance(pair, list | tuple) or len(pair) != len(text):
        raise InputError(f"text_pair must be a list of {len(text)} items, as text is, not {pair!r:.60}")
    return list(zip(text, pair, strict=True)), True


def columns_of(
    encodings: list[Encoding], names: Iterable[str], with_overflow: bool
) -> tuple[dict[str, list[Any]], list[Encoding]]:
    """The named fields, with a row for each window, and those windows."""
    samples: list[int] = []
    if with_overflow:
        samples = [i for i, encoding in enumerate(encodings) for _ in range(1 + len(encoding.overflowing))]
        encodings = [window for encoding in encodings for window in (encoding, *encoding.overflowing)]
    # Callers edit rows in place, as when they blank the offsets of a question, so each gets a copy.
    columns: dict[str, list[Any]] = {
        name: [len(e) if name == "length" else list(getattr(e, _FIELDS[name])) for e in encodings]
        for name in names
    }
    return columns | ({"overflow_to_sample_mapping": samples} if with_overflow else {}), encodings
