"""Turns one text into its tokens. This is the definition, which `_engine` copies in compiled code."""
