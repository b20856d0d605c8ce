"""The interface of tiktoken 0.14, on tokfw. It works without that library.

`from tokfw.integrations import tiktoken` takes the place of `import tiktoken`.
"""

from tokfw.integrations.tiktoken._encoding import Encoding
from tokfw.integrations.tiktoken._names import (
    encoding_for_model,
    encoding_name_for_model,
    get_encoding,
    list_encoding_names,
)

__all__ = ["Encoding", "encoding_for_model", "encoding_name_for_model", "get_encoding", "list_encoding_names"]
