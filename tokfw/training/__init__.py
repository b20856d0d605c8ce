"""Learns a vocabulary for any pipeline, or more tokens for one that exists."""

from tokfw.training._extending import extend, replaced_ids
from tokfw.training._merges import learn_merges
from tokfw.training._training import train

__all__ = ["extend", "learn_merges", "replaced_ids", "train"]
