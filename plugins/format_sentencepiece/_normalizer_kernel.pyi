from tokfw.kernel.base import Rewriter
from tokfw_plugins.format_sentencepiece._normalizer import SentencePieceNormalizer

class NormalizerKernel(Rewriter):
    def __init__(self, normalizer: SentencePieceNormalizer, continuing: bool) -> None: ...
