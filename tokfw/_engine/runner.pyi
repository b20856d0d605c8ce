from array import array
from collections.abc import Callable

from tokfw._components import Place
from tokfw._engine.lists import Lists
from tokfw._engine.stages import Stages
from tokfw._pipeline.pipeline import Text, Veto
from tokfw._pipeline.traces import Trace

class Runner:
    def __init__(self, stages: Stages, lists: Lists | None, compiled: bool) -> None: ...
    def ids(
        self, text: Text, split_special: bool, place: Place = ..., most: int | None = None, seed: int = 0
    ) -> list[int]: ...
    def trace(
        self,
        text: Text,
        split_special: bool,
        place: Place = ...,
        veto: Veto | None = None,
        most: int | None = None,
        seed: int = 0,
    ) -> Trace: ...
    def trace_start(self, text: str, split_special: bool, place: Place = ...) -> Trace: ...
    def tally(self, texts: list[str], counts: Callable[[], array[int]]) -> None: ...
