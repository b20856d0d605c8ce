from tokfw.kernel.base import Rewriter, Splitter
from tokfw_plugins.pre_tokenizers._behavior import Behavior

class Cut(Splitter):
    def __init__(self, scanner: Splitter, behavior: Behavior, invert: bool = False) -> None: ...

class ByClass(Splitter):
    def __init__(self, table: bytes, members: str) -> None: ...

class ByScript(Splitter):
    def __init__(self, table: bytes) -> None: ...

class ByLength(Splitter):
    def __init__(self, length: int) -> None: ...

class Marking(Rewriter):
    def __init__(self, mark: str, prepends: bool) -> None: ...
