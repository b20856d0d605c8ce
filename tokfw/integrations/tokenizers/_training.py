"""Trains with tokfw, by the options that a trainer of tokenizers holds."""

from collections.abc import Iterable, Iterator
from typing import Any

import attrs

import tokfw
from tokfw.integrations.tokenizers._added import as_added_token
from tokfw.training import train

_DEFAULT_SIZES = {"Unigram": 8000}
_USUAL_DEFAULT_SIZE = 30000


def lines_of(paths: Iterable[str]) -> Iterator[str]:
    """The lines of text files, each with its line break."""
    for path in paths:
        with open(path, encoding="utf-8-sig", newline="\n") as file:
            yield from file


def texts_of(texts_or_batches: Iterable[Any]) -> Iterator[str]:
    """The texts of an iterator that yields texts, or lists of texts."""
    for item in texts_or_batches:
        yield from [item] if isinstance(item, str) else item


def trained(tok: tokfw.Tokenizer, texts_or_batches: Iterable[Any], trainer: Any) -> tokfw.Tokenizer:
    """A tokenizer with a new vocabulary. An option that tokfw cannot honour is refused."""
    model, texts = tok.model, texts_of(texts_or_batches)
    if trainer is None:
        return train(tok, texts, _DEFAULT_SIZES.get(model.type_name, _USUAL_DEFAULT_SIZE))
    if type(trainer).__name__.lower() != f"{model.type_name}Trainer".lower():
        raise tokfw.InputError(f"a {type(trainer).__name__} cannot train the model {model.type_name}")
    if getattr(trainer, "limit_alphabet", None) is not None:
        raise tokfw.InputError(
            "tokfw has no limit_alphabet. Use tokfw.training.train with character_coverage."
        )
    affixes = ("continuing_subword_prefix", "end_of_word_suffix")
    if changes := {name: value for name in affixes if (value := getattr(trainer, name, None))}:
        if unknown := changes.keys() - attrs.fields_dict(type(model)).keys():
            raise tokfw.InputError(f"the model {model.type_name} has no {min(unknown)}")
        emptied = {name: type(value)() for name in ("vocab",) if (value := getattr(model, name))}
        tok = tok.replace(model=attrs.evolve(model, **changes, **emptied))  # type: ignore[misc]
    limits = ("min_frequency", "max_token_length")
    options = {name: value for name in limits if (value := getattr(trainer, name, None))}
    special_tokens = [as_added_token(token, special=True) for token in trainer.special_tokens]
    return train(tok, texts, trainer.vocab_size, special_tokens, **options)
