"""The interface of Hugging Face tokenizers 0.23, on tokfw. It works without that library."""

from tokfw.integrations.tokenizers._added import AddedToken
from tokfw.integrations.tokenizers._encoding import Encoding
from tokfw.integrations.tokenizers._stream import DecodeStream
from tokfw.integrations.tokenizers._tokenizer import Tokenizer

__all__ = ["AddedToken", "DecodeStream", "Encoding", "Tokenizer"]
