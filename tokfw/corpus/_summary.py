"""What a run reports."""

import time

import attrs

from tokfw._errors import warn
from tokfw.corpus._manifest import Manifest
from tokfw.corpus._megatron import MOST_BLENDED


@attrs.frozen
class Summary:
    """What a folder holds, and what this run did for it."""

    documents: int
    tokens: int
    shards: int
    skipped: int
    """The number of entries in skipped.jsonl."""
    reused_shards: int
    """The number of shards that an earlier run had finished."""
    input_bytes: int
    """What this run encoded, with compression undone."""
    seconds: float


def summarize(manifest: Manifest, reused: int, read: int, started: float) -> Summary:
    shards = len(manifest.shards)
    if not manifest.documents:
        warn("the inputs hold no documents, so there are no shards")
    if shards > MOST_BLENDED:
        warn(f"Megatron blends at most {MOST_BLENDED:,} of these {shards:,} shards. Use tokfw merge-shards.")
    seconds = time.monotonic() - started
    return Summary(manifest.documents, manifest.tokens, shards, manifest.skipped, reused, read, seconds)
