"""Reads and writes the tokenizer of a GGUF file."""
