"""manifest.json, and how two runs differ. Every later release must read what this one writes."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar

import attrs

from tokfw._components.fields import all_fit
from tokfw._errors import InputError

FORMAT, VERSION = "tokfw-corpus", 1

_T = TypeVar("_T")


@attrs.frozen
class Identity:
    """The tokenizer."""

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


@attrs.frozen
class Input:
    path: str
    format: str
    bytes: int
    crc32: list[str]


@attrs.frozen
class Shard:
    name: str = attrs.field(validator=attrs.validators.matches_re(re.compile(r"shard-\d{6}-\d{6}")))
    documents: int = attrs.field(validator=attrs.validators.ge(0))
    tokens: int
    bin_sha256: str
    idx_sha256: str


@attrs.frozen
class Manifest:
    """A finished run. Without its shards, it describes a run that has begun."""

    tokenizer: Identity
    options: Options
    dtype: Literal["uint16", "int32"]
    documents: int = 0
    tokens: int = 0
    skipped: int = 0
    inputs: list[Input] = attrs.Factory(list)
    shards: list[Shard] = attrs.Factory(list)

    def plain(self) -> dict[str, Any]:
        return {"format": FORMAT, "version": VERSION} | attrs.asdict(self)

    def serialized(self) -> bytes:
        return json.dumps(self.plain(), indent=1).encode() + b"\n"


def structured(cls: type[_T], data: dict[str, Any], **members: object) -> _T:
    """An instance from its JSON. Unknown keys are passed over, so that a later release may add some."""
    values = {}
    for field in attrs.fields(cls):  # type: ignore[arg-type]
        if field.name not in members and not all_fit([data[field.name]], field.type):
            raise ValueError(f'"{field.name}" is {data[field.name]!r:.40}')
        values[field.name] = members.get(field.name, data[field.name])
    return cls(**values)


def read_manifest(path: Path) -> Manifest:
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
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


_FLAGS = {
    "add_special_tokens": "--no-special-tokens",
    "eos_token_id": "--add-eos",
}


def changed_options(old: Options, new: Options) -> Iterator[str]:
    for name, was in attrs.asdict(old).items():
        if was != (now := getattr(new, name)):
            flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
            yield f"the option {name} ({flag}) was {json.dumps(was)} and is now {json.dumps(now)}"


def changed_inputs(old: list[Input], new: list[Input]) -> Iterator[str]:
    """Content and order count, and paths do not: inputs may be moved, or mounted elsewhere."""

    def content(entry: Input) -> object:
        return entry.format, entry.bytes, tuple(entry.crc32)

    before, after = list(map(content, old)), list(map(content, new))
    if before == after:
        return
    known, kept = set(before), set(after)
    was_at, is_at = {entry.path: content(entry) for entry in old}, {entry.path for entry in new}
    changes = [f"the input {e.path} has changed" for e in new if was_at.get(e.path, content(e)) != content(e)]
    changes += [f"the input {e.path} is new" for e in new if e.path not in was_at and content(e) not in known]
    changes += [f"the input {e.path} is gone" for e in old if e.path not in is_at and content(e) not in kept]
    if not changes:
        same_number = len(old) == len(new)
        yield "the inputs are in another order" if same_number else f"{len(old)} inputs are now {len(new)}"
    yield from changes[:5]
    if changes[5:]:
        yield f"{len(changes) - 5} more inputs differ"
