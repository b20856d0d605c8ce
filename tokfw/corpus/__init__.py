"""Tokenizes a training corpus into Megatron's shards, and reads them back."""

from tokfw.corpus._reading import Corpus
from tokfw.corpus._run import tokenize
from tokfw.corpus._stream import tokenize_texts
from tokfw.corpus._summary import Summary

__all__ = ["Corpus", "Summary", "tokenize", "tokenize_texts"]
