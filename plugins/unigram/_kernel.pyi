from tokfw.kernel.base import ModelKernel
from tokfw_plugins.unigram._model import Unigram

class UnigramKernel(ModelKernel):
    def __init__(self, model: Unigram) -> None: ...

class SamplingKernel(UnigramKernel): ...
