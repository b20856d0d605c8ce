"""tokenizers' `Tokenizer`: a shell that can be changed, around a tokfw tokenizer that cannot.

Each change puts a new tokfw tokenizer inside the shell. Programs also change components in place, as in
`tokenizer.pre_tokenizer.add_prefix_space = True`, and nothing tells the shell of that. So it keeps a link
to each component that a program has assigned or read, and looks at those before it encodes or decodes.
"""

import asyncio
import copy
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs

import tokfw
from tokfw._inputs import as_list
from tokfw._storage.saving import write_whole
from tokfw.integrations.tokenizers import _errors, _options
from tokfw.integrations.tokenizers._added import AddedToken, as_added_token, fields_of
from tokfw.integrations.tokenizers._components import as_component, snapshot
from tokfw.integrations.tokenizers._encoding import Encoding
from tokfw.integrations.tokenizers._post_processing import post_processed
from tokfw.integrations.tokenizers._views import template_size, view_of


class _Link(NamedTuple):
    """A component that a program may hold, and its snapshot from when the shell last read it."""

    component: Any
    snapshot: object


def _slot(name: str) -> Any:
    return property(
        lambda self: self._component(name),
        lambda self, value: self._assign(name, value),
        doc=f"The {name.replace('_', '-')}. Assign a component of tokfw or of tokenizers to replace it.",
    )


class Tokenizer:
    """Has the calls of `tokenizers.Tokenizer`.

    `model` is a model of tokfw or of tokenizers, or a whole `tokfw.Tokenizer`, which stays as it is.
    """

    def __init__(self, model: Any) -> None:
        is_whole = isinstance(model, tokfw.Tokenizer)
        self._tok: tokfw.Tokenizer = model if is_whole else tokfw.Tokenizer(as_component(model, "model"))
        self._truncation, self._padding = self._tok.truncation, self._tok.padding
        self._split_special = self._tok.split_special_tokens
        # tokenizers goes on skipping a special token after it has been added again as an ordinary one.
        self._once_special: frozenset[int] = frozenset()
        self._links: dict[str, _Link] = {}
        self._link("model", None if is_whole else model)

    # Components

    normalizer = _slot("normalizer")
    pre_tokenizer = _slot("pre_tokenizer")
    model = _slot("model")
    post_processor = _slot("post_processor")
    decoder = _slot("decoder")

    def _component(self, slot: str) -> Any:
        if slot not in self._links:
            if (component := getattr(self._tok, slot)) is None:
                return None
            self._link(slot, view_of(component))
        return self._links[slot].component

    def _assign(self, slot: str, value: Any) -> None:
        component = as_component(value, slot)
        if component != getattr(self._tok, slot):  # some classes of transformers assign for each call
            self._tok = self._tok.replace(**{slot: component})
        self._link(slot, value)

    def _link(self, slot: str, value: Any) -> None:
        # The dict is replaced and never changed, since another thread may be reading it.
        links = {name: link for name, link in self._links.items() if name != slot}
        if not isinstance(value, tokfw.Component | list | tuple | None):
            links[slot] = _Link(value, snapshot(value, slot))
        self._links = links

    def _current(self) -> tokfw.Tokenizer:
        """The tokfw tokenizer, after any changes that were made to components in place."""
        for slot, link in self._links.items():
            if snapshot(link.component, slot) != link.snapshot:
                Tokenizer._assign(self, slot, link.component)
        return self._tok

    def _running(self) -> tokfw.Tokenizer | None:
        """As `_current`. A subclass gives None if it has handed its work to another library."""
        return self._current()

    # Loading and saving

    @staticmethod
    def from_str(json: str) -> "Tokenizer":
        """The tokenizer in the text of a tokenizer.json."""
        return _shell_of(tokfw.Tokenizer.from_str(json))

    @staticmethod
    def from_buffer(buffer: bytes) -> "Tokenizer":
        """The tokenizer in the bytes of a tokenizer.json."""
        return Tokenizer.from_str(str(buffer, "utf-8"))

    @staticmethod
    def from_file(path: str | os.PathLike[str]) -> "Tokenizer":
        """The tokenizer in a file of any format that tokfw reads."""
        return _shell_of(tokfw.Tokenizer.from_file(path))

    @staticmethod
    def from_pretrained(identifier: str, revision: str = "main", token: str | None = None) -> "Tokenizer":
        """The tokenizer.json of a model on the Hugging Face hub. As in tokenizers, no config is read."""
        from huggingface_hub import hf_hub_download

        path = hf_hub_download(identifier, "tokenizer.json", revision=revision, token=token)
        return Tokenizer.from_file(path)

    def to_str(self, pretty: bool = False) -> str:
        """The text of its tokenizer.json: indented, or on one line."""
        settings = {"truncation": self._truncation, "padding": self._padding}
        text = (
            self._current()
            .replace(strip_segment_space=False, split_special_tokens=False, **settings)
            .to_str()
        )
        return text if pretty else "".join(line.lstrip(" ") for line in text.split("\n"))

    def save(self, path: str | os.PathLike[str], pretty: bool = True) -> None:
        """Writes its tokenizer.json, whole or not at all."""
        write_whole(Path(path), self.to_str(pretty).encode())

    # The vocabulary

    def token_to_id(self, token: str) -> int | None:
        """A token's id, or None if the vocabulary lacks it."""
        try:
            return self._tok.token_to_id(token)
        except tokfw.InputError as error:
            raise _errors.WrongType(str(error)) from None

    def id_to_token(self, id: int) -> str | None:
        """An id's token, or None if the vocabulary lacks it."""
        return self._tok.id_to_token(id if type(id) is int and id >= 0 else _errors.checked_ids([id])[0])

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        """Each token's id."""
        return self._tok.get_vocab() if with_added_tokens else dict(self._tok.model.get_vocab())

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        """The number of tokens."""
        return self._tok.vocab_size if with_added_tokens else len(self._tok._vocabulary.model_tokens)

    def get_added_tokens_decoder(self) -> dict[int, AddedToken]:
        """The added tokens, by id."""
        return {id_: AddedToken(**fields_of(token)) for id_, token in self._tok._vocabulary.added.items()}

    def add_tokens(self, tokens: Sequence[Any]) -> int:
        """Adds strings or `AddedToken`s, and returns how many were new or had other flags."""
        return self._add(tokens, special=False)

    def add_special_tokens(self, tokens: Sequence[Any]) -> int:
        """As `add_tokens`, for tokens that decoding can skip."""
        return self._add(tokens, special=True)

    def _add(self, tokens: Sequence[Any], special: bool) -> int:
        present = {token.content: attrs.evolve(token, id=None) for token in self._tok.added_tokens}
        new, demoted = [], []
        for given in as_list(tokens, "the tokens to add"):
            token = as_added_token(given, special)
            if token.content and present.get(token.content) != token:
                if token.content in present and present[token.content].special and not token.special:
                    demoted.append(token.content)
                present[token.content] = token
                new.append(token)
        if new:
            tok = self._tok = self._current().with_added_tokens(new)
            ids = tok._vocabulary.added_ids
            self._once_special |= {ids[name] for name in demoted if tok.id_to_token(ids[name]) == name}
        return len(new)

    # Settings

    @property
    def encode_special_tokens(self) -> bool:
        """Whether special tokens typed in a text are read as plain text."""
        return self._split_special

    @encode_special_tokens.setter
    def encode_special_tokens(self, value: bool) -> None:
        self._split_special = value

    @property
    def truncation(self) -> dict[str, Any] | None:
        """The keywords of `enable_truncation` that are in force, or None."""
        return _options.truncation_settings(self._truncation)

    def enable_truncation(
        self, max_length: int, *, stride: int = 0, strategy: str = "longest_first", direction: str = "right"
    ) -> None:
        """Truncates from now on. The arguments are those of `tokfw.Truncation`."""
        self._truncation = _options.truncation_from(max_length, stride, strategy, direction)

    def no_truncation(self) -> None:
        """Stops truncating."""
        self._truncation = None

    @property
    def padding(self) -> dict[str, Any] | None:
        """The keywords of `enable_padding` that are in force, or None."""
        return _options.padding_settings(self._padding, self._tok)

    def enable_padding(
        self,
        *,
        direction: str = "right",
        pad_id: int = 0,
        pad_type_id: int = 0,
        pad_token: str = "[PAD]",
        length: int | None = None,
        pad_to_multiple_of: int | None = None,
    ) -> None:
        """Pads from now on. The arguments are those of `tokfw.Padding`."""
        self._padding = _options.padding_from(
            length, pad_to_multiple_of, direction, pad_id, pad_token, pad_type_id
        )

    def no_padding(self) -> None:
        """Stops padding."""
        self._padding = None

    def _call_options(self, add_special_tokens: bool) -> dict[str, Any]:
        """The settings as options of a call, which is where tokfw takes them."""
        return {
            "add_special_tokens": add_special_tokens,
            "split_special_tokens": self._split_special,
            "truncation": self._truncation,
            "padding": self._padding,
        }

    # Encoding

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        """How many tokens the post-processor adds to a text or to a pair."""
        return template_size(self._current().post_processor, is_pair)

    def encode(
        self, sequence: Any, pair: Any = None, is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> Encoding:
        """The tokens of a text or a pair. With `is_pretokenized`, each is a list of words."""
        encode, options = self._current().encode, self._call_options(add_special_tokens)
        try:
            return Encoding(encode(sequence, pair, is_pretokenized=is_pretokenized, **options))
        except tokfw.InputError as error:
            for given in [sequence] if pair is None else [sequence, pair]:
                _errors.check_sequence(given, is_pretokenized, error)
            if not (add_special_tokens and self._template_exceeds_limit(pair is not None)):
                raise
        options["truncation"] = None
        return Encoding(encode(sequence, pair, is_pretokenized=is_pretokenized, **options))

    def encode_batch(
        self, input: Sequence[Any], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Encoding]:
        """An encoding for each text or pair."""
        return self._batch(self._current().encode_batch, input, is_pretokenized, add_special_tokens)

    def encode_batch_fast(
        self, input: Sequence[Any], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Encoding]:
        """As `encode_batch`, with all offsets (0, 0)."""
        return self._batch(self._current().encode_batch_fast, input, is_pretokenized, add_special_tokens)

    def _batch(self, encode: Any, items: Any, is_pretokenized: bool, add_special: bool) -> list[Encoding]:
        options = self._call_options(add_special)
        try:
            return list(map(Encoding, encode(items, is_pretokenized=is_pretokenized, **options)))
        except tokfw.InputError as error:
            _errors.check_batch(items, is_pretokenized, error)
            only_pairs = all(_errors.is_pair(item, is_pretokenized) for item in items)
            if not (add_special and self._template_exceeds_limit(only_pairs)):
                raise
        options["truncation"] = None
        return list(map(Encoding, encode(items, is_pretokenized=is_pretokenized, **options)))

    def _template_exceeds_limit(self, is_pair: bool) -> bool:
        """Whether the template alone is longer than `max_length`. tokenizers then truncates nothing."""
        size = template_size(self._tok.post_processor, is_pair)
        return self._truncation is not None and self._truncation.max_length < size

    def post_process(
        self, encoding: Encoding, pair: Encoding | None = None, add_special_tokens: bool = True
    ) -> Encoding:
        """Truncates, frames and pads one or two encodings that were made earlier."""
        sequences = [encoding] if pair is None else [encoding, pair]
        if not all(isinstance(sequence, Encoding) for sequence in sequences):
            raise _errors.WrongType("post_process takes the encodings that a Tokenizer of this module made")
        results, options = [s._result for s in sequences], self._call_options(add_special_tokens)
        return Encoding(post_processed(results, self._current().post_processor, **options))

    # Decoding

    def decode(self, ids: Sequence[int], skip_special_tokens: bool = True) -> str:
        """The text of these ids. An id beyond the vocabulary is skipped."""
        tok = self._current() if self._links else self._tok
        if skip_special_tokens and self._once_special:
            ids = [id_ for id_ in _errors.checked_ids(ids) if id_ not in self._once_special]
        try:
            return tok.decode(ids, skip_special_tokens)
        except tokfw.InputError:
            return tok.decode(_errors.checked_ids(ids), skip_special_tokens, skip_unknown_ids=True)

    def decode_batch(self, sequences: Iterable[Sequence[int]], skip_special_tokens: bool = True) -> list[str]:
        """The text of each list of ids."""
        return [Tokenizer.decode(self, ids, skip_special_tokens) for ids in sequences]

    # The same calls for asyncio, each on a thread

    async def async_encode(
        self, sequence: Any, pair: Any = None, is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> Encoding:
        """As `encode`."""
        return await asyncio.to_thread(self.encode, sequence, pair, is_pretokenized, add_special_tokens)

    async def async_encode_batch(
        self, input: Sequence[Any], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Encoding]:
        """As `encode_batch`."""
        return await asyncio.to_thread(self.encode_batch, input, is_pretokenized, add_special_tokens)

    async def async_encode_batch_fast(
        self, input: Sequence[Any], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Encoding]:
        """As `encode_batch_fast`."""
        return await asyncio.to_thread(self.encode_batch_fast, input, is_pretokenized, add_special_tokens)

    async def async_decode_batch(
        self, sequences: Iterable[Sequence[int]], skip_special_tokens: bool = True
    ) -> list[str]:
        """As `decode_batch`."""
        return await asyncio.to_thread(self.decode_batch, sequences, skip_special_tokens)

    # Training

    def train(self, files: Sequence[str], trainer: Any = None) -> None:
        """As `train_from_iterator`, on the lines of text files."""
        from tokfw.integrations.tokenizers._training import lines_of

        self.train_from_iterator(lines_of(files), trainer)

    def train_from_iterator(self, iterator: Any, trainer: Any = None, length: int | None = None) -> None:
        """Learns a new vocabulary from texts, or from lists of texts, with `tokfw.training.train`.

        `trainer` is one of tokenizers, and only gives the options. `length` is for a progress bar, of which
        there is none.
        """
        from tokfw.integrations.tokenizers._training import trained

        self._tok = trained(self._current().replace(padding=self._padding), iterator, trainer)
        self._padding, self._once_special = self._tok.padding, frozenset()
        self._link("model", None)
        self._link("post_processor", None)

    # Copying. A copy shares the tokfw tokenizer, which never changes, and so its caches too.

    def __getstate__(self) -> dict[str, Any]:
        settings = ("_truncation", "_padding", "_split_special", "_once_special")
        return {name: vars(self)[name] for name in settings} | {"_tok": self._current(), "_links": {}}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Tokenizer":
        return copy.copy(self)

    def __repr__(self) -> str:
        return f"Tokenizer({self._tok!r})"


def _shell_of(tok: tokfw.Tokenizer) -> Tokenizer:
    """Drops what tokfw infers from a tokenizer.json and tokenizers does not."""
    return Tokenizer(tok.replace(unk_token=None, strip_segment_space=False))
