from tokfw.kernel.base import ModelKernel
from tokfw_plugins.bpe_bytelevel._model import BPE

class BPEKernel(ModelKernel):
    def __init__(self, model: BPE) -> None: ...
