"""The plugin for vLLM and SGLang.

Each server calls it in all its processes, before it loads a tokenizer, whenever tokfw is installed.
"""

import os


def register() -> None:
    """Applies `patch()` if TOKFW_PATCH is 1."""
    if os.environ.get("TOKFW_PATCH") == "1":
        from tokfw.integrations.transformers import patch

        patch()
