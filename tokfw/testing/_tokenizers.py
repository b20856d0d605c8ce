"""The laws of a whole tokenizer. A component meets them too, inside its host."""

import json
import pickle
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, cast

from tokfw._components import Place
from tokfw._decoding.detokenizer import Detokenizer
from tokfw._errors import InputError
from tokfw._pipeline.pipeline import Pipeline
from tokfw._pipeline.steps import steps_of
from tokfw._sampling import takes_random_numbers
from tokfw._tokenizer import Tokenizer
from tokfw.testing import _samples
from tokfw.testing._trial import Laws, Refused, Trial, require, same

if TYPE_CHECKING:
    from tokfw._engine.pipeline import CompiledPipeline

NO_EXCEPTION = "no input raises an exception"
SPANS = "spans are in order and in bounds"
IDS = "ids are in the vocabulary"
TWICE = "the same input gets the same answer twice"
SPEC = "a copy made from the spec is equal"
PICKLE = "a pickled copy is equal"
KERNEL = "a kernel equals its Python twin"
SEED = "a seed repeats a sample"
STREAM = "a stream equals decode"

_SEEDS = 3


def through_json(spec: object) -> Any:
    return json.loads(json.dumps(spec, allow_nan=False))


def check(tokenizer: Tokenizer, trial: Trial, copies: Mapping[str, Tokenizer] | None = None) -> None:
    """`copies` are more tokenizers that must encode alike, each under the words of its law."""
    __tracebackhide__ = True
    with trial.law(SPEC):
        read = Tokenizer.from_spec(through_json(tokenizer.to_spec()))
        same("the copy's spec", read.to_spec(), "the original's", tokenizer.to_spec())
    with trial.law(PICKLE):
        unpickled = pickle.loads(pickle.dumps(tokenizer))
        same("the copy", unpickled, "the original", tokenizer)
    tokens = _samples.spread(sorted(_samples.vocab_of(tokenizer.model)))
    tokens += _samples.spread([token.content for token in tokenizer.added_tokens])
    if tokens:
        laws = {NO_EXCEPTION: lambda some: tokenizer.decode(_ids_of(tokenizer, some))}
        trial.enforce({**laws, **decoding_laws(tokenizer)}, _samples.token_lists(tokens))
    own = [tokenizer.decode(_ids_of(tokenizer, [token]), skip_special_tokens=False) for token in tokens]
    alike = {SPEC: read, PICKLE: unpickled, **(copies or {})}
    trial.enforce(_encoding_laws(tokenizer, alike), _samples.texts(trial.texts, own))


def _encoding_laws(tokenizer: Tokenizer, copies: Mapping[str, Tokenizer]) -> Laws:
    def encoded(text: str, by: Tokenizer = tokenizer) -> tuple[list[int], list[tuple[int, int]]]:
        try:
            encoding = by.encode(text, truncation=None, padding=None)
        except InputError:
            if by is tokenizer:
                raise Refused from None
            raise
        return encoding.ids, encoding.offsets

    def known_ids(text: str) -> None:
        for id_ in [*encoded(text)[0], *tokenizer.encode("", "", truncation=None, padding=None).ids]:
            require(tokenizer.id_to_token(id_) is not None, f"the id {id_} has no token")

    def alike(copy: Tokenizer) -> Any:
        return lambda text: same("the copy", encoded(text, copy), "the original", encoded(text))

    laws: Laws = {
        NO_EXCEPTION: encoded,
        IDS: known_ids,
        STREAM: lambda text: _compare_stream(tokenizer, encoded(text)[0]),
    }
    if tokenizer._pipeline.is_random:
        return {**laws, **sampling_laws(tokenizer)}
    twice = {TWICE: lambda text: same("first", encoded(text), "then", encoded(text))}
    return {**laws, **twice, **{law: alike(copy) for law, copy in copies.items()}, **kernel_laws(tokenizer)}


def kernel_laws(tokenizer: Tokenizer) -> Laws:
    """Compares the pipeline in use with the one that is all Python, if they are two."""
    pipeline = tokenizer._pipeline
    if type(pipeline) is Pipeline:
        return {}
    runner = cast("CompiledPipeline", pipeline).runner
    steps = steps_of(tokenizer.normalizer), steps_of(tokenizer.pre_tokenizer)
    twin = Pipeline(tokenizer._vocabulary, *steps, tokenizer.model)

    def compare(text: str) -> None:
        for place in Place:
            try:
                expected = twin.trace(text, False, place)
            except InputError:  # without its mark in front, a word may be one that the model lacks
                continue
            same("compiled ids", list(pipeline.ids(text, False, place)), "in Python", list(expected.ids))
            same("compiled", pipeline.trace(text, False, place), "in Python", expected)
            # Truncation reads only the start of a text, so a kernel must not guess how that goes on.
            for end in (len(text) // 2, len(text) - 1):
                start = runner.trace_start(text[:end], False, place)
                same(f"the start {text[:end]!r}", start, "the whole", expected.part(range(len(start.ids))))

    return {KERNEL: compare}


def sampling_laws(tokenizer: Tokenizer) -> Laws:
    """For a tokenizer whose only random part is a model that takes its numbers from a seed."""
    pipeline = tokenizer._pipeline
    if not (takes_random_numbers(tokenizer.model) and all(stage.cacheable for stage in pipeline.components)):
        return {}
    twin = Pipeline(tokenizer._vocabulary, pipeline.normalizers, pipeline.pre_tokenizers, tokenizer.model)

    def alike(other: Pipeline, first_name: str, second_name: str) -> Callable[[str], None]:
        def compare(text: str) -> None:
            for seed in range(_SEEDS):
                same(
                    first_name,
                    other.trace(text, False, seed=seed),
                    second_name,
                    twin.trace(text, False, seed=seed),
                )

        return compare

    return {SEED: alike(twin, "first", "then"), KERNEL: alike(pipeline, "compiled", "in Python")}


def decoding_laws(tokenizer: Tokenizer) -> Laws:
    """Their input is a list of tokens."""
    twin = Detokenizer(tokenizer._vocabulary, tokenizer.decoder)

    def compare(tokens: list[str]) -> None:
        ids = _ids_of(tokenizer, tokens)
        expected = twin.decode(ids, False, False, tokenizer.strip_segment_space)
        same("compiled", tokenizer.decode(ids, skip_special_tokens=False), "in Python", expected)

    return {KERNEL: compare, STREAM: lambda tokens: _compare_stream(tokenizer, _ids_of(tokenizer, tokens))}


def _ids_of(tokenizer: Tokenizer, tokens: list[str]) -> list[Any]:
    return list(map(tokenizer.token_to_id, tokens))


def _compare_stream(tokenizer: Tokenizer, ids: list[int]) -> None:
    stream = tokenizer.decode_stream(skip_special_tokens=False)
    streamed = "".join(map(stream.step, ids)) + stream.flush()
    same("the stream", streamed, "decode", tokenizer.decode(ids, skip_special_tokens=False))
