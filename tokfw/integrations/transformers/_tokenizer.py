"""A fast tokenizer of transformers whose whole pipeline comes from tokfw, plugins included."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import transformers
from transformers.tokenization_utils_base import BatchEncoding, PreTrainedTokenizerBase
from transformers.tokenization_utils_tokenizers import TokenizersBackend

import tokfw
from tokfw._storage.saving import write_whole
from tokfw._tokenizer import check_tokenizer
from tokfw.integrations.tokenizers import Tokenizer as Shell
from tokfw.integrations.tokenizers._added import as_added_token, fields_of
from tokfw.integrations.transformers._backend_view import BackendView
from tokfw.integrations.transformers._calls import encode_call, options_of
from tokfw.integrations.transformers._settings import (
    END_OPTIONS,
    PIPELINE_OPTIONS,
    arguments_of,
    defaults_of,
    origin_of,
    refuse_pipeline_options,
    take,
    template_ends,
)
from tokfw.sequences import members


class TokfwTokenizer(TokenizersBackend):
    """`TokfwTokenizer(tok)` gives the ids of `tok` wherever transformers wants a fast tokenizer.

    The keywords are those of any tokenizer in transformers, such as `pad_token` and `model_max_length`.
    """

    vocab_files_names: ClassVar[dict[str, str]] = {  # type: ignore[misc]
        "tokenizer_file": "tokenizer.json",
        "config_file": "config.json",
    }
    is_fast = True
    _tokenizer: Shell

    def __init__(self, tok: tokfw.Tokenizer, **settings: Any) -> None:
        check_tokenizer(tok)
        refuse_pipeline_options(settings)
        self._tokenizer = Shell(tok)
        if "additional_special_tokens" in settings:
            settings["extra_special_tokens"] = settings.pop("additional_special_tokens")
        ends = take(settings, END_OPTIONS)
        defaults = defaults_of(tok)
        # The constructor of the fast class is passed over. It would give a pipeline without a post-processor
        # one, and make an added token of each role token, so the ids would no longer be those of `tok`.
        PreTrainedTokenizerBase.__init__(self, **defaults | settings)  # type: ignore[no-untyped-call]
        known = {*tok._vocabulary.added_ids, *(v for k, v in defaults.items() if k.endswith("_token"))}
        named = [*self._special_tokens_map.values(), *self._extra_special_tokens]
        self._add_tokens([t for t in named if t is not None and str(t) not in known], special_tokens=True)
        self._describe_pipeline()
        self._set_ends(ends)

    def _describe_pipeline(self) -> None:
        """Sets the attributes that programs expect of each fast tokenizer."""
        self.backend = "tokenizers"  # processors and pipelines take this to mean that it has offsets
        stages = members(self._tok.pre_tokenizer)
        vars(self)["add_prefix_space"] = any(getattr(stage, "add_prefix_space", False) for stage in stages)
        first, last = template_ends(self._tok)
        self._add_bos_token = first is not None and first == self.bos_token
        self._add_eos_token = last is not None and last == self.eos_token

    def _set_ends(self, wanted: Mapping[str, bool]) -> None:
        """Sets `add_bos_token` or `add_eos_token` only where it differs, since that replaces the template."""
        for name, value in wanted.items():
            if value != getattr(self, name):
                setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        refuse_pipeline_options({name: value})
        super().__setattr__(name, value)  # type: ignore[no-untyped-call]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(state["_tokenizer"], tokfw.Tokenizer):  # as release 0.1 pickled it
            self._tokenizer = Shell(state["_tokenizer"])
            self._describe_pipeline()

    @property
    def _tok(self) -> tokfw.Tokenizer:
        return self._tokenizer._current()

    @property
    def backend_tokenizer(self) -> tokfw.Tokenizer:  # type: ignore[override]
        """The tokfw tokenizer, with any tokens that were added since."""
        return BackendView.of(self._tok)

    # Loading and saving

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *inputs: Any, **options: Any) -> Any:
        """From a folder, a hub id or a file in any format, with the settings of tokenizer_config.json.

        An option that changes the pipeline, such as `add_prefix_space`, goes to `tokfw.load`.
        """
        ends, changes = take(options, END_OPTIONS), take(options, PIPELINE_OPTIONS)
        # transformers passes these two on to `convert_to_native_format`, with the files that it has found.
        options |= {"origin": origin_of(options), "pipeline_options": changes}
        tokenizer = super().from_pretrained(pretrained_model_name_or_path, *inputs, **options)
        tokenizer._set_ends(ends)
        vars(tokenizer).update(changes)  # programs read them back
        return tokenizer

    @classmethod
    def convert_to_native_format(cls, **found: Any) -> dict[str, Any]:  # type: ignore[override]
        """The constructor's arguments, for the files that `from_pretrained` has found."""
        return arguments_of(found)

    def _save_pretrained(
        self,
        save_directory: str | os.PathLike[str],
        file_names: tuple[str, ...],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
    ) -> tuple[str, ...]:
        return (*file_names, *self.save_vocabulary(os.fspath(save_directory), filename_prefix))

    def save_vocabulary(self, save_directory: str, filename_prefix: str | None = None) -> tuple[str]:
        """Writes tokenizer.json, and returns its path."""
        name = f"{filename_prefix}-tokenizer.json" if filename_prefix else "tokenizer.json"
        path = Path(save_directory, name)
        tok = self._tok.replace(strip_segment_space=False, split_special_tokens=False)  # the config has these
        write_whole(path, tok.to_str().encode())
        return (str(path),)

    # The vocabulary

    def __len__(self) -> int:
        """The number of rows that an embedding needs."""
        return self._tok._vocabulary.id_limit

    @property
    def added_tokens_decoder(self) -> dict[int, Any]:
        """The added tokens by id, each as an `AddedToken` of transformers."""
        added = self._tok._vocabulary.added
        return {id_: transformers.AddedToken(**fields_of(token)) for id_, token in added.items()}

    def _convert_token_to_id_with_added_voc(self, token: str) -> int | None:  # type: ignore[override]
        # The inherited method never returns if the unknown token is itself unknown.
        id_ = self._tok.token_to_id(token)
        return self._tok.token_to_id(self.unk_token) if id_ is None and self.unk_token else id_

    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        """The token of an id, or those of a list or an array of ids. An id that has none gives None."""
        ids, token_of = ids.tolist() if hasattr(ids, "tolist") else ids, self._tok.id_to_token
        if isinstance(ids, int):
            return token_of(ids)
        skipped = set(self.all_special_ids if skip_special_tokens else ())
        return [token_of(id_) for id_ in map(int, ids) if id_ not in skipped]

    def train_new_from_iterator(
        self,
        text_iterator: Iterable[Any],
        vocab_size: int,
        length: int | None = None,
        new_special_tokens: Iterable[Any] | None = None,
        special_tokens_map: Mapping[str, str] | None = None,
        **options: Any,
    ) -> "TokfwTokenizer":
        """A tokenizer with the same pipeline and settings, and a vocabulary that tokfw learns from the texts.

        `special_tokens_map` renames special tokens. The other options go to `tokfw.training.train`.
        """
        from tokfw.integrations.tokenizers._training import texts_of
        from tokfw.training import train

        renames, new = special_tokens_map or {}, list(new_special_tokens or ())
        tok = tokfw.Tokenizer.from_spec(_renamed(self._tok.to_spec(), renames)) if renames else self._tok
        options.pop("show_progress", None)
        tok = train(
            tok, texts_of(text_iterator), vocab_size, [as_added_token(t, True) for t in new], **options
        )
        settings = {name: getattr(self, name, value) for name, value in self.init_kwargs.items()}
        settings |= self.special_tokens_map | {"extra_special_tokens": [*self.extra_special_tokens, *new]}
        return type(self)(tok, **_renamed(settings, renames))

    # Encoding and decoding

    def tokenize(
        self, text: str, pair: str | None = None, add_special_tokens: bool = False, **options: Any
    ) -> list[str]:
        """The tokens of a text or a pair. The options are those of a call."""
        batch: BatchEncoding = self(text, pair, add_special_tokens=add_special_tokens, **options)
        return batch.tokens()

    def _encode_plus(self, text: Any, text_pair: Any = None, **call: Any) -> BatchEncoding:  # type: ignore[override]
        if call.get("sanitize_control_tokens"):
            return super()._encode_plus(text, text_pair, **call)
        return encode_call(self, self._tok, text, text_pair, options_of(self, call), call)

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        """The text of these tokens, as `decode` gives it for their ids."""
        ids = list(map(self._tok.token_to_id, tokens))
        if None in ids:
            return self._tok._detokenizer.text(list(tokens))
        return self._tok.decode(ids, skip_special_tokens=False)  # type: ignore[arg-type]


def _renamed(data: Any, renames: Mapping[str, str]) -> Any:
    """Plain data in which each string that is an old name, as a key or as a value, has its new name."""
    if isinstance(data, dict):
        return {_renamed(key, renames): _renamed(value, renames) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_renamed(item, renames) for item in data]
    return renames.get(data, data) if isinstance(data, str) else data


class _NoModel(transformers.PreTrainedConfig):  # type: ignore[no-untyped-call]
    """`AutoTokenizer` learns the name of a tokenizer's class only along with that of a model's config."""


transformers.AutoTokenizer.register(_NoModel, TokfwTokenizer)  # type: ignore[no-untyped-call]
