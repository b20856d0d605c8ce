"""Makes the fast tokenizers of transformers run on tokfw.

`patch` wraps three methods of their base class. `__init__` swaps the backend once transformers has built it.
The other two only save time: without them, the new backend gives the same results.
"""

import functools
import inspect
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
# The options that `__call__` hands to `_encode_plus` as they are.
_PASSED_ON = {
    *("add_special_tokens", "split_special_tokens", "verbose", "return_tensors", "return_length"),
    *(
        "return_attention_mask",
        "return_token_type_ids",
        "return_special_tokens_mask",
        "return_offsets_mapping",
    ),
}

# What `patch` has replaced: a class or a module, a name, and its value. None stands for an inherited method.
_replaced: list[tuple[object, str, object]] = []


def patch() -> None:
    """From now on, each fast tokenizer that transformers makes runs on tokfw. It keeps its class.

    One whose pipeline tokfw cannot run exactly stays on tokenizers, with a warning. Calling this again
    does nothing.
    """
    if _replaced:
        return
    for name, wrap in {"__init__": _adopting, "__call__": _quick_call, "_encode_plus": _quick_encode}.items():
        _replaced.append((TokenizersBackend, name, vars(TokenizersBackend).get(name)))
        setattr(TokenizersBackend, name, wrap(getattr(TokenizersBackend, name)))
    _replaced.extend((module, "DecodeStream", _NATIVE_STREAM) for module in _replace_streams(in_package=""))


def unpatch() -> None:
    """Undoes `patch`. The tokenizers that were made meanwhile go on running on tokfw."""
    while _replaced:
        owner, name, value = _replaced.pop()
        if value is None:
            delattr(owner, name)
        else:
            setattr(owner, name, value)


def runs_on_tokfw(tokenizer: object) -> bool:
    """Whether tokfw does the encoding and decoding for this tokenizer of transformers."""
    backend = getattr(tokenizer, "_tokenizer", None)
    return isinstance(backend, shell.Tokenizer) and backend._running() is not None


def admit_the_shell() -> None:
    """Lets transformers' own code take the shell's objects, where it would insist on those of tokenizers.

    `TokfwTokenizer` needs this without `patch`. It changes no result for any other tokenizer.
    """
    _replace_streams(in_package="transformers.")  # `parse_response` streams the ids that it is given
    # `BatchEncoding` tells one encoding from a list of them by this type.
    vars(tokenization_utils_base)["EncodingFast"] = tokenizers.Encoding | shell.Encoding


def _replace_streams(in_package: str) -> list[Any]:
    """Gives tokfw's stream to the modules that hold that of tokenizers, and returns those modules.

    That stream is compiled code which takes no other backend, and modules import it by name.
    """
    holders: list[Any] = [
        module
        for name, module in list(sys.modules.items())
        # A static look-up does not wake a module that is loaded lazily.
        if name.startswith(in_package)
        and inspect.getattr_static(module, "DecodeStream", None) is _NATIVE_STREAM
    ]
    for module in holders:
        module.DecodeStream = shell.DecodeStream
    return holders


def _adopting(init: Method) -> Method:
    @functools.wraps(init)
    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        init(self, *arguments, **keywords)
        self._tokenizer = adopted(self._tokenizer)

    return __init__


def _quick_call(call: Method) -> Method:
    """`__call__` takes longer to work out that nothing is to be padded or cut than tokfw takes for a line."""

    @functools.wraps(call)
    def __call__(self: Any, text: Any = None, *arguments: Any, **options: Any) -> Any:
        is_plain = type(text) is str and not arguments and _PASSED_ON.issuperset(options)
        if is_plain and type(self._tokenizer) is Backend and _has_usual_call(type(self)):
            return self._encode_plus(text, **options)
        return call(self, text, *arguments, **options)

    return __call__


def _quick_encode(encode_plus: Method) -> Method:
    """Puts `_calls` in the place of transformers' loop over the encodings."""

    @functools.wraps(encode_plus)
    def _encode_plus(self: Any, text: Any, text_pair: Any = None, *arguments: Any, **call: Any) -> Any:
        backend = self._tokenizer
        has_text = isinstance(text, str) or (isinstance(text, list | tuple) and len(text) > 0)
        is_plain = has_text and not arguments and not call.get("sanitize_control_tokens")
        if (
            is_plain
            and type(backend) is Backend
            and _has_usual_loop(type(self))
            and (tok := backend._running())
        ):
            try:
                options = options_of(self, call)
                backend._keep_options(options)
                return encode_call(self, tok, text, text_pair, options, call)
            except tokfw.InputError:
                pass  # the long way raises the error that programs expect
        return encode_plus(self, text, text_pair, *arguments, **call)

    return _encode_plus


def _has_usual_call(cls: Any) -> bool:
    """Whether a class adds nothing to the steps that `_quick_call` passes over."""
    return (
        cls._encode_plus is TokenizersBackend._encode_plus
        and cls._get_padding_truncation_strategies is TokenizersBackend._get_padding_truncation_strategies
        and not hasattr(cls, "_switch_to_input_mode")  # as translation models have
    )


def _has_usual_loop(cls: Any) -> bool:
    """Whether a class adds nothing to the steps that `_quick_encode` passes over."""
    return (
        cls._convert_encoding is TokenizersBackend._convert_encoding
        and cls.set_truncation_and_padding is TokenizersBackend.set_truncation_and_padding
    )
