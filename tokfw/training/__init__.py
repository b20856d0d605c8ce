"""Learns a vocabulary for any pipeline, adds tokens to one that exists, or shrinks it."""

from tokfw.training._extending import extend, replaced_ids
from tokfw.training._merges import learn_merges
from tokfw.training._pruning import prune
from tokfw.training._training import train

__all__ = ["extend", "learn_merges", "prune", "replaced_ids", "train"]
