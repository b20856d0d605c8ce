"""Hugging Face transformers on tokfw.

`patch()` makes the tokenizers that a program already uses run on tokfw. `TokfwTokenizer` makes a tokenizer
of transformers from any tokfw tokenizer, such as one whose model is a plugin.
"""

from importlib.util import find_spec

from tokfw._errors import missing_extra

if find_spec("transformers") is None:
    raise missing_extra("transformers", "transformers")

from tokfw.integrations.transformers._patch import admit_the_shell, patch, runs_on_tokfw, unpatch
from tokfw.integrations.transformers._tokenizer import TokfwTokenizer

__all__ = ["TokfwTokenizer", "patch", "runs_on_tokfw", "unpatch"]

admit_the_shell()
