from tokfw.kernel.base import Splitter
from tokfw_plugins.split_cl100k._scanner import Cl100kScanner

class Cl100kKernel(Splitter):
    def __init__(self, scanner: Cl100kScanner) -> None: ...
