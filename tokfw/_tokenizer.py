"""The class that users hold."""

import enum
import functools
import os
from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypedDict, Unpack

import attrs

from tokfw import _loading, _saving, _tokenizer_spec, sequences
from tokfw._added import AddedToken
from tokfw._components import Decoder, Model, Normalizer, PostProcessor, PreTokenizer, Special
from tokfw._contract import is_text
from tokfw._decoding import Decoding
from tokfw._encoder import Encoder
from tokfw._encoding import Encoding
from tokfw._errors import InputError, LoadError, missing_extra
from tokfw._fields import fit
from tokfw._frames import Unit
from tokfw._inputs import as_id, as_list, as_text, batch_item
from tokfw._options import Padding, Truncation
from tokfw._pipeline import Pipeline
from tokfw._registry import registry
from tokfw._sources import Form
from tokfw._steps import normalize, steps_of
from tokfw._vocabulary import Vocabulary

if TYPE_CHECKING:
    from tokfw._stream import DecodeStream

Input = str | Sequence[str]
Ids = Iterable[SupportsIndex]
Path = str | os.PathLike[str]


class Stored(enum.IntEnum):
    """The default of an option: what the tokenizer holds."""

    STORED = -1

    def __repr__(self) -> str:
        return "..."


_STORED = Stored.STORED


class Options(TypedDict, total=False):
    """The keyword options of `Tokenizer.encode`."""

    is_pretokenized: bool
    add_special_tokens: bool
    split_special_tokens: bool
    truncation: Truncation | None
    padding: Padding | None


def _one(value: Any, sequence: Any) -> Any:
    """What is in a slot. A list becomes a sequence."""
    value = sequence(value) if isinstance(value, list | tuple) else value
    if (value is not None and getattr(value, "kind", None) != sequence.kind) or isinstance(value, type):
        raise InputError(f"{sequence.kind} must be a {sequence.kind} or a list of them, not {value!r:.60}")
    return value


def _added(tokens: object) -> tuple[AddedToken, ...]:
    return tuple(
        token if isinstance(token, AddedToken) else AddedToken(as_text(token, f"added token {i}"))
        for i, token in enumerate(as_list(tokens, "the added tokens"))
    )


@attrs.frozen(init=False, repr=False, slots=False)
class Tokenizer:
    """Turns text into ids and back. It is immutable, and safe to share between threads.

    A list in a slot is a sequence of components. A role token must be in the vocabulary.
    With `strip_segment_space`, decoding takes the word mark off after each special token that it keeps.
    """

    model: Model
    normalizer: Normalizer | None
    pre_tokenizer: PreTokenizer | None
    post_processor: PostProcessor | None
    decoder: Decoder | None
    added_tokens: tuple[AddedToken, ...]
    truncation: Truncation | None
    padding: Padding | None
    bos_token: str | None
    eos_token: str | None
    pad_token: str | None
    unk_token: str | None
    chat_template: str | Mapping[str, str] | None
    strip_segment_space: bool

    if TYPE_CHECKING:
        _vocabulary: Vocabulary
        _encoders: dict[tuple[object, ...], Encoder]
        _format: str | None

    def __init__(
        self,
        model: Model,
        *,
        normalizer: Normalizer | Sequence[Normalizer] | None = None,
        pre_tokenizer: PreTokenizer | Sequence[PreTokenizer] | None = None,
        post_processor: PostProcessor | Sequence[PostProcessor] | None = None,
        decoder: Decoder | Sequence[Decoder] | None = None,
        added_tokens: Iterable[AddedToken | str] = (),
        truncation: Truncation | None = None,
        padding: Padding | None = None,
        bos_token: str | None = None,
        eos_token: str | None = None,
        pad_token: str | None = None,
        unk_token: str | None = None,
        chat_template: str | Mapping[str, str] | None = None,
        strip_segment_space: bool = False,
    ) -> None:
        if not isinstance(model, Model):
            raise InputError(
                f"model must be a tokfw.Model, not {model!r:.60}. To read a file, use tokfw.load."
            )
        normalizers: Normalizer | None = _one(normalizer, sequences.Normalizers)
        vocabulary = Vocabulary(
            model, _added(added_tokens), functools.partial(normalize, steps_of(normalizers))
        )
        self.__attrs_init__(  # type: ignore[attr-defined]
            model,
            normalizers,
            _one(pre_tokenizer, sequences.PreTokenizers),
            _one(post_processor, sequences.PostProcessors),
            _one(decoder, sequences.Decoders),
            tuple(vocabulary.added.values()),
            _option(truncation, Truncation),
            _option(padding, Padding),
            bos_token,
            eos_token,
            pad_token,
            unk_token,
            chat_template,
            strip_segment_space,
        )
        vars(self).update(_vocabulary=vocabulary, _encoders={}, _format=None)
        self._check()

    def _check(self) -> None:
        for role in _tokenizer_spec.ROLES:
            token = getattr(self, role)
            if token is not None and (not is_text(token) or self._vocabulary.id(token) is None):
                raise InputError(
                    f"{role} {token!r:.60} is not in the vocabulary. with_added_tokens adds a token."
                )
        if not fit([self.chat_template], str | dict[str, str] | None):
            raise InputError(f"chat_template must be a str or a dict of them, not {self.chat_template!r:.60}")
        if not isinstance(self.strip_segment_space, bool):
            raise InputError(
                f"strip_segment_space must be True or False, not {self.strip_segment_space!r:.60}"
            )

    # Loading, saving and changing

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any]) -> "Tokenizer":
        """A tokenizer from plain data, as `to_spec` and format plugins give it."""
        try:
            tokenizer = cls(**_tokenizer_spec.arguments_of(spec))
        except InputError as error:
            raise LoadError(str(error)) from error
        vars(tokenizer)["_format"] = spec.get("format")
        return tokenizer

    @classmethod
    def from_file(cls, path: Path, **options: Any) -> "Tokenizer":
        """The tokenizer in a file of any format, or in a model's folder."""
        with _loading.loading(path):
            return cls.from_spec(_loading.read_local(_loading.as_path(path), options))

    @classmethod
    def from_pretrained(cls, hub_id: str, revision: str | None = None, **options: Any) -> "Tokenizer":
        """The tokenizer of a model on the Hugging Face hub; from its cache, if the hub is out of reach."""
        if os.path.isdir(hub_id):
            return cls.from_file(hub_id, **options)
        with _loading.loading(hub_id):
            return cls.from_spec(_loading.read_hub(as_text(hub_id, "the hub id"), revision, options))

    @classmethod
    def from_str(cls, json_text: str) -> "Tokenizer":
        """The tokenizer in the text of a tokenizer.json."""
        with _loading.loading(None):
            spec = registry().hook.tokfw_parse(text=as_text(json_text, "the JSON text"))
            if spec is None:
                raise LoadError(
                    f"the text is no tokenizer.json (TOK-001). It starts with {json_text[:24]!r}."
                )
            return cls.from_spec(spec)

    def to_spec(self) -> dict[str, Any]:
        """The whole tokenizer as plain data. It shares the vocabulary, so copy what you change."""
        return _tokenizer_spec.spec_of(self)

    def to_str(self) -> str:
        """The text of its tokenizer.json 1.0, which holds no role tokens and no chat template."""
        left_out = (*_tokenizer_spec.ROLES, "chat_template")
        return _saving.serialize(
            {k: v for k, v in self.to_spec().items() if k not in left_out}, "json"
        ).decode()

    def save(self, path: Path, format: str = "json") -> None:
        """Writes "json" (version 1.0), "json-2.0" or "gguf", whole or not at all.

        In a folder (one that exists, or a path that ends in "/"), side files keep role tokens
        and the chat template.
        """
        _saving.save(self.to_spec(), path, format)

    def replace(self, **changes: Any) -> "Tokenizer":
        """A new tokenizer with other values for some of the constructor's arguments."""
        arguments = attrs.asdict(self, recurse=False)
        if unknown := changes.keys() - arguments.keys():
            raise InputError(f"a tokenizer has no {min(unknown)}. It has: {', '.join(arguments)}.")
        return type(self)(**arguments | changes)

    def with_added_tokens(self, tokens: Iterable[AddedToken | str]) -> "Tokenizer":
        """A new tokenizer that has these tokens too. Every old id keeps its token."""
        return self.replace(added_tokens=self.added_tokens + _added(tokens))

    # The vocabulary

    def token_to_id(self, token: str) -> int | None:
        return self._vocabulary.id(as_text(token, "the token"))

    def id_to_token(self, id: SupportsIndex) -> str | None:
        return self._vocabulary.token(as_id(id, "the id"))

    def get_vocab(self) -> dict[str, int]:
        """Each token's id, added tokens included."""
        return {**self._vocabulary.model_ids, **self._vocabulary.added_ids}

    @property
    def vocab_size(self) -> int:
        """The number of ids, those of added tokens included."""
        return self._vocabulary.size

    def _role_id(self, token: str | None) -> int | None:
        return None if token is None else self._vocabulary.id(token)

    @property
    def bos_token_id(self) -> int | None:
        return self._role_id(self.bos_token)

    @property
    def eos_token_id(self) -> int | None:
        return self._role_id(self.eos_token)

    @property
    def pad_token_id(self) -> int | None:
        stored = self.padding and self.padding.pad_token
        return self._role_id(stored if self.pad_token is None else self.pad_token)

    @property
    def unk_token_id(self) -> int | None:
        return self._role_id(self.unk_token)

    # Encoding

    def encode(
        self,
        text: Input,
        pair: Input | None = None,
        *,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        split_special_tokens: bool = False,
        truncation: Truncation | Stored | None = _STORED,
        padding: Padding | Stored | None = _STORED,
    ) -> Encoding:
        """The tokens of a text, or of a pair.

        `is_pretokenized`: each text is a list of words. They are split again, and offsets restart in each.
        `add_special_tokens`: whether the post-processor's tokens, such as [CLS], are added.
        `split_special_tokens`: special tokens typed in the text are read as plain text.
        `truncation`, `padding`: left out, the tokenizer's own apply. None turns them off.
        """
        return self._encoder(
            _CHARACTERS, is_pretokenized, add_special_tokens, split_special_tokens, truncation, padding
        ).encode(text, pair)

    def encode_fast(
        self,
        text: Input,
        pair: Input | None = None,
        *,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        split_special_tokens: bool = False,
        truncation: Truncation | Stored | None = _STORED,
        padding: Padding | Stored | None = _STORED,
    ) -> Encoding:
        """As `encode`, with all offsets (0, 0)."""
        return self._encoder(
            _NOTHING, is_pretokenized, add_special_tokens, split_special_tokens, truncation, padding
        ).encode(text, pair)

    def encode_with_byte_offsets(
        self, text: Input, pair: Input | None = None, **options: Unpack[Options]
    ) -> Encoding:
        """As `encode`, with offsets in the bytes of the text's UTF-8."""
        return self._encoder(Unit.BYTES, **options).encode(text, pair)

    def encode_pair(self, a: Input, b: Input, **options: Unpack[Options]) -> Encoding:
        return self.encode(a, _second(b), **options)

    def encode_pretokenized(self, words: Sequence[str], **options: Unpack[Options]) -> Encoding:
        """The tokens of words that are never split further. Offsets count in the words joined by spaces."""
        return self._encoder(_CHARACTERS, form=Form.WHOLE_WORDS, **options).encode(words)

    def encode_pretokenized_pair(
        self, words_a: Sequence[str], words_b: Sequence[str], **options: Unpack[Options]
    ) -> Encoding:
        return self._encoder(_CHARACTERS, form=Form.WHOLE_WORDS, **options).encode(words_a, _second(words_b))

    def encode_pretokenized_with_byte_offsets(
        self, words: Sequence[str], pair: Sequence[str] | None = None, **options: Unpack[Options]
    ) -> Encoding:
        return self._encoder(Unit.BYTES, form=Form.WHOLE_WORDS, **options).encode(words, pair)

    def encode_after(
        self, previous_id: SupportsIndex, text: str, *, split_special_tokens: bool = False
    ) -> Encoding:
        """Text that continues a sequence. It gets no template, and after an ordinary token no word mark."""
        previous = as_id(previous_id, "previous_id")
        if self._vocabulary.token(previous) is None:
            raise InputError(f"previous_id {previous} is not in the vocabulary")
        form = Form.AFTER_ADDED if previous in self._vocabulary.added else Form.CONTINUED_TEXT
        encoder = self._encoder(_CHARACTERS, False, False, split_special_tokens, None, None, form)
        return encoder.encode(text)

    def encode_batch(
        self,
        texts_or_pairs: Iterable[Input | Sequence[Input]],
        *,
        threads: int | None = None,
        **options: Unpack[Options],
    ) -> list[Encoding]:
        """An encoding for each text or pair. `threads` defaults to TOKFW_THREADS, or to all cores."""
        return self._encoder(_CHARACTERS, **options).encode_batch(texts_or_pairs, threads)

    def encode_batch_fast(
        self,
        texts_or_pairs: Iterable[Input | Sequence[Input]],
        *,
        threads: int | None = None,
        **options: Unpack[Options],
    ) -> list[Encoding]:
        return self._encoder(_NOTHING, **options).encode_batch(texts_or_pairs, threads)

    def encode_pair_batch(
        self, pairs: Iterable[Sequence[Input]], *, threads: int | None = None, **options: Unpack[Options]
    ) -> list[Encoding]:
        return self._encoder(_CHARACTERS, **options).encode_batch(pairs, threads, only_pairs=True)

    def encode_batch_flat(
        self, texts: Iterable[str], *, threads: int | None = None, **options: Unpack[Options]
    ) -> tuple["array[int]", "array[int]"]:
        """Buffers of uint32 and int64: text `i` has `ids[bounds[i]:bounds[i + 1]]`.

        The tokenizer's own truncation and padding do not apply.
        """
        return self._encoder(_NOTHING, **_UNSHAPED | options).encode_flat(texts, threads)

    def encode_arrays(
        self,
        texts_or_pairs: Iterable[Input | Sequence[Input]],
        *,
        threads: int | None = None,
        **options: Unpack[Options],
    ) -> dict[str, Any]:
        """Padded int64 NumPy arrays: input_ids, attention_mask and token_type_ids."""
        options.setdefault("padding", self.padding or Padding())
        return _arrays(self._encoder(_NOTHING, **options).encode_batch(texts_or_pairs, threads))

    def count(self, text: Input, pair: Input | None = None, **options: Unpack[Options]) -> int:
        """The number of ids that `encode` gives, without the tokenizer's own truncation and padding."""
        return len(self._encoder(_NOTHING, **_UNSHAPED | options).encode(text, pair))

    def _encoder(
        self,
        unit: Unit,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        split_special_tokens: bool = False,
        truncation: Truncation | Stored | None = _STORED,
        padding: Padding | Stored | None = _STORED,
        form: Form | None = None,
    ) -> Encoder:
        key = (unit, is_pretokenized, add_special_tokens, split_special_tokens, truncation, padding, form)
        try:
            return self._encoders[key]
        except (KeyError, TypeError):
            pass
        encoder = Encoder(
            self._pipeline,
            self.post_processor,
            self._pad_token,
            form or (Form.WORDS if _flag(is_pretokenized, "is_pretokenized") else Form.TEXT),
            unit,
            _flag(add_special_tokens, "add_special_tokens"),
            _flag(split_special_tokens, "split_special_tokens"),
            self.truncation if truncation in (_STORED, ...) else _option(truncation, Truncation),
            self.padding if padding in (_STORED, ...) else _option(padding, Padding),
        )
        if len(self._encoders) >= 64:
            self._encoders.clear()
        return self._encoders.setdefault(key, encoder)

    @functools.cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self._vocabulary, steps_of(self.normalizer), steps_of(self.pre_tokenizer), self.model)

    def _pad_token(self, padding: Padding) -> Special:
        id_, token = padding.pad_id, padding.pad_token
        if id_ is None and token is None:
            id_ = self.pad_token_id
            if id_ is None and self._vocabulary.id("[PAD]") == 0:  # the default of tokenizers
                id_ = 0
            if id_ is None:
                raise InputError(
                    "the tokenizer has no pad token. Give Padding a pad_token or a pad_id, "
                    "or name one, as in tok.replace(pad_token=tok.eos_token)."
                )
        id_ = self._role_id(token) if id_ is None else id_
        token = self._vocabulary.token(id_) if token is None and id_ is not None else token
        if id_ is None or token is None:
            raise InputError(
                f"the pad token {id_ if token is None else token!r:.60} is not in the vocabulary"
            )
        return Special(id_, token, padding.pad_type_id)

    # Decoding

    def decode(
        self,
        ids: Ids,
        skip_special_tokens: bool = True,
        *,
        skip_unknown_ids: bool = False,
        strip_segment_space: bool | None = None,
    ) -> str:
        """The text of these ids. One outside the vocabulary is an error, unless `skip_unknown_ids`."""
        return self._decoding.decode(
            ids, skip_special_tokens, skip_unknown_ids, self._apart(strip_segment_space)
        )

    def decode_bytes(
        self,
        ids: Ids,
        skip_special_tokens: bool = True,
        *,
        skip_unknown_ids: bool = False,
        strip_segment_space: bool | None = None,
    ) -> bytes:
        """As `decode`, in UTF-8. The bytes of an unfinished character are kept as they are."""
        apart = self._apart(strip_segment_space)
        return self._decoding.decode_bytes(ids, skip_special_tokens, skip_unknown_ids, apart)

    def decode_batch(
        self,
        id_lists: Iterable[Ids],
        skip_special_tokens: bool = True,
        *,
        skip_unknown_ids: bool = False,
        strip_segment_space: bool | None = None,
    ) -> list[str]:
        texts, apart = [], self._apart(strip_segment_space)
        for position, ids in enumerate(as_list(id_lists, "the batch")):
            try:
                texts.append(self._decoding.decode(ids, skip_special_tokens, skip_unknown_ids, apart))
            except InputError as error:
                raise InputError(f"{batch_item(position)}: {error}") from None
        return texts

    def decode_stream(
        self,
        prompt_ids: Ids = (),
        skip_special_tokens: bool = True,
        *,
        skip_unknown_ids: bool = False,
        strip_segment_space: bool | None = None,
    ) -> "DecodeStream":
        """A stream that gives the text of the ids that follow `prompt_ids`, as they come."""
        from tokfw._stream import DecodeStream

        apart = self._apart(strip_segment_space)
        return DecodeStream(self._decoding, prompt_ids, skip_special_tokens, skip_unknown_ids, apart)

    def _apart(self, strip_segment_space: bool | None) -> bool:
        return self.strip_segment_space if strip_segment_space is None else strip_segment_space

    @functools.cached_property
    def _decoding(self) -> Decoding:
        return Decoding(self._vocabulary, self.decoder)

    def __hash__(self) -> int:
        return hash((self.model.type_name, self.vocab_size))

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **attrs.asdict(self, recurse=False)), ()

    def __repr__(self) -> str:
        slots = (self.normalizer, self.pre_tokenizer, self.model, self.post_processor)
        stages = " > ".join(member.type_name for slot in slots for member in sequences.members(slot))
        return f"<Tokenizer: {stages}; {self.vocab_size} tokens>"


_NOTHING, _CHARACTERS = Unit.NOTHING, Unit.CHARACTERS  # an enum's attribute costs as much as a word
_UNSHAPED: Options = {"truncation": None, "padding": None}


def _flag(value: object, name: str) -> bool:
    if value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r:.60}")
    return bool(value)


def _option(value: Any, kind: type) -> Any:
    if value is not None and not isinstance(value, kind):
        name = kind.__name__
        raise InputError(f"{name.lower()} must be a tokfw.{name} or None, not {value!r:.60}")
    return value


def _second(text: Input | None) -> Input:
    if text is None:
        raise InputError("the second text of a pair must not be None")
    return text


def _arrays(encodings: list[Encoding]) -> dict[str, Any]:
    try:
        import numpy
    except ImportError as error:
        raise missing_extra("NumPy", "numpy") from error
    length = min(map(len, encodings), default=0)
    for position, encoding in enumerate(encodings):
        if len(encoding) > length:
            raise InputError(
                f"{batch_item(position)} has {len(encoding)} tokens and another has {length}, "
                "so they make no array. Pad to the longest, or truncate."
            )
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    return {
        name: numpy.array([getattr(e, field) for e in encodings], numpy.int64).reshape(len(encodings), length)
        for name, field in fields.items()
    }


def load(source: Path, *, revision: str | None = None, **options: Any) -> Tokenizer:
    """The tokenizer in a file of any format, in a model's folder, of a hub id, or "demo".

    `revision` is for the hub. The other options go to the format: `algorithm` for GGUF,
    `pattern` and `special_tokens` for rank files.
    """
    options = {name: value for name, value in options.items() if value is not None}
    if _loading.is_hub_id(source):
        return Tokenizer.from_pretrained(str(source), revision, **options)
    if revision is not None:
        raise InputError(f"revision= is for a hub id, and {source} is not one")
    return Tokenizer.from_file(_loading.DEMO if source == "demo" else source, **options)
