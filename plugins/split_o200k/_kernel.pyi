from tokfw.kernel.base import Splitter
from tokfw_plugins.split_o200k._scanner import O200kScanner

class O200kKernel(Splitter):
    def __init__(self, scanner: O200kScanner) -> None: ...
