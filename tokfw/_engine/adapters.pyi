from tokfw._components import Normalizer, PreTokenizer
from tokfw.kernel.base import ModelKernel, Rewriter, Splitter

class PythonRewriter(Rewriter):
    def __init__(self, component: Normalizer | PreTokenizer) -> None: ...

class PythonSplitter(Splitter):
    def __init__(self, component: PreTokenizer) -> None: ...

class Alphabet(Rewriter): ...

class WordNumbers(ModelKernel):
    numbers: dict[str, int]
    def __init__(self, first: int) -> None: ...
