"""Trains with tokfw, by the options that a trainer of tokenizers holds."""

import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import attrs

import tokfw
from tokfw._storage.spec import read_component, write
from tokfw.files import codec_of
from tokfw.sequences import members
from tokfw.training import train

_AFFIXES = ("continuing_subword_prefix", "end_of_word_suffix")
_DEFAULT_SIZES = {"Unigram": 8000}
_USUAL_DEFAULT_SIZE = 30000


def lines_of(paths: Iterable[str]) -> Iterator[str]:
    """The lines of text files, each with its line break."""
    for path in paths:
        with open(path, "rb") as file:
            yield from io.TextIOWrapper(file, codec_of(file.peek()), newline="\n")


def texts_of(texts_or_batches: Iterable[Any]) -> Iterator[str]:
    """The texts of an iterator that yields texts, or lists of texts."""
    for item in texts_or_batches:
        yield from [item] if isinstance(item, str) else item


def trained(tok: tokfw.Tokenizer, texts_or_batches: Iterable[Any], trainer: Any) -> tokfw.Tokenizer:
    """A tokenizer with a new vocabulary. An option that tokfw cannot honour is an error."""
    kind, texts = tok.model.type_name, texts_of(texts_or_batches)
    if trainer is None:
        return train(tok, texts, _DEFAULT_SIZES.get(kind, _USUAL_DEFAULT_SIZE))
    # Its JSON is the only place that has all the options. That of WordPiece wraps that of BPE.
    ((name, options),) = json.loads(trainer.__getstate__()).items()
    options = options.get("bpe_trainer", options)
    if (wanted := name.removesuffix("Trainer")).lower() != kind.lower():
        raise tokfw.InputError(f"{name} can only train a {wanted}, and the model is a {kind}")

    # A byte-level pipeline gets its whole alphabet anyway. In any other, a text brings each character in.
    is_byte_level = any(stage.byte_level for stage in members(tok.pre_tokenizer))
    alphabet = [] if is_byte_level else options.get("initial_alphabet", [])
    new = train(
        tok.replace(model=_model_for(tok.model, options), added_tokens=_without_ids(tok.added_tokens)),
        chain(texts, alphabet),
        options["vocab_size"],
        [tokfw.AddedToken(**fields) for fields in options["special_tokens"]],
        whole_words=True,  # tokenizers does not cut at spaces what the pre-tokenizer leaves whole
        min_frequency=options.get("min_frequency") or 1,
        max_token_length=options.get("max_token_length") or options.get("max_piece_length"),
    )
    size = sum(len(token) == 1 for token in new.model.get_vocab())
    if size > (options.get("limit_alphabet") or size):
        raise tokfw.InputError(
            f"the texts have {size} characters, and tokfw does not cut them to limit_alphabet. "
            "Raise that limit, or call tokfw.training.train with character_coverage."
        )
    return new


def _model_for(model: tokfw.Model, options: dict[str, Any]) -> tokfw.Model:
    """The model with those of its options that tokenizers keeps in the trainer."""
    fields = write(model, "model")
    changes = {name: options[name] for name in _AFFIXES if name in fields and options.get(name)}
    if changes:  # the old tokens are spelt with the old affixes
        changes |= {name: type(fields[name])() for name in ("vocab", "merges") if name in fields}
    if options.get("unk_token"):  # Unigram names its unknown token by id
        changes |= {"vocab": [(options["unk_token"], 0.0)], "unk_id": 0}
    return read_component("model", fields | changes, "model") if changes else model


def _without_ids(tokens: Iterable[tokfw.AddedToken]) -> list[tokfw.AddedToken]:
    return [attrs.evolve(token, id=None) for token in tokens]
