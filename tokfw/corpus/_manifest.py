"""The content of manifest.json. Every later release must read what this one writes."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, TypeVar

import attrs

from tokfw._components.fields import all_fit
from tokfw._documents._stores import read_bytes, reading
from tokfw._errors import InputError

FORMAT, VERSION = "tokfw-corpus", 1

_T = TypeVar("_T")

Content = tuple[int, tuple[str, ...]]
"""A file's size and checksums."""


# Marks a key that only some manifests have. It is left out of the file while its value is None.
_OPTIONAL = {"optional": True}


@attrs.frozen
class Identity:
    """The tokenizer's two digests, which `_fingerprint` explains, and its size."""

    fingerprint: str
    definition: str
    vocab_size: int


@attrs.frozen
class Options:
    """The options that bear on the shards."""

    field: str
    lines: bool
    encoding: str | None
    add_special_tokens: bool
    split_special_tokens: bool
    eos_token_id: int | None
    shard_size: int
    skip_bad: bool
    chat_template: str | None = attrs.field(default=None, metadata=_OPTIONAL)
    """A digest of the template, if the documents are conversations."""


@attrs.frozen
class Input:
    """An input file. Its format and its bytes make it the same file, wherever it lies."""

    path: str
    format: str
    bytes: int
    crc32: list[str]
    task: int | None = attrs.field(default=None, metadata=_OPTIONAL)
    """The first task that reads it. Release 0.1 did not record this."""
    skipped: list[dict[str, Any]] | None = attrs.field(default=None, metadata=_OPTIONAL)
    """Set during a run, if a finished one had this file already: the file's entries for skipped.jsonl."""

    @property
    def content(self) -> Content:
        return self.bytes, tuple(self.crc32)


@attrs.frozen
class Shard:
    """A shard's name, its totals and the checksums of its files."""

    name: str = attrs.field(validator=attrs.validators.matches_re(re.compile(r"shard-\d{6}-\d{6}")))
    documents: int = attrs.field(validator=attrs.validators.ge(0))
    tokens: int
    bin_sha256: str
    idx_sha256: str
    mask_sha256: str | None = attrs.field(default=None, metadata=_OPTIONAL)
    texts_crc32: str | None = attrs.field(default=None, metadata=_OPTIONAL)
    """The checksum of its texts, if they came from an iterable."""

    @property
    def files(self) -> dict[str, str]:
        """The checksum of each file, by its suffix."""
        checksums = {".bin": self.bin_sha256, ".mask": self.mask_sha256, ".idx": self.idx_sha256}
        return {suffix: checksum for suffix, checksum in checksums.items() if checksum is not None}


@attrs.frozen
class Manifest:
    """A finished run, or one that has begun. That lists only the shards which it took over.

    A run on an iterable of texts has no inputs.
    """

    tokenizer: Identity
    options: Options
    dtype: Literal["uint16", "int32"]
    documents: int = 0
    tokens: int = 0
    skipped: int = 0
    inputs: list[Input] = attrs.Factory(list)
    shards: list[Shard] = attrs.Factory(list)

    def with_shards(self, shards: list[Shard]) -> "Manifest":
        documents, tokens = sum(shard.documents for shard in shards), sum(shard.tokens for shard in shards)
        return attrs.evolve(self, shards=shards, documents=documents, tokens=tokens)

    def plain(self) -> dict[str, Any]:
        return {"format": FORMAT, "version": VERSION} | plain(self)

    def serialized(self) -> bytes:
        return json.dumps(self.plain(), indent=1).encode() + b"\n"


def plain(instance: Any) -> dict[str, Any]:
    """An instance as JSON."""
    return attrs.asdict(instance, filter=lambda field, value: value is not None or not field.metadata)


def structured(cls: type[_T], data: dict[str, Any], **members: object) -> _T:
    """An instance from its JSON. Unknown keys are passed over, so that a later release may add some."""
    values = dict(members)
    for field in attrs.fields(cls):  # type: ignore[arg-type]
        if field.name not in members and (field.name in data or not field.metadata):
            if not all_fit([data[field.name]], field.type):
                raise ValueError(f'"{field.name}" is {data[field.name]!r:.40}')
            values[field.name] = data[field.name]
    return cls(**values)


def read_manifest(path: str) -> Manifest:
    with reading(path):
        content = read_bytes(path)
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f"{path} is not the manifest of a tokfw corpus")
    if data.get("version") != VERSION:
        raise InputError(
            f"{path} has the format version {data.get('version')!r:.20}, and this tokfw knows {VERSION}. "
            "Install a later one."
        )
    try:
        return structured(
            Manifest,
            data,
            tokenizer=structured(Identity, data["tokenizer"]),
            options=structured(Options, data["options"]),
            inputs=[structured(Input, entry) for entry in data["inputs"]],
            shards=[structured(Shard, entry) for entry in data["shards"]],
        )
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error.args[0]}") from error


_FLAGS = {"add_special_tokens": "--no-special-tokens", "eos_token_id": "--add-eos"}


def changed_settings(old: Manifest, new: Manifest) -> Iterator[str]:
    """Each difference that keeps a run from going on with an earlier one's shards."""
    if old.tokenizer.fingerprint != new.tokenizer.fingerprint:
        yield "the tokenizer has changed"
    for name, was in attrs.asdict(old.options).items():
        # A run that has skipped nothing may go on with --skip-bad: its shards would be no different.
        if was == (now := getattr(new.options, name)) or (name == "skip_bad" and now):
            continue
        if name == "chat_template":
            yield (
                "the chat template has changed" if was and now else f"it {'had' if was else 'lacked'} --chat"
            )
        else:
            flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
            yield f"the option {name} ({flag}) was {json.dumps(was)} and is now {json.dumps(now)}"
