"""The methods that `PreTrainedTokenizerBase` leaves to its subclasses."""

import os
from pathlib import Path
from typing import Any, ClassVar

import attrs
import transformers
from transformers.tokenization_utils_base import BatchEncoding, PreTrainedTokenizerBase, TruncationStrategy
from transformers.utils.generic import PaddingStrategy

import tokfw
from tokfw._inputs import as_list
from tokfw._pipeline.pipeline import TextPass
from tokfw._storage.saving import write_whole
from tokfw._tokenizer import check_tokenizer
from tokfw.integrations.transformers._batches import batch_of, columns_of
from tokfw.integrations.transformers._settings import (
    Origin,
    arguments_of,
    defaults_of,
    refuse_pipeline_options,
)

_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


class TokfwTokenizer(PreTrainedTokenizerBase):
    """`TokfwTokenizer(tok)` gives the ids of `tok` wherever transformers wants a tokenizer.

    The keywords are those of any tokenizer in transformers, such as `pad_token` and `model_max_length`.
    """

    vocab_files_names: ClassVar[dict[str, str]] = {  # type: ignore[misc]
        "tokenizer_file": "tokenizer.json",
        "config_file": "config.json",
    }
    is_fast = True  # to transformers this means: it has offsets and word ids

    def __init__(self, tok: tokfw.Tokenizer, **settings: Any) -> None:
        check_tokenizer(tok)
        refuse_pipeline_options(settings)
        self._tokenizer = tok
        if "additional_special_tokens" in settings:
            settings["extra_special_tokens"] = settings.pop("additional_special_tokens")
        defaults = defaults_of(tok)
        super().__init__(**defaults | settings)  # type: ignore[no-untyped-call]
        known = {*tok._vocabulary.added_ids, *(v for k, v in defaults.items() if k.endswith("_token"))}
        named = [*self._special_tokens_map.values(), *self._extra_special_tokens]
        self._add_tokens([t for t in named if t is not None and str(t) not in known], special_tokens=True)

    def __setattr__(self, name: str, value: Any) -> None:
        refuse_pipeline_options({name: value})
        super().__setattr__(name, value)  # type: ignore[no-untyped-call]

    @property
    def backend_tokenizer(self) -> tokfw.Tokenizer:
        """The tokfw tokenizer, with any tokens that were added since."""
        return self._tokenizer

    # Loading and saving

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *inputs: Any, **options: Any) -> Any:
        """From a folder, a hub id or a file in any format, with the settings of tokenizer_config.json."""
        refuse_pipeline_options(options)
        origin = Origin(options.get("subfolder"), options.get("revision"))
        return super().from_pretrained(pretrained_model_name_or_path, *inputs, origin=origin, **options)

    @classmethod
    def convert_to_native_format(cls, **found: Any) -> dict[str, Any]:
        return arguments_of(found)

    def _save_pretrained(
        self,
        save_directory: str | os.PathLike[str],
        file_names: tuple[str, ...],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
    ) -> tuple[str, ...]:
        return (*file_names, *self.save_vocabulary(os.fspath(save_directory), filename_prefix))

    def save_vocabulary(self, save_directory: str, filename_prefix: str | None = None) -> tuple[str, ...]:
        path = Path(
            save_directory, f"{filename_prefix}-tokenizer.json" if filename_prefix else "tokenizer.json"
        )
        tok = self._tokenizer
        if tok.strip_segment_space:  # tokenizer_config.json keeps it
            tok = tok.replace(strip_segment_space=False)
        write_whole(path, tok.to_str().encode())
        return (str(path),)

    # The vocabulary

    def __len__(self) -> int:
        """The number of rows that an embedding needs."""
        return self._tokenizer._vocabulary.id_limit

    @property
    def vocab_size(self) -> int:
        """The model's own tokens, without the added ones."""
        return len(self._tokenizer._vocabulary.model_tokens)

    def get_vocab(self) -> dict[str, int]:
        return self._tokenizer.get_vocab()

    vocab = property(get_vocab)

    def get_added_vocab(self) -> dict[str, int]:
        return dict(self._tokenizer._vocabulary.added_ids)

    added_tokens_encoder = property(get_added_vocab)

    @property
    def added_tokens_decoder(self) -> dict[int, Any]:
        return {
            id_: transformers.AddedToken(token.content, **{flag: getattr(token, flag) for flag in _FLAGS})
            for id_, token in self._tokenizer._vocabulary.added.items()
        }

    def _add_tokens(self, new_tokens: Any, special_tokens: bool = False) -> int:
        present = {token.content: attrs.evolve(token, id=None) for token in self._tokenizer.added_tokens}
        tokens = dict.fromkeys(_added_token(token, special_tokens) for token in new_tokens)
        new = [token for token in tokens if token.content and present.get(token.content) != token]
        if new:
            self._tokenizer = self._tokenizer.with_added_tokens(new)
        return len(new)

    def _convert_token_to_id_with_added_voc(self, token: str) -> int | None:
        id_ = self._tokenizer.token_to_id(token)
        return self._tokenizer.token_to_id(self.unk_token) if id_ is None and self.unk_token else id_

    def _convert_id_to_token(self, index: int) -> str | None:
        return self._tokenizer.id_to_token(index)

    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        ids = ids.tolist() if hasattr(ids, "tolist") else ids
        if isinstance(ids, int):
            return self._convert_id_to_token(ids)
        skipped = set(self.all_special_ids if skip_special_tokens else ())
        return [self._convert_id_to_token(id_) for id_ in map(int, ids) if id_ not in skipped]

    # Encoding

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        return self._tokenizer.count("", "" if pair else None)

    def tokenize(
        self, text: str, pair: str | None = None, add_special_tokens: bool = False, **options: Any
    ) -> list[str]:
        batch: BatchEncoding = self(text, pair, add_special_tokens=add_special_tokens, **options)
        return batch.tokens()

    def _encode_plus(  # type: ignore[override]
        self,
        text: Any,
        text_pair: Any = None,
        *,
        is_split_into_words: bool = False,
        return_tensors: Any = None,
        return_overflowing_tokens: bool = False,
        **call: Any,
    ) -> BatchEncoding:
        items, is_batch = batch_of(text, text_pair, is_split_into_words)
        if call.get("sanitize_control_tokens"):
            return self._encode_sanitized(items, is_batch or bool(return_tensors), return_tensors, call)
        split_special = call.get("split_special_tokens")
        encodings = self._tokenizer.encode_batch(
            items,
            is_pretokenized=is_split_into_words,
            add_special_tokens=call["add_special_tokens"],
            split_special_tokens=self.split_special_tokens if split_special is None else split_special,
            truncation=self._truncation(call),
            padding=self._padding(call),
        )
        columns, encodings = columns_of(encodings, self._column_names(call), return_overflowing_tokens)
        longest: list[int] = max(columns["input_ids"], key=len, default=[])
        self._eventual_warn_about_too_long_sequence(longest, call["max_length"], call.get("verbose", True))
        if not (is_batch or return_tensors or return_overflowing_tokens):
            columns = {name: rows if name == "length" else rows[0] for name, rows in columns.items()}
        return BatchEncoding(columns, encodings, tensor_type=return_tensors)  # type: ignore[arg-type]

    def _truncation(self, call: dict[str, Any]) -> tokfw.Truncation | None:
        if call["truncation_strategy"] == TruncationStrategy.DO_NOT_TRUNCATE:
            return None
        side: Any = self.truncation_side
        return tokfw.Truncation(call["max_length"], call["stride"], call["truncation_strategy"].value, side)

    def _padding(self, call: dict[str, Any]) -> tokfw.Padding | None:
        if call["padding_strategy"] == PaddingStrategy.DO_NOT_PAD:
            return None
        length = call["max_length"] if call["padding_strategy"] == PaddingStrategy.MAX_LENGTH else None
        side: Any = call["padding_side"] or self.padding_side
        multiple = call.get("pad_to_multiple_of")
        return tokfw.Padding(
            length, multiple, side, self.pad_token_id, self.pad_token, self.pad_token_type_id
        )

    def _column_names(self, call: dict[str, Any]) -> list[str]:
        names = ["input_ids"]
        for name in ("token_type_ids", "attention_mask", "special_tokens_mask", "offset_mapping", "length"):
            asked = call.get("return_offsets_mapping" if name == "offset_mapping" else f"return_{name}")
            if asked or (asked is None and name in self.model_input_names):
                names.append(name)
        return names

    def _encode_sanitized(
        self, chats: list[str], as_batch: bool, return_tensors: Any, call: dict[str, Any]
    ) -> BatchEncoding:
        """Chats in which transformers has marked the special tokens that users typed."""
        from transformers.utils.chat_template_utils import encode_marked_chat

        rows = [encode_marked_chat(self, chat) for chat in chats]
        if truncation := self._truncation(call):
            keep, from_left = truncation.max_length, truncation.direction == "left"
            rows = [ids[max(len(ids) - keep, 0) :] if from_left else ids[:keep] for ids in rows]
        names = ("max_length", "pad_to_multiple_of", "padding_side", "return_attention_mask")
        shape: dict[str, Any] = {name: call.get(name) for name in names}
        return self.pad(
            {"input_ids": rows if as_batch else rows[0]},  # type: ignore[arg-type]
            padding=call["padding_strategy"],
            return_tensors=return_tensors,
            **shape,
        )

    def _encode_without_added_tokens(self, text: str) -> list[int]:
        pipeline = self._tokenizer._pipeline
        stages = [*pipeline.normalizers, *pipeline.pre_tokenizers]
        words = pipeline.words(text, TextPass(split_special=True), stages)
        return [token.id for word in words for token in pipeline.tokens_of(word)]

    # Decoding

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        ids = list(map(self._tokenizer.token_to_id, tokens))
        if None in ids:
            return self._tokenizer._detokenizer.text(list(tokens))
        return self._tokenizer.decode(ids, skip_special_tokens=False)  # type: ignore[arg-type]

    def _decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **_: Any,
    ) -> str:
        ids = token_ids["input_ids"] if isinstance(token_ids, dict) else token_ids
        ids = [ids] if isinstance(ids, int) else as_list(ids, "the ids")
        try:
            text = self._tokenizer.decode(ids, skip_special_tokens)
        except tokfw.InputError:  # a model may have more rows than its vocabulary has tokens
            text = self._tokenizer.decode(ids, skip_special_tokens, skip_unknown_ids=True)
            if (lowest := min(ids)) < 0:
                raise tokfw.InputError(
                    f"the id {lowest} at position {ids.index(lowest)} is negative. "
                    "Replace the labels that are masked with pad_token_id."
                ) from None
        if clean_up_tokenization_spaces is None:
            clean_up_tokenization_spaces = self.clean_up_tokenization_spaces
        # transformers spares BPE this step, which would eat spaces that the text really has.
        if clean_up_tokenization_spaces and self._tokenizer.model.type_name != "BPE":
            return self.clean_up_tokenization(text)
        return text


def _added_token(token: Any, special: bool) -> tokfw.AddedToken:
    if isinstance(token, str):
        return tokfw.AddedToken(token, special=special)
    if not hasattr(token, "content"):
        raise tokfw.InputError(f"a token to add must be a str or an AddedToken, not {token!r:.60}")
    flags = {flag: getattr(token, flag) for flag in _FLAGS}
    return tokfw.AddedToken(token.content, **flags | {"special": special or token.special})


class _NoModel(transformers.PreTrainedConfig):  # type: ignore[no-untyped-call]
    """`AutoTokenizer` learns the name of a tokenizer's class only along with that of a model's config."""


transformers.AutoTokenizer.register(_NoModel, TokfwTokenizer)  # type: ignore[no-untyped-call]
