"""Tokenizes a training corpus into Megatron's shards, and reads them back."""

from tokfw.corpus._reading import Corpus
from tokfw.corpus._run import Summary, tokenize

__all__ = ["Corpus", "Summary", "tokenize"]
