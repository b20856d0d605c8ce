from tokfw.kernel.base import ModelKernel
from tokfw_plugins.wordpiece._model import WordPiece

class WordPieceKernel(ModelKernel):
    def __init__(self, model: WordPiece) -> None: ...
