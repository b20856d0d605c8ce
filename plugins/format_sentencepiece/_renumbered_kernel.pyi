from collections.abc import Mapping

from tokfw.kernel.base import ModelKernel

class RenumberedKernel(ModelKernel):
    def __init__(self, inner: object, ids: Mapping[int, int], vocab: dict[str, int], unk_id: int) -> None: ...
