"""The `tokfw` command."""

from tokfw.cli._main import main

__all__ = ["main"]
