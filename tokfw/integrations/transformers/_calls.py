"""One call of a tokenizer in transformers, carried out by tokfw.

transformers' own `_encode_plus` builds a dict for each encoding, joins the dicts, and turns lists into
tensors item by item. That takes several times as long as tokfw needs for the text. This gives the same
`BatchEncoding` a column at a time, and has tokfw write tensors directly.

`call` holds the keywords of `_encode_plus`.
"""

from collections.abc import Callable
from typing import Any

from transformers.tokenization_utils_base import BatchEncoding

import tokfw
from tokfw._lazy import lazy
from tokfw.integrations.tokenizers import Encoding
from tokfw.integrations.tokenizers._options import padding_from, truncation_from

Call = dict[str, Any]

# The field of an encoding that each column holds.
_FIELDS = {
    "input_ids": "ids",
    "token_type_ids": "type_ids",
    "attention_mask": "attention_mask",
    "special_tokens_mask": "special_tokens_mask",
    "offset_mapping": "offsets",
}
_ARRAY_COLUMNS = {"input_ids", "token_type_ids", "attention_mask"}


def options_of(tokenizer: Any, call: Call) -> dict[str, Any]:
    """The call's options as tokfw takes them. `tokenizer` has the settings that the call leaves open."""
    truncation = padding = None
    if (strategy := call.get("truncation_strategy", "do_not_truncate")) != "do_not_truncate":
        stride, side = call.get("stride", 0), tokenizer.truncation_side
        truncation = truncation_from(call.get("max_length"), stride, strategy.value, side)
    if (strategy := call.get("padding_strategy", "do_not_pad")) != "do_not_pad":
        padding = padding_from(
            call.get("max_length") if strategy == "max_length" else None,
            call.get("pad_to_multiple_of"),
            call.get("padding_side") or tokenizer.padding_side,
            tokenizer.pad_token_id,
            tokenizer.pad_token,
            tokenizer.pad_token_type_id,
        )
    split_special = call.get("split_special_tokens")
    return {
        "is_pretokenized": call.get("is_split_into_words", False),
        "add_special_tokens": call.get("add_special_tokens", True),
        "split_special_tokens": tokenizer.split_special_tokens if split_special is None else split_special,
        "truncation": truncation,
        "padding": padding,
    }


def batch_of(text: Any, pair: Any, in_words: bool) -> tuple[list[Any], bool]:
    """The items to encode, and whether the caller gave a batch."""
    is_batch = isinstance(text, list | tuple)
    if is_batch and in_words:
        is_batch = bool(text) and isinstance(text[0], list | tuple)
    if not is_batch:
        if not isinstance(text, str | list | tuple):
            raise tokfw.InputError(f"text must be a str or a list, not {text!r:.60}")
        if not isinstance(pair, str | list | tuple | None):
            raise tokfw.InputError(f"text_pair must be a str or a list, not {pair!r:.60}")
        return [(text, pair) if pair else text], False  # to transformers, an empty second text is none
    if pair is None:
        return list(text), True
    if not isinstance(pair, list | tuple) or len(pair) != len(text):
        raise tokfw.InputError(f"text_pair must be a list of {len(text)} items, as text is, not {pair!r:.60}")
    return list(zip(text, pair, strict=True)), True


def encode_call(
    tokenizer: Any, tok: tokfw.Tokenizer, text: Any, pair: Any, options: dict[str, Any], call: Call
) -> BatchEncoding:
    """What `_encode_plus` returns. `options` are those of `options_of`."""
    names = _column_names(tokenizer, call)
    tensor_type, with_overflow = call.get("return_tensors"), call.get("return_overflowing_tokens")
    if type(text) is str and pair is None and tensor_type is None and not with_overflow:
        return _one_text(tokenizer, tok.encode(text, **options), names, call)

    items, is_batch = batch_of(text, pair, options["is_pretokenized"])
    columns: dict[str, Any]
    if tensor_type in ("np", "pt") and not with_overflow and _suits_arrays(tok, items, names, options):
        arrays = tok.encode_arrays(items, **options)
        columns = {name: arrays[name] for name in names}
        batch = _LaterBatch(lambda: tok.encode_batch(items, **options))
        encodings: list[Encoding] = [_LaterEncoding(batch, row) for row in range(len(items))]
        n_sequences = 1 if isinstance(items[0], str) else 2
    else:
        columns, results = _columns(tok.encode_batch(items, **options), names, bool(with_overflow))
        encodings, n_sequences = list(map(Encoding, results)), results[0].n_sequences if results else 1
    if call.get("max_length") is None:
        for ids in columns["input_ids"]:
            tokenizer._eventual_warn_about_too_long_sequence(ids, None, call.get("verbose", True))
    if not (is_batch or with_overflow) and tensor_type is None:
        columns = {name: rows if name == "length" else rows[0] for name, rows in columns.items()}
    return _batch_encoding(columns, encodings, n_sequences).convert_to_tensors(tensor_type)  # type: ignore[no-any-return]


def _column_names(tokenizer: Any, call: Call) -> list[str]:
    names, wanted = ["input_ids"], tokenizer.model_input_names
    if "token_type_ids" in wanted if (asked := call.get("return_token_type_ids")) is None else asked:
        names.append("token_type_ids")
    if "attention_mask" in wanted if (asked := call.get("return_attention_mask")) is None else asked:
        names.append("attention_mask")
    if call.get("return_special_tokens_mask"):
        names.append("special_tokens_mask")
    if call.get("return_offsets_mapping"):
        names.append("offset_mapping")
    if call.get("return_length"):
        names.append("length")
    return names


def _one_text(tokenizer: Any, result: tokfw.Encoding, names: list[str], call: Call) -> BatchEncoding:
    """The commonest call by far, without the steps that only a batch needs."""
    columns = {}
    for name in names:
        columns[name] = [len(result)] if name == "length" else getattr(result, _FIELDS[name])[:]
    ids = columns["input_ids"]
    tokenizer._eventual_warn_about_too_long_sequence(ids, call.get("max_length"), call.get("verbose", True))
    return _batch_encoding(columns, [Encoding(result)], 1)


def _columns(
    results: list[tokfw.Encoding], names: list[str], with_overflow: bool
) -> tuple[dict[str, Any], list[tokfw.Encoding]]:
    """The named fields, with a row for each window, and those windows."""
    samples: list[int] = []
    if with_overflow:
        samples = [i for i, result in enumerate(results) for _ in range(1 + len(result.overflowing))]
        results = [window for result in results for window in (result, *result.overflowing)]
    # Callers edit rows in place, as when they blank the offsets of a question, so each row is a copy.
    columns = {
        name: [len(r) if name == "length" else getattr(r, _FIELDS[name])[:] for r in results]
        for name in names
    }
    return columns | ({"overflow_to_sample_mapping": samples} if with_overflow else {}), results


def _batch_encoding(columns: dict[str, Any], encodings: list[Encoding], n_sequences: int) -> BatchEncoding:
    # The constructor would copy the columns one by one, which takes longer than encoding a line of text.
    batch = BatchEncoding.__new__(BatchEncoding)
    batch.data, batch._encodings, batch._n_sequences = columns, encodings, n_sequences  # type: ignore[assignment]
    return batch


def _suits_arrays(tok: tokfw.Tokenizer, items: list[Any], names: list[str], options: dict[str, Any]) -> bool:
    """Whether `encode_arrays` gives all the columns, and encoding the items later gives the same tokens."""
    padding = options["padding"]
    same_lengths = len(items) == 1 or (padding and (padding.length is None or options["truncation"]))
    repeatable = not (tok._pipeline.is_random or options["is_pretokenized"] or list in map(type, items))
    return bool(items and same_lengths and repeatable and _ARRAY_COLUMNS.issuperset(names))


class _LaterBatch:
    """The encodings behind a batch of tensors. Few programs read them, so they are made on first use."""

    def __init__(self, encode: Callable[[], list[tokfw.Encoding]]) -> None:
        self._encode = encode

    @lazy
    def results(self) -> list[tokfw.Encoding]:
        return self._encode()


class _LaterEncoding(Encoding):
    def __init__(self, batch: _LaterBatch, row: int) -> None:
        self._batch, self._row = batch, row

    @lazy
    def _result(self) -> tokfw.Encoding:
        return self._batch.results[self._row]
