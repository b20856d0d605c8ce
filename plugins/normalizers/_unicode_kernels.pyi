from collections.abc import Callable, Iterable, Sequence
from typing import TypedDict

from tokfw.kernel.base import Rewriter
from tokfw_plugins.normalizers._charsmap import Charsmap

class Rules(TypedDict, total=False):
    dropped: Iterable[tuple[int, int]]
    padded: Iterable[tuple[int, int]]
    decomposed: dict[str, str]
    stripped: Iterable[tuple[int, int]]
    replaced: dict[str, str]

class CharacterKernel(Rewriter):
    def __init__(self, ascii: Sequence[str], rules: Callable[[], Rules]) -> None: ...

class FormKernel(Rewriter):
    def __init__(self, form: str) -> None: ...

class PrecompiledKernel(Rewriter):
    def __init__(self, charsmap: Charsmap, short_size: int) -> None: ...
