"""Checks a caller's arguments, and puts them in the manifest's terms."""

import codecs
import hashlib
import json
import re

import attrs

from tokfw._components import Special
from tokfw._documents._text import check_encoding
from tokfw._encoding.templates import template_of
from tokfw._errors import InputError, warn
from tokfw._inputs import as_id, as_text
from tokfw._tokenizer import Tokenizer
from tokfw.corpus._fingerprint import definition, fingerprint
from tokfw.corpus._folder import Earlier, Folder
from tokfw.corpus._manifest import Identity, Manifest, Options, changed_settings
from tokfw.corpus._megatron import dtype_for

_SIZE = re.compile(r"\s*(\d{1,15}(?:\.\d+)?)\s*(?:([kmg])(i?))?b?\s*", re.IGNORECASE | re.ASCII)
# A size under this is a forgotten unit, as in 64 for 64MB.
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


def text_options(
    tok: Tokenizer, add_eos: bool, add_special_tokens: bool, split_special: bool | None, shard_size: int | str
) -> Options:
    """The options of a run on texts, with the defaults for all that concerns files."""
    if not isinstance(tok, Tokenizer):
        raise InputError(f"tok must be a Tokenizer, not {tok!r:.60}. To read a file, use tokfw.load.")
    return Options(
        field="text",
        lines=False,
        encoding=None,
        add_special_tokens=bool(add_special_tokens),
        split_special_tokens=tok.split_special_tokens if split_special is None else bool(split_special),
        eos_token_id=_eos_id(tok, add_special_tokens) if add_eos else None,
        shard_size=size_in_bytes(shard_size),
        skip_bad=False,
    )


def with_reading(options: Options, field: str, lines: bool, encoding: str | None, skip_bad: bool) -> Options:
    if encoding is not None:
        check_encoding(encoding)
        encoding = codecs.lookup(encoding).name
    field = as_text(field, "the field")
    return attrs.evolve(options, field=field, lines=bool(lines), encoding=encoding, skip_bad=bool(skip_bad))


def with_chat(options: Options, tok: Tokenizer, template: str | None) -> Options:
    """The options of a run on conversations. The digest covers what rendering takes from the tokenizer."""
    own = tok.chat_template
    sources = [template, own if own is None or isinstance(own, str) else dict(own), dict(tok.named_tokens)]
    digest = hashlib.sha256(json.dumps(sources, sort_keys=True).encode()).hexdigest()
    field = "messages" if options.field == "text" else options.field
    return attrs.evolve(options, field=field, chat_template=f"sha256:{digest}")


def check_chat(chat: bool, template: str | None, frames_texts: bool) -> None:
    if template is not None and not chat:
        raise InputError("a template frames conversations, so it needs --chat")
    if chat and frames_texts:
        raise InputError(
            "--add-eos, --no-special-tokens and --split-special-tokens do not go with --chat, "
            "where the chat template alone writes special tokens"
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


def described(tok: Tokenizer, options: Options, folder: Folder, earlier: Earlier | None) -> Manifest:
    """The manifest of a run, as far as it is known before the inputs are read. It must fit an earlier run."""
    if tok._pipeline.is_random:
        warn("the tokenizer's ids are random, as with dropout, so no two runs give the same shards")
    template = template_of(tok.post_processor, pair=False)
    largest = max([tok._vocabulary.id_limit - 1, *(p.id for p in template if isinstance(p, Special))])
    dtype = earlier.manifest.dtype if earlier else dtype_for(largest)
    run = Manifest(Identity(fingerprint(tok), definition(tok), tok.vocab_size), options, dtype)
    if earlier:
        folder.refuse(changed_settings(earlier.manifest, run))
    return run
