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
    shortest: int
    longest: int
    def __len__(self) -> int: ...
    def encodings(self, padded_to: int) -> list[Encoding]: ...
    def add_to(self, ids: array[int], bounds: array[int]) -> None: ...
    def fill(self, ids: Any, mask: Any, type_ids: Any, first_row: int, width: int) -> None: ...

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
