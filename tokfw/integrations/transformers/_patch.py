"""Makes the fast tokenizers of transformers run on tokfw."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import tokenizers
import tokenizers.decoders
from transformers import tokenization_utils_base
from transformers.tokenization_utils_tokenizers import TokenizersBackend

import tokfw
from tokfw.integrations import tokenizers as shell
from tokfw.integrations.transformers._backend import Backend, adopted
from tokfw.integrations.transformers._calls import encode_call, options_of

Method = Callable[..., Any]

_NATIVE_STREAM = tokenizers.decoders.DecodeStream
# The methods that `patch` has replaced, by name.
_replaced: dict[str, Method] = {}


def patch() -> None:
    """From now on, each fast tokenizer that transformers makes runs on tokfw. It keeps its class.

    One whose pipeline tokfw cannot run exactly stays on tokenizers, with a warning. Calling this again
    does nothing.
    """
    for name, wrap in {"__init__": _adopting, "_encode_plus": _with_shortcut}.items():
        if name not in _replaced:
            _replaced[name] = getattr(TokenizersBackend, name)
            setattr(TokenizersBackend, name, wrap(_replaced[name]))
    _replace_streams(in_package="")


def unpatch() -> None:
    """Undoes `patch`. The tokenizers that were made meanwhile go on running on tokfw.

    A module that has imported `DecodeStream` by name keeps tokfw's, which takes both kinds of backend.
    """
    if not _replaced:
        return
    while _replaced:
        setattr(TokenizersBackend, *_replaced.popitem())
    tokenizers.decoders.DecodeStream = _NATIVE_STREAM  # type: ignore[misc]


def runs_on_tokfw(tokenizer: object) -> bool:
    """Whether tokfw does the encoding and decoding for this tokenizer of transformers."""
    backend = getattr(tokenizer, "_tokenizer", None)
    return (
        backend._running() is not None
        if isinstance(backend, Backend)
        else isinstance(backend, shell.Tokenizer)
    )


def admit_the_shell() -> None:
    """Lets transformers' own code take the shell's objects, where it would insist on those of tokenizers.

    `TokfwTokenizer` needs this without `patch`. It changes no result for any other tokenizer.
    """
    _replace_streams(in_package="transformers.")  # `parse_response` streams the ids that it is given
    # `BatchEncoding` tells one encoding from a list of them by this type.
    vars(tokenization_utils_base)["EncodingFast"] = tokenizers.Encoding | shell.Encoding


def _replace_streams(in_package: str) -> None:
    """tokenizers' stream is compiled code that takes no other backend, and modules import it by name."""
    for name, module in list(sys.modules.items()):
        # Looking into `__dict__` wakes no module that imports its members lazily.
        names = getattr(module, "__dict__", {}) if name.startswith(in_package) else {}
        if names.get("DecodeStream") is _NATIVE_STREAM:
            names["DecodeStream"] = shell.DecodeStream


def _adopting(init: Method) -> Method:
    @functools.wraps(init)
    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        init(self, *arguments, **keywords)
        self._tokenizer = adopted(self._tokenizer)

    return __init__


def _with_shortcut(encode_plus: Method) -> Method:
    @functools.wraps(encode_plus)
    def _encode_plus(self: Any, text: Any, text_pair: Any = None, *arguments: Any, **call: Any) -> Any:
        backend = self._tokenizer
        is_usual = not arguments and not call.get("sanitize_control_tokens") and _has_usual_steps(type(self))
        if is_usual and type(backend) is Backend and _is_input(text) and (tok := backend._running()):
            try:
                options = options_of(self, call)
                backend._keep_options(options)
                return encode_call(self, tok, text, text_pair, options, call)
            except tokfw.InputError:
                pass  # the long way raises the error that programs expect
        return encode_plus(self, text, text_pair, *arguments, **call)

    return _encode_plus


def _is_input(text: Any) -> bool:
    return isinstance(text, str) or (isinstance(text, list | tuple) and len(text) > 0)


def _has_usual_steps(cls: Any) -> bool:
    """Whether a class overrides none of the methods that the shortcut passes over."""
    return (
        cls._convert_encoding is TokenizersBackend._convert_encoding
        and cls.set_truncation_and_padding is TokenizersBackend.set_truncation_and_padding
    )
