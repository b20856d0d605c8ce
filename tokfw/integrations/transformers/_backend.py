"""The backend that `patch()` puts in the place of a `tokenizers.Tokenizer`."""

import copy
import functools
import itertools
import os
from collections.abc import Callable, Sequence
from typing import Any

import tokenizers

import tokfw
from tokfw._errors import warn
from tokfw.integrations.tokenizers import Tokenizer, _options
from tokfw.integrations.tokenizers._added import fields_of
from tokfw.integrations.tokenizers._components import SLOTS, as_component


def warn_of_fallback(reason: tokfw.TokfwError) -> None:
    warn(f"this tokenizer stays on the tokenizers library, since tokfw cannot run it exactly: {reason}")


def _on_tokfw_if_possible(method: Callable[..., Any]) -> Any:
    @functools.wraps(method)
    def call(self: "Backend", *arguments: Any, **keywords: Any) -> Any:
        if self._has_new_tokens:
            self._follow(self._follow_added_tokens)
        if self._on_tokfw:
            try:
                return method(self, *arguments, **keywords)
            except tokfw.LoadError as reason:  # a component was changed in place
                self._fall_back(reason)
        return getattr(self._original, method.__name__)(*arguments, **keywords)

    return call


class Backend(Tokenizer):
    """Encodes and decodes with tokfw, and keeps the original tokenizer as the record of its pipeline.

    Each change goes to the original first, and tokfw then follows it. So a program gets the components,
    files and errors that it knows. If it makes a change that tokfw cannot follow, such as setting a
    pre-tokenizer written in Python, the original takes over for good.

    Making one raises `LoadError` if tokfw cannot run the pipeline. `model` saves converting that again.
    """

    def __init__(self, original: Any, model: tokfw.Model | None = None) -> None:
        super().__init__(_converted(original, model))
        vars(self).update(vars(original))  # programs keep attributes of their own there
        self._original, self._on_tokfw, self._has_new_tokens = original, True, False
        self._split_special, self._once_special = original.encode_special_tokens, _once_special(original)
        self._follow_settings()

    encode = _on_tokfw_if_possible(Tokenizer.encode)
    encode_batch = _on_tokfw_if_possible(Tokenizer.encode_batch)
    encode_batch_fast = _on_tokfw_if_possible(Tokenizer.encode_batch_fast)
    post_process = _on_tokfw_if_possible(Tokenizer.post_process)
    num_special_tokens_to_add = _on_tokfw_if_possible(Tokenizer.num_special_tokens_to_add)
    decode = _on_tokfw_if_possible(Tokenizer.decode)
    decode_batch = _on_tokfw_if_possible(Tokenizer.decode_batch)
    token_to_id = _on_tokfw_if_possible(Tokenizer.token_to_id)
    id_to_token = _on_tokfw_if_possible(Tokenizer.id_to_token)
    get_vocab = _on_tokfw_if_possible(Tokenizer.get_vocab)
    get_vocab_size = _on_tokfw_if_possible(Tokenizer.get_vocab_size)

    def _running(self) -> tokfw.Tokenizer | None:
        """The tokfw tokenizer, or None if the original has taken over."""
        if self._has_new_tokens:
            self._follow(self._follow_added_tokens)
        if self._links:
            self._follow(self._current)
        return self._tok if self._on_tokfw else None

    def _follow(self, change: Callable[[], object]) -> None:
        """Makes a change on the side of tokfw, after the original has taken it."""
        try:
            if self._on_tokfw:
                change()
        except tokfw.LoadError as reason:
            self._fall_back(reason)

    def _fall_back(self, reason: tokfw.LoadError) -> None:
        self._on_tokfw = False
        warn_of_fallback(reason)

    # Components. The objects that the original gives out share their state with it.

    def _component(self, slot: str) -> Any:
        component = getattr(self._original, slot)
        if slot not in self._links:
            self._follow(lambda: self._link(slot, component))
        return component

    def _assign(self, slot: str, value: Any) -> None:
        setattr(self._original, slot, value)
        if slot == "model":
            self._follow(self._convert_again)
        else:
            self._follow(lambda: Tokenizer._assign(self, slot, value))

    def _convert_again(self, model: tokfw.Model | None = None) -> None:
        self._tok, self._once_special = _converted(self._original, model), _once_special(self._original)
        self._link("model", self._original.model)

    # Added tokens and training

    def get_added_tokens_decoder(self) -> dict[int, Any]:
        return self._original.get_added_tokens_decoder()  # type: ignore[no-any-return]

    def _add(self, tokens: Sequence[Any], special: bool) -> int:
        count: int = (self._original.add_special_tokens if special else self._original.add_tokens)(tokens)
        # tokfw follows at the next use, since programs add thousands of tokens one at a time.
        self._has_new_tokens |= count > 0
        return count

    def _follow_added_tokens(self) -> None:
        self._tok = self._tok.replace(added_tokens=_added_tokens(self._original))
        self._once_special, self._has_new_tokens = _once_special(self._original), False

    def train(self, *arguments: Any, **keywords: Any) -> None:
        self._original.train(*arguments, **keywords)
        self._follow(self._convert_again)

    def train_from_iterator(self, *arguments: Any, **keywords: Any) -> None:
        self._original.train_from_iterator(*arguments, **keywords)
        self._follow(self._convert_again)

    # Settings

    @property
    def encode_special_tokens(self) -> bool:
        return self._split_special

    @encode_special_tokens.setter
    def encode_special_tokens(self, value: bool) -> None:
        self._original.encode_special_tokens = self._split_special = value

    def enable_truncation(self, *arguments: Any, **keywords: Any) -> None:
        self._original.enable_truncation(*arguments, **keywords)
        self._follow_settings()

    def no_truncation(self) -> None:
        self._original.no_truncation()
        self._truncation = None

    def enable_padding(self, **keywords: Any) -> None:
        self._original.enable_padding(**keywords)
        self._follow_settings()

    def no_padding(self) -> None:
        self._original.no_padding()
        self._padding = None

    def _follow_settings(self) -> None:
        truncation, padding = self._original.truncation, self._original.padding
        self._truncation = truncation and _options.truncation_from(**truncation)
        self._padding = padding and _options.padding_from(**padding)

    def _keep_options(self, options: dict[str, Any]) -> None:
        """Keeps a call's options as its settings, as transformers does. They go into a saved file too."""
        truncation, padding = options["truncation"], options["padding"]
        if truncation is not self._truncation:
            settings = _options.truncation_settings(truncation)
            self._original.enable_truncation(**settings) if settings else self._original.no_truncation()
            self._truncation = truncation
        if padding is not self._padding:
            settings = _options.padding_settings(padding, self._tok)
            self._original.enable_padding(**settings) if settings else self._original.no_padding()
            self._padding = padding
        if options["split_special_tokens"] != self._split_special:
            self.encode_special_tokens = options["split_special_tokens"]

    # Saving and copying

    def to_str(self, pretty: bool = False) -> str:
        return self._original.to_str(pretty)  # type: ignore[no-any-return]

    def save(self, path: str | os.PathLike[str], pretty: bool = True) -> None:
        self._original.save(os.fspath(path), pretty)

    def __getstate__(self) -> Any:
        return self._original.__getstate__()

    def __reduce__(self) -> tuple[Any, ...]:
        if self._running() is None:
            return copy.copy, (self._original,)
        return adopted, (self._original,)

    def __copy__(self) -> Any:
        original, tok = copy.copy(self._original), self._running()
        if tok is None:
            return original
        # tokenizers copies through JSON, which can change the last bit of a Unigram's scores.
        return adopted(original, None if tok.model.type_name == "Unigram" else tok.model)

    def __repr__(self) -> str:
        return repr(self._original)

    def __str__(self) -> str:
        return str(self._original)


def adopted(original: Any, model: tokfw.Model | None = None) -> Any:
    """A `Backend` for a `tokenizers.Tokenizer`. One that tokfw cannot run comes back, with a warning."""
    if not isinstance(original, tokenizers.Tokenizer):
        return original
    try:
        return Backend(original, model)
    except (tokfw.LoadError, tokfw.InputError) as reason:
        warn_of_fallback(reason)
        return original


def _converted(original: Any, model: tokfw.Model | None) -> tokfw.Tokenizer:
    # The small components come first, so that a pipeline which tokfw refuses is refused quickly.
    stages = {slot: as_component(getattr(original, slot), slot) for slot in SLOTS if slot != "model"}
    model = model or as_component(original.model, "model")
    tok = tokfw.Tokenizer(model, added_tokens=_added_tokens(original), **stages)
    if tok.vocab_size != original.get_vocab_size():  # a model's JSON holds one token for each id
        raise tokfw.LoadError("two tokens of its model have the same id")
    return tok


def _added_tokens(original: Any) -> list[tokfw.AddedToken]:
    """tokfw numbers added tokens itself, so each must have its id in the model, or else the next free id."""
    model, free_ids = original.model, itertools.count(original.get_vocab_size(with_added_tokens=False))
    tokens = []
    for id_, token in sorted(original.get_added_tokens_decoder().items()):
        in_model = model.token_to_id(token.content)
        if id_ != in_model and (in_model is not None or id_ != next(free_ids) or model.id_to_token(id_)):
            raise tokfw.LoadError(
                f"the id {id_} of the added token {token.content!r:.60} is not the next free one"
            )
        tokens.append(tokfw.AddedToken(**fields_of(token), id=id_))
    return tokens


def _once_special(original: Any) -> frozenset[int]:
    """The added tokens that are not special now, but that decoding skips since they once were."""
    ordinary = (id_ for id_, token in original.get_added_tokens_decoder().items() if not token.special)
    return frozenset(id_ for id_ in ordinary if original.decode([id_], True) != original.decode([id_], False))
