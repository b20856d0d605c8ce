from collections.abc import Callable

from tokfw._components import Token
from tokfw._engine.pipeline import Plan
from tokfw.kernel.base import ModelKernel

class Stages:
    def __init__(
        self,
        plans: list[Plan],
        first_of_model: int,
        model: ModelKernel,
        tokenize_in_python: Callable[[str], list[Token]] | None,
        cacheable: bool,
    ) -> None: ...
