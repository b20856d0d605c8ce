VERSION: int

class Rewriter: ...

class Splitter:
    gapless: bool

class PreTokenizerKernel:
    rewriter: Rewriter | None
    splitter: Splitter | None
    def __init__(self, rewriter: Rewriter | None = None, splitter: Splitter | None = None) -> None: ...

class ModelKernel:
    cutter: Splitter | None
    def before_alphabet(self) -> ModelKernel | None: ...
