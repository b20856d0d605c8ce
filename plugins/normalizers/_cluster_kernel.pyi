from tokfw import Normalizer
from tokfw.kernel.base import Rewriter

class ClusterKernel(Rewriter):
    def __init__(self, normalizer: Normalizer) -> None: ...
