"""The class that users hold."""

import functools
import numbers
import os
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, SupportsIndex, Unpack

import attrs

from tokfw import sequences
from tokfw._added import AddedToken
from tokfw._arguments import (
    as_added_tokens,
    as_chat_template,
    as_extra_roles,
    as_mapping,
    as_model,
    as_option,
    as_role,
    as_second,
    as_slot,
    as_stop_tokens,
    check_names,
    pad_token_of,
)
from tokfw._components import Decoder, Model, Normalizer, PostProcessor, PreTokenizer, Slot, Special
from tokfw._decoding import detokenizer_of, stream_class
from tokfw._decoding.detokenizer import Detokenizer
from tokfw._encoding import encoder_of, remembering_the_last
from tokfw._encoding.encoder import Encoder
from tokfw._encoding.encoding import Encoding
from tokfw._encoding.layout import Layout
from tokfw._encoding.sources import InputKind, OffsetUnit, Reader
from tokfw._encoding.templates import as_template, check_ids, warn_of_lost_tokens, warn_of_moved_tokens
from tokfw._engine import pipeline_of
from tokfw._errors import InputError, LoadError, warn
from tokfw._inputs import as_flag, as_id, as_list, as_text, batch_item
from tokfw._lazy import lazy
from tokfw._options import ROLES, Options, Padding, Truncation
from tokfw._pipeline.pipeline import Pipeline
from tokfw._pipeline.steps import normalize, steps_of
from tokfw._pipeline.vocabulary import Vocabulary
from tokfw._storage import loading
from tokfw._storage.spec import arguments_of, spec_of
from tokfw.text._time_limit import overdrafts, restart_time_limit

if TYPE_CHECKING:
    from tokfw._decoding.stream import DecodeStream

Input = str | Sequence[str]
Ids = Iterable[SupportsIndex]
AnyPath = str | os.PathLike[str]

# Looking up an enum member takes as long as encoding a word, so keep these in globals.
_NOTHING, _CHARACTERS = OffsetUnit.NOTHING, OffsetUnit.CHARACTERS
_UNSHAPED: Options = {"truncation": None, "padding": None}
# What a tokenizer builds, and the arguments that each depends on.
_BUILT_FROM = {
    "_vocabulary": {"model", "added_tokens", "normalizer"},
    "_pipeline": {"model", "added_tokens", "normalizer", "pre_tokenizer"},
    "_detokenizer": {"model", "added_tokens", "normalizer", "decoder"},
}
_TO_THE_LONGEST = Padding()
_MOST_ENCODERS = 64  # a caller may pass another `Truncation` each time


@attrs.frozen(init=False, repr=False, slots=False)
class Tokenizer:
    """Turns text into ids and back. It is immutable, and safe to share between threads.

    A list in a slot is a sequence of components. A role token must be in the vocabulary.
    With `strip_segment_space`, decoding takes the word mark off after each special token that it keeps.

    `extra_roles`: the tokens of other roles than the four with an argument, such as `{"cls_token": "[CLS]"}`.
    `stop_tokens`: tokens that end a model's answer, as `eos_token` does.
    `split_special_tokens`: the default of that option in each call that encodes.
    `metadata`: plain data that a format plugin read, and wants back when it writes. It never changes an id.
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
    extra_roles: Mapping[str, str]
    stop_tokens: tuple[str, ...]
    split_special_tokens: bool
    metadata: Mapping[str, Any] = attrs.field(eq=False)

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
        extra_roles: Mapping[str, str] | None = None,
        stop_tokens: Iterable[str] = (),
        split_special_tokens: bool = False,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        normalizers: Normalizer | None = as_slot(normalizer, sequences.Normalizers)
        added_tokens = as_added_tokens(added_tokens)
        # `replace` puts the vocabulary here beforehand if it is the same.
        vocabulary = vars(self).get("_vocabulary") or Vocabulary(
            as_model(model), added_tokens, functools.partial(normalize, steps_of(normalizers))
        )
        self.__attrs_init__(
            model,
            normalizers,
            as_slot(pre_tokenizer, sequences.PreTokenizers),
            as_slot(post_processor, sequences.PostProcessors),
            as_slot(decoder, sequences.Decoders),
            tuple(vocabulary.added.values()),
            as_option(truncation, Truncation),
            as_option(padding, Padding),
            as_role(bos_token, "bos_token", vocabulary),
            as_role(eos_token, "eos_token", vocabulary),
            as_role(pad_token, "pad_token", vocabulary),
            as_role(unk_token, "unk_token", vocabulary),
            as_chat_template(chat_template),
            as_flag(strip_segment_space, "strip_segment_space"),
            as_extra_roles(extra_roles, vocabulary),
            as_stop_tokens(stop_tokens, vocabulary),
            as_flag(split_special_tokens, "split_special_tokens"),
            as_mapping(metadata, "metadata"),
        )
        vars(self).update(_vocabulary=vocabulary, _encoders={}, _format=None)
        self._warn_of_byte_spellings(added_tokens)
        warn_of_moved_tokens(self.post_processor, vocabulary)

    # Loading, saving and changing

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any]) -> "Tokenizer":
        """A tokenizer from plain data, as `to_spec` and format plugins give it."""
        try:
            tokenizer = cls(**arguments_of(spec))
        except InputError as error:
            raise LoadError(str(error)) from error
        vars(tokenizer)["_format"] = spec.get("format")
        return tokenizer

    @classmethod
    def from_file(cls, path: AnyPath, **options: Any) -> "Tokenizer":
        """The tokenizer in a file of any format, or in a model's folder."""
        return loading.from_path(cls.from_spec, path, options)

    @classmethod
    def from_pretrained(cls, hub_id: str, revision: str | None = None, **options: Any) -> "Tokenizer":
        """The tokenizer of a model on the Hugging Face hub. It takes the options of `load`."""
        return loading.from_name(cls.from_spec, hub_id, revision, options)

    @classmethod
    def from_str(cls, json_text: str) -> "Tokenizer":
        """The tokenizer in the text of a tokenizer.json."""
        return loading.from_text(cls.from_spec, as_text(json_text, "the JSON text"))

    def to_spec(self) -> dict[str, Any]:
        """The whole tokenizer as plain data. It shares the vocabulary, so copy what you change."""
        pad = self._pad_token(self.padding) if self.padding else None
        return spec_of(attrs.asdict(self, recurse=False), pad)

    def to_str(self) -> str:
        """The text of its tokenizer.json 1.0, which holds no role tokens and no chat template."""
        from tokfw._storage.saving import serialize

        left_out = (*ROLES, "extra_roles", "stop_tokens", "chat_template")
        return serialize({k: v for k, v in self.to_spec().items() if k not in left_out}, "json").decode()

    def save(self, path: AnyPath, format: str = "json") -> None:
        """Writes "json" (version 1.0), "json-2.0", "gguf", "sentencepiece" or a plugin's format.

        The file is written whole or not at all. In a folder (one that exists, or a path that ends in "/"),
        side files keep the role tokens and the chat template.
        """
        from tokfw._storage.saving import save

        save(self.to_spec(), path, format)

    def replace(self, **changes: Any) -> "Tokenizer":
        """A new tokenizer with other values for some of the constructor's arguments.

        An extra role or a stop token goes when its token leaves the vocabulary. The two tokenizers share
        the tables that this one has built, as far as the changes allow.
        """
        arguments = attrs.asdict(self, recurse=False)
        if unknown := changes.keys() - arguments.keys():
            raise InputError(f"a tokenizer has no {min(unknown)}. It has: {', '.join(arguments)}.")
        if changes.keys() & {"model", "added_tokens"}:
            added = changes["added_tokens"] = as_added_tokens(changes.get("added_tokens", self.added_tokens))
            in_model = as_model(changes.get("model", self.model)).get_vocab()
            named = {*self.extra_roles.values(), *self.stop_tokens}
            gone = {token for token in named if token not in in_model} - {token.content for token in added}
            arguments["extra_roles"] = {role: t for role, t in self.extra_roles.items() if t not in gone}
            arguments["stop_tokens"] = [token for token in self.stop_tokens if token not in gone]
        changed = {name for name, value in changes.items() if value is not arguments[name]}
        copy = type(self).__new__(type(self))
        # Tables take long to build, and some programs set a new post-processor for each text.
        for name, inputs in _BUILT_FROM.items():
            if name in vars(self) and not changed & inputs:
                vars(copy)[name] = vars(self)[name]
        type(self).__init__(copy, **arguments | changes)
        if copy._vocabulary is not self._vocabulary:
            warn_of_lost_tokens(copy.post_processor, self._vocabulary, copy._vocabulary)
        return copy

    def with_added_tokens(self, tokens: Iterable[AddedToken | str]) -> "Tokenizer":
        """A new tokenizer that has these tokens too. Every old id keeps its token."""
        return self.replace(added_tokens=self.added_tokens + as_added_tokens(tokens))

    def with_sampling(self, strength: float) -> "Tokenizer":
        """A new tokenizer that splits words at random, to train a model on. `seed=` repeats a sample.

        For BPE, `strength` is the probability that a merge is dropped. For Unigram it is sentencepiece's
        alpha, and a lower one gives more variety. 0.1 is usual for both.

        As in tokenizers, the dropout of a tokenizer.json has almost no effect where a whole text is one word,
        as in Llama 2's or Gemma's. Sample from such a model's tokenizer.model.
        """
        if isinstance(strength, bool) or not isinstance(strength, numbers.Real):
            raise InputError(f"strength must be a number, not {strength!r:.60}")
        return self.replace(model=self.model.with_sampling(float(strength)))

    def _warn_of_byte_spellings(self, given: Iterable[AddedToken]) -> None:
        """An added token that the model has too gets the model's id. In GPT-2's vocabulary, "č" is "\\r"."""
        if not any(decoder.byte_level for decoder in sequences.members(self.decoder)):
            return
        # A token that has its id already comes from a file or another tokenizer, and is past changing.
        for content in (token.content for token in given if token.id is None):
            id_ = None if content.isascii() else self._vocabulary.model_ids.get(content)
            if id_ is not None and (data := self.token_bytes(id_)) != content.encode():
                warn(
                    f"the added token {content!r:.60} is how this vocabulary spells the bytes {data!r:.60}. "
                    f"So it gets their id, {id_}, and decodes as them. Leave it out, or add a longer string."
                )

    # The vocabulary

    def token_to_id(self, token: str) -> int | None:
        """The id of a token as the vocabulary spells it, such as "Ġcat", or None if there is none."""
        return self._vocabulary.id(as_text(token, "the token"))

    def id_to_token(self, id: SupportsIndex) -> str | None:
        """The token with this id as the vocabulary spells it, or None. `decode` gives its text."""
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
        """The id of `bos_token`, or None if the tokenizer names none."""
        return self._role_id(self.bos_token)

    @property
    def eos_token_id(self) -> int | None:
        """The id of `eos_token`, or None. `stop_token_ids` has all the ids that end an answer."""
        return self._role_id(self.eos_token)

    @property
    def pad_token_id(self) -> int | None:
        """The id of `pad_token`, or else the one that the stored padding fills with."""
        if self.pad_token is not None or self.padding is None:
            return self._role_id(self.pad_token)
        return self._role_id(self.padding.pad_token) if self.padding.pad_id is None else self.padding.pad_id

    @property
    def unk_token_id(self) -> int | None:
        """The id of `unk_token`, or None if the tokenizer names none."""
        return self._role_id(self.unk_token)

    @property
    def named_tokens(self) -> dict[str, str]:
        """The token of each role that has one: `{"eos_token": "</s>", "cls_token": "<s>", ...}`."""
        roles = {role: token for role in ROLES if (token := getattr(self, role)) is not None}
        return roles | dict(self.extra_roles)

    @property
    def stop_token_ids(self) -> tuple[int, ...]:
        """The ids at which generation should stop: that of `eos_token`, then those of `stop_tokens`."""
        ids = map(self._role_id, dict.fromkeys([self.eos_token, *self.stop_tokens]))
        return tuple(id_ for id_ in ids if id_ is not None)

    # Encoding

    def encode(
        self,
        text: Input,
        pair: Input | None = None,
        *,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
        truncation: Truncation | EllipsisType | None = ...,
        padding: Padding | EllipsisType | None = ...,
        template: Sequence[Special | Slot] | None = None,
        seed: int | None = None,
    ) -> Encoding:
        """The tokens of a text, or of a pair.

        `is_pretokenized`: each text is a list of words. They are split again, and offsets restart in each.
        `add_special_tokens`: whether the post-processor's tokens, such as [CLS], are added.
        `split_special_tokens`: special tokens typed in the text are read as plain text. Left out, the
        tokenizer's own setting applies, which is off for nearly all.
        `truncation`, `padding`: left out, the tokenizer's own apply. None turns them off.
        `template`: the layout for this call, in the place of the post-processor's.
        `seed`: makes the result repeatable, for a tokenizer from `with_sampling`.
        """
        return self._quick_encoder(
            _CHARACTERS,
            is_pretokenized,
            add_special_tokens,
            split_special_tokens,
            truncation,
            padding,
            template,
        ).encode(text, pair, seed)

    def encode_fast(
        self,
        text: Input,
        pair: Input | None = None,
        *,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
        truncation: Truncation | EllipsisType | None = ...,
        padding: Padding | EllipsisType | None = ...,
        template: Sequence[Special | Slot] | None = None,
        seed: int | None = None,
    ) -> Encoding:
        """As `encode`, with all offsets (0, 0)."""
        return self._quick_encoder(
            _NOTHING, is_pretokenized, add_special_tokens, split_special_tokens, truncation, padding, template
        ).encode(text, pair, seed)

    def encode_with_byte_offsets(
        self, text: Input, pair: Input | None = None, **options: Unpack[Options]
    ) -> Encoding:
        """As `encode`, with offsets in the bytes of the text's UTF-8."""
        return self._encoder_with(options, OffsetUnit.BYTES).encode(text, pair, options.get("seed"))

    def encode_pair(self, a: Input, b: Input, **options: Unpack[Options]) -> Encoding:
        """As `encode(a, b)`, but a `b` of None is an error."""
        return self.encode(a, as_second(b), **options)

    def encode_sequences(self, sequences: Iterable[Input], **options: Unpack[Options]) -> Encoding:
        """The tokens of any number of texts. More than two need a `template` that has a `Slot` for each."""
        return self._encoder_with(options, _CHARACTERS).encode_sequences(sequences, options.get("seed"))

    def encode_pretokenized(self, words: Sequence[str], **options: Unpack[Options]) -> Encoding:
        """The tokens of words that are never split further. Offsets count in the words joined by spaces."""
        return self._encoder_with(options, _CHARACTERS, InputKind.WHOLE_WORDS).encode(
            words, None, options.get("seed")
        )

    def encode_pretokenized_pair(
        self, words_a: Sequence[str], words_b: Sequence[str], **options: Unpack[Options]
    ) -> Encoding:
        """As `encode_pretokenized`, for two lists of words."""
        return self._encoder_with(options, _CHARACTERS, InputKind.WHOLE_WORDS).encode(
            words_a, as_second(words_b), options.get("seed")
        )

    def encode_pretokenized_with_byte_offsets(
        self, words: Sequence[str], pair: Sequence[str] | None = None, **options: Unpack[Options]
    ) -> Encoding:
        """As `encode_pretokenized`, with offsets in the bytes of the words' UTF-8."""
        return self._encoder_with(options, OffsetUnit.BYTES, InputKind.WHOLE_WORDS).encode(
            words, pair, options.get("seed")
        )

    def encode_after(self, previous_id: SupportsIndex, text: str, **options: Unpack[Options]) -> Encoding:
        """Text that continues a sequence. It gets no template, and after an ordinary token no word mark.

        The tokenizer's own truncation and padding do not apply.
        """
        previous = as_id(previous_id, "previous_id")
        if self._vocabulary.token(previous) is None:
            raise InputError(f"previous_id {previous} is not in the vocabulary")
        if (
            options.setdefault("add_special_tokens", False)
            or options.get("is_pretokenized")
            or options.get("template")
        ):
            raise InputError("encode_after takes one plain text, and adds no special tokens")
        kind = InputKind.AFTER_ADDED if previous in self._vocabulary.added else InputKind.CONTINUED_TEXT
        return self._encoder_with(_UNSHAPED | options, _CHARACTERS, kind).encode(
            text, None, options.get("seed")
        )

    def encode_batch(
        self,
        texts_or_pairs: Iterable[Input | Sequence[Input]],
        *,
        threads: int | None = None,
        **options: Unpack[Options],
    ) -> list[Encoding]:
        """An encoding for each text or pair. `threads` defaults to TOKFW_THREADS, or to all cores."""
        return self._encoder_with(options, _CHARACTERS).encode_batch(
            texts_or_pairs, threads, options.get("seed")
        )

    def encode_batch_fast(
        self,
        texts_or_pairs: Iterable[Input | Sequence[Input]],
        *,
        threads: int | None = None,
        **options: Unpack[Options],
    ) -> list[Encoding]:
        """As `encode_batch`, with all offsets (0, 0)."""
        return self._encoder_with(options, _NOTHING).encode_batch(
            texts_or_pairs, threads, options.get("seed")
        )

    def encode_pair_batch(
        self, pairs: Iterable[Sequence[Input]], *, threads: int | None = None, **options: Unpack[Options]
    ) -> list[Encoding]:
        """As `encode_batch`, but each item must be a pair."""
        return self._encoder_with(options, _CHARACTERS).encode_batch(
            pairs, threads, options.get("seed"), only_pairs=True
        )

    def encode_batch_flat(
        self, texts: Iterable[str], *, threads: int | None = None, **options: Unpack[Options]
    ) -> tuple["array[int]", "array[int]"]:
        """Buffers of uint32 and int64: text `i` has `ids[bounds[i]:bounds[i + 1]]`.

        The tokenizer's own truncation and padding do not apply.
        """
        return self._encoder_with(_UNSHAPED | options, _NOTHING).encode_flat(
            texts, threads, options.get("seed")
        )

    def encode_arrays(
        self,
        texts_or_pairs: Iterable[Input | Sequence[Input]],
        *,
        threads: int | None = None,
        **options: Unpack[Options],
    ) -> dict[str, Any]:
        """Padded int64 NumPy arrays: input_ids, attention_mask and token_type_ids."""
        if options.get("padding", ...) is ...:
            options["padding"] = self.padding or _TO_THE_LONGEST
        return self._encoder_with(options, _NOTHING).encode_arrays(
            texts_or_pairs, threads, options.get("seed")
        )

    def count(self, text: Input, pair: Input | None = None, **options: Unpack[Options]) -> int:
        """The number of ids that `encode` gives, without the tokenizer's own truncation and padding."""
        return len(self._encoder_with(_UNSHAPED | options, _NOTHING).encode(text, pair, options.get("seed")))

    def _encoder_with(self, options: Options, unit: OffsetUnit, kind: InputKind | None = None) -> Encoder:
        try:
            return self._encoder(unit, **options, kind=kind)
        except TypeError:
            check_names(options)
            raise

    def _encoder(
        self,
        unit: OffsetUnit,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
        truncation: Truncation | EllipsisType | None = ...,
        padding: Padding | EllipsisType | None = ...,
        template: Sequence[Special | Slot] | None = None,
        kind: InputKind | None = None,
        seed: int | None = None,
    ) -> Encoder:
        """The encoder for these options, which is kept for the next call. All seeds share one."""
        if overdrafts:  # every encode call comes here once, so it starts with the whole time limit
            restart_time_limit()
        parts = None if template is None else as_template(template)
        key = (
            unit,
            is_pretokenized,
            add_special_tokens,
            split_special_tokens,
            truncation,
            padding,
            parts,
            kind,
        )
        try:
            return self._encoders[key]
        except (KeyError, TypeError):
            pass
        if parts is not None:
            check_ids(parts, self._vocabulary)
        if split_special_tokens is None:
            split_special_tokens = self.split_special_tokens
        reader = Reader(
            self._pipeline,
            self.post_processor,
            kind or (InputKind.WORDS if as_flag(is_pretokenized, "is_pretokenized") else InputKind.TEXT),
            unit,
            as_flag(split_special_tokens, "split_special_tokens"),
        )
        layout = Layout(
            self.post_processor,
            parts,
            as_flag(add_special_tokens, "add_special_tokens"),
            as_option(truncation, Truncation, self.truncation),
            as_option(padding, Padding, self.padding),
            self._pad_token,
        )
        if len(self._encoders) >= _MOST_ENCODERS:
            self._encoders.clear()
        return self._encoders.setdefault(key, encoder_of(reader, layout))

    @lazy
    def _quick_encoder(self) -> Callable[..., Encoder]:
        """`_encoder` for the calls that programs make on each line, where its time would show."""
        # A stage in Python may have a time limit, which `_encoder` must restart for every call.
        is_compiled = getattr(self._pipeline, "is_compiled", False)
        return remembering_the_last(self._encoder) if is_compiled else self._encoder

    @lazy
    def _pipeline(self) -> Pipeline:
        return pipeline_of(
            self._vocabulary, steps_of(self.normalizer), steps_of(self.pre_tokenizer), self.model
        )

    def _pad_token(self, padding: Padding) -> Special:
        return pad_token_of(padding, self._vocabulary, self.pad_token_id)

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
        return self._detokenizer.decode(
            ids, skip_special_tokens, skip_unknown_ids, self._strip_segment_space(strip_segment_space)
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
        strip_segment_space = self._strip_segment_space(strip_segment_space)
        return self._detokenizer.decode_bytes(ids, skip_special_tokens, skip_unknown_ids, strip_segment_space)

    def decode_batch(
        self,
        id_lists: Iterable[Ids],
        skip_special_tokens: bool = True,
        *,
        skip_unknown_ids: bool = False,
        strip_segment_space: bool | None = None,
    ) -> list[str]:
        """`decode` for each list of ids, or for each row of a matrix."""
        texts, strip_segment_space = [], self._strip_segment_space(strip_segment_space)
        for position, ids in enumerate(as_list(id_lists, "the batch")):
            try:
                texts.append(
                    self._detokenizer.decode(ids, skip_special_tokens, skip_unknown_ids, strip_segment_space)
                )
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
        stop: str | Iterable[str] | None = None,
    ) -> "DecodeStream":
        """A stream that gives the text of the ids that follow `prompt_ids`, as they come.

        The text ends before the first of the `stop` strings, and the stream's `stopped` then names it.
        """
        strip_segment_space = self._strip_segment_space(strip_segment_space)
        return stream_class()(
            self._detokenizer, prompt_ids, skip_special_tokens, skip_unknown_ids, strip_segment_space, stop
        )

    def token_bytes(self, id: SupportsIndex) -> bytes:
        """What a token adds inside a text, in UTF-8: b" says" for "▁says", b"\\xff" for "<0xFF>"."""
        number = as_id(id, "the id")
        if self._vocabulary.token(number) is None:
            raise InputError(f"the id {number} is not in the vocabulary")
        return self._detokenizer.token_bytes(number)

    def vocab_bytes(self) -> list[bytes]:
        """`token_bytes` for each id, as a list. An id that the vocabulary skips has no bytes."""
        detokenizer = self._detokenizer
        ids = range(self._vocabulary.id_limit)
        return [detokenizer.token_bytes(id_) if id_ in detokenizer.tokens else b"" for id_ in ids]

    def _strip_segment_space(self, strip_segment_space: bool | None) -> bool:
        if strip_segment_space is None:
            return self.strip_segment_space
        return as_flag(strip_segment_space, "strip_segment_space")

    @lazy
    def _detokenizer(self) -> Detokenizer:
        return detokenizer_of(self._vocabulary, self.decoder)

    def __hash__(self) -> int:
        return hash((self.model.type_name, self.vocab_size))

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **attrs.asdict(self, recurse=False)), ()

    def __repr__(self) -> str:
        slots = (self.normalizer, self.pre_tokenizer, self.model, self.post_processor)
        stages = " > ".join(member.type_name for slot in slots for member in sequences.members(slot))
        return f"<Tokenizer: {stages}; {self.vocab_size} tokens>"


def check_tokenizer(value: object, name: str = "tok") -> None:
    if not isinstance(value, Tokenizer):
        raise InputError(f"{name} must be a tokfw.Tokenizer, not {value!r:.60}. To read one, use tokfw.load.")


def load(
    source: AnyPath,
    *,
    revision: str | None = None,
    subfolder: str | None = None,
    filename: str | None = None,
    token: str | bool | None = None,
    cache_dir: AnyPath | None = None,
    local_files_only: bool = False,
    **options: Any,
) -> Tokenizer:
    """The tokenizer of a file, a model's folder, a hub id, a name such as "cl100k_base", or "demo".

    `subfolder` and `filename` say where the tokenizer lies in a folder or a hub model. `revision`, `token`,
    `cache_dir` and `local_files_only` mean what they do to huggingface_hub. The other options go to the
    plugin that reads the tokenizer.
    """
    options |= {"subfolder": subfolder, "filename": filename}
    options |= {"token": token, "cache_dir": cache_dir, "local_files_only": local_files_only}
    return loading.from_source(Tokenizer.from_spec, source, revision, options)
