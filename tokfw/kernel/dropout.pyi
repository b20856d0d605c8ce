from tokfw.kernel.base import ModelKernel

class DropoutKernel(ModelKernel):
    def __init__(self, model: object, dropout: float, *, retries: bool) -> None: ...
