from tokfw.kernel.base import ModelKernel
from tokfw_plugins.spm_gguf._model import MergeByScore

class MergeByScoreKernel(ModelKernel):
    def __init__(self, model: MergeByScore) -> None: ...
