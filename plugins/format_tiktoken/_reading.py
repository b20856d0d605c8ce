"""Reads a rank file, and completes it with the encoding that its hash or the user's options name."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokfw import InputError, LoadError, files
from tokfw.specs import Spec
from tokfw_plugins.format_tiktoken import _building, _ranks
from tokfw_plugins.format_tiktoken._encodings import ENCODINGS, Encoding

# Release 0.1 knew only these. A program that loads another file with a pattern expects nothing more.
_KNOWN_UNDER_ANY_PATTERN = ("r50k_base", "p50k_base", "cl100k_base", "o200k_base", "Llama 3")


def read_file(path: Path, options: dict[str, Any]) -> Spec:
    return read_lines(files.read_lines(path), path.name, options)


def read_lines(lines: list[str], file_name: str, options: dict[str, Any]) -> Spec:
    ranks = _ranks.read_ranks(lines)
    pattern, special_tokens = options.pop("pattern", None), options.pop("special_tokens", None)
    name = _encoding_name(options.pop("encoding_name", None), _ranks.digest(lines), file_name, pattern)
    if name is None and pattern is None:
        raise LoadError(
            "a rank file does not hold its split pattern. Pass pattern= (tiktoken's pat_str) and any "
            f"special_tokens=. If this should be one of {', '.join(ENCODINGS)}, it is cut off or changed: "
            "get it again."
        )
    encoding = _with_options(ENCODINGS[name] if name else Encoding("", "", {}), pattern, special_tokens)
    format_ = f"tiktoken rank file ({name})" if name else "tiktoken rank file"
    return _building.spec_of(ranks, encoding, file_name) | {"format": format_}


def _encoding_name(wanted: object, sha256: str, file_name: str, pattern: object) -> str | None:
    """The encoding that the user has named, or else the first that has this file."""
    fitting = [name for name, encoding in ENCODINGS.items() if encoding.sha256 == sha256]
    if wanted is None:
        return next((name for name in fitting if pattern is None or name in _KNOWN_UNDER_ANY_PATTERN), None)
    name = next((name for name in ENCODINGS if _simplified(name) == _simplified(wanted)), None)
    if name is None:
        raise InputError(f"encoding_name must be one of {', '.join(ENCODINGS)}, not {wanted!r:.60}")
    if name not in fitting and pattern is None:  # with a pattern, the user vouches for a changed file
        fault = (
            f"is that of {fitting[0]}" if fitting else "is cut off or changed. Get it again, or pass pattern="
        )
        raise LoadError(f"{file_name} is not the rank file of {name}. It {fault}.")
    return name


def _simplified(name: object) -> str:
    """Lets "whisper-v3" stand for "Whisper v3"."""
    return re.sub("[-_ ]", "", str(name).lower())


def _with_options(encoding: Encoding, pattern: object, special_tokens: object) -> Encoding:
    if pattern is not None:
        if not isinstance(pattern, str) or not pattern:
            raise InputError(f"pattern must be a regular expression as a str, not {pattern!r:.60}")
        encoding = encoding._replace(pattern=pattern)
    if special_tokens is None:
        return encoding
    if not isinstance(special_tokens, Mapping) or not all(
        isinstance(token, str) and token and type(id_) is int and id_ >= 0
        for token, id_ in special_tokens.items()
    ):
        raise InputError(f"special_tokens must map each token to its id, not {special_tokens!r:.60}")
    return encoding._replace(special_tokens=dict(special_tokens))
