"""Checks a caller's arguments, and puts them in the manifest's terms."""

import codecs
import re

from tokfw._components import Special
from tokfw._documents._text import check_encoding
from tokfw._encoding.encoder import template_of
from tokfw._errors import InputError, warn
from tokfw._inputs import as_id, as_text
from tokfw._tokenizer import Tokenizer
from tokfw.corpus._fingerprint import definition, fingerprint
from tokfw.corpus._manifest import Identity, Manifest, Options
from tokfw.corpus._megatron import dtype_for

_SIZE = re.compile(r"\s*(\d{1,15}(?:\.\d+)?)\s*(?:([kmg])(i?))?b?\s*", re.IGNORECASE | re.ASCII)
# Whoever writes 64 means megabytes.
_SMALLEST_SHARD = 1000


def size_in_bytes(size: int | str) -> int:
    if not isinstance(size, str):
        number = as_id(size, "the shard size")
    elif match := _SIZE.fullmatch(size):
        power = " kmg".index((match[2] or " ").lower())
        number = round(float(match[1]) * (1024 if match[3] else 1000) ** power)
    else:
        raise InputError(f"{size!r:.60} is no size. Write it as in 500kB, 64MB or 1GiB.")
    if number < _SMALLEST_SHARD:
        raise InputError(f"a shard of {number} bytes is under the least, 1kB. Give a unit, as in 64MB.")
    return number


def check_engine(engine: str, address: str | None, workers: int | None) -> None:
    if engine not in ("threads", "ray"):
        raise InputError(f'the engine must be "threads" or "ray", not {engine!r:.60}')
    if address is not None and engine != "ray":
        raise InputError("an address is that of a Ray cluster, so it needs the engine ray")
    if address is not None and as_text(address, "the address").strip() in ("", "local"):
        raise InputError(f"{address!r} is no cluster's address. Leave it out for a local instance.")
    if workers is not None and as_id(workers, "workers") < 1:
        raise InputError(f"workers must be 1 or more, not {workers}")


def options(
    tok: Tokenizer,
    field: str,
    lines: bool,
    encoding: str | None,
    add_eos: bool,
    add_special_tokens: bool,
    split_special_tokens: bool,
    shard_size: int | str,
    skip_bad: bool,
) -> Options:
    if not isinstance(tok, Tokenizer):
        raise InputError(f"tok must be a Tokenizer, not {tok!r:.60}. To read a file, use tokfw.load.")
    if encoding is not None:
        check_encoding(encoding)
    return Options(
        as_text(field, "the field"),
        bool(lines),
        None if encoding is None else codecs.lookup(encoding).name,
        bool(add_special_tokens),
        bool(split_special_tokens),
        _eos_id(tok, add_special_tokens) if add_eos else None,
        size_in_bytes(shard_size),
        bool(skip_bad),
    )


def _eos_id(tok: Tokenizer, add_special_tokens: bool) -> int:
    if tok.eos_token_id is None:
        raise InputError(
            "the tokenizer names no eos token. Load the model's whole folder, "
            "or name one with --eos-token, or in Python with tok.replace(eos_token=...)."
        )
    last = template_of(tok.post_processor, pair=False)[-1:]
    if add_special_tokens and any(isinstance(part, Special) and part.id == tok.eos_token_id for part in last):
        warn(f"the tokenizer's template ends with {tok.eos_token} already, so each document gets it twice")
    return tok.eos_token_id


def described(tok: Tokenizer, options: Options) -> Manifest:
    """The manifest of a run, as far as it is known before the inputs are read."""
    if not tok.model.cacheable:
        warn("the model's ids are random, as with dropout, so no two runs give the same shards")
    template = template_of(tok.post_processor, pair=False)
    largest = max([tok._vocabulary.id_limit - 1, *(p.id for p in template if isinstance(p, Special))])
    return Manifest(Identity(fingerprint(tok), definition(tok), tok.vocab_size), options, dtype_for(largest))
