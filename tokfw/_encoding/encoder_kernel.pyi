from collections.abc import Callable
from typing import Any

from tokfw._encoding.encoding import Encoding
from tokfw._encoding.frames import Frame

class Direct:
    def __init__(
        self,
        ids: Callable[[str, bool], list[int]],
        split_special: bool,
        before: list[int],
        after: list[int],
        make_frame: Callable[[str, int], Frame],
        otherwise: Callable[[Any, Any], Encoding],
    ) -> None: ...
    def encode(self, text: Any, pair: Any) -> Encoding: ...
