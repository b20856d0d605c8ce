from collections.abc import Callable

from tokfw._encoding.encoder import Encoder

class LastOptions:
    def __init__(self, find: Callable[..., Encoder]) -> None: ...
    def find_encoder(self, *options: object) -> Encoder: ...
