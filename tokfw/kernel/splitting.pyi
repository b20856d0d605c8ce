from collections.abc import Iterable

from tokfw.kernel.base import Splitter

class Literal(Splitter):
    def __init__(self, literal: str) -> None: ...

class Runs(Splitter):
    def __init__(self, ranges: Iterable[tuple[int, int]], most: int | None = None) -> None: ...
