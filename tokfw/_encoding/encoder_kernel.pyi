from array import array
from collections.abc import Callable
from typing import Any

from tokfw._encoding.encoder import Item
from tokfw._encoding.encoding import Encoding
from tokfw._encoding.layout import Layout
from tokfw._encoding.sources import Reader
from tokfw._engine.runner import Runner

class Declined(Exception): ...

class Rows:
    longest: int
    def encodings(self, padded_to: int) -> list[Encoding]: ...
    def add_to(self, ids: array[int], bounds: array[int]) -> None: ...

class Matrices:
    by_name: dict[str, Any]
    size: int
    def __init__(self, chunks: list[Rows], layout: Layout, numpy: Any) -> None: ...
    def fill(self, rows: Rows) -> None: ...

class EncoderKernel:
    def __init__(
        self,
        runner: Runner,
        reader: Reader,
        layout: Layout,
        definition: Callable[[object, object, int | None], Encoding],
    ) -> None: ...
    def encode(self, text: object, pair: object, seed: int | None) -> Encoding: ...
    def read(self, items: list[Item], seed: int | None) -> Rows: ...

def size_of(item: Item) -> int: ...
def fit_in(items: list[Item], most: int) -> bool: ...
