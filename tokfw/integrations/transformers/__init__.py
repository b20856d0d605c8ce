"""Any tokfw tokenizer as a tokenizer of Hugging Face transformers."""

from importlib.util import find_spec

from tokfw._errors import missing_extra

if find_spec("transformers") is None:
    raise missing_extra("transformers", "transformers")

from tokfw.integrations.transformers._tokenizer import TokfwTokenizer

__all__ = ["TokfwTokenizer"]
