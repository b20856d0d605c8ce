"""tokfw inside other libraries, and in their place.

`transformers` needs the extra of that name. `tokenizers` and `tiktoken` copy the interfaces of those two
libraries, and need neither.
"""

__all__: list[str] = []
