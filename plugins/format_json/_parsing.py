"""Parses the text of a tokenizer.json."""

import contextlib
import os
import re
from typing import Any

import tokfw
from tokfw import LoadError, files
from tokfw_plugins.format_json._scores import decimal_reader

# BPE's merges and Unigram's vocabulary are long lists of pairs.
_BEFORE_PAIRS = r'"(merges|vocab)"\s*:\s*(?=\[\s*\[)'
_MAX_PAIRS = 1 << 22


def parse(text: str, name: str) -> Any:
    """The value in the text. Errors call the text `name`."""
    if tokfw.accelerated() and (found := re.search(_BEFORE_PAIRS, text)):
        # The plain parser reports any fault, as only it knows the positions in the whole text.
        with contextlib.suppress(ImportError, LoadError):
            if document := _parse_around_pairs(text, found[1], found.end()):
                return document
    return files.parse_json(text, name, decimal_reader())


def _parse_around_pairs(text: str, key: str, start: int) -> Any:
    """The document, if the list of pairs that begins at `start` is its model's value for `key`. Else None."""
    from tokfw_plugins.format_json._pairs_kernel import read_pairs

    if (parsed := read_pairs(text, start, _MAX_PAIRS, decimal_reader())) is None:
        return None
    pairs, end = parsed
    # A string that no file has takes their place, and shows where in the document they belong.
    stand_in = os.urandom(16).hex()
    document = files.parse_json(f'{text[:start]}"{stand_in}"{text[end:]}', "the rest", decimal_reader())
    match document:
        case {"model": dict(model)} if model.get(key) == stand_in:
            model[key] = pairs
            return document
    return None
