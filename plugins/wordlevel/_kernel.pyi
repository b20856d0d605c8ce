from tokfw.kernel.base import ModelKernel
from tokfw_plugins.wordlevel._model import WordLevel

class WordLevelKernel(ModelKernel):
    def __init__(self, model: WordLevel) -> None: ...
