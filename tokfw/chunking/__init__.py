"""Cuts a text into slices that each fit a number of tokens."""

from tokfw.chunking._chunker import Chunk, chunk

__all__ = ["Chunk", "chunk"]
