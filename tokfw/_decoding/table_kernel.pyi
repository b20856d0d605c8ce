from collections.abc import Container, Mapping
from typing import SupportsIndex

from tokfw._decoding.spelling import Speller
from tokfw._decoding.stop_strings import StopStrings

class Table:
    def __init__(
        self,
        id_limit: int,
        tokens: Mapping[int, str],
        special_ids: Container[int],
        speller: Speller,
    ) -> None: ...
    def join(
        self,
        ids: list[object],
        position: int,
        start: bytes,
        skip_special: bool,
        keep_special: bool,
        as_bytes: bool,
    ) -> str | bytes | None: ...

class Stepper:
    def step(self, id: SupportsIndex) -> str: ...
    def _start(
        self, table: Table, skip_special: bool, keep_special: bool, stop_strings: StopStrings | None
    ) -> None: ...
    def _stop(self) -> tuple[int, list[int]]: ...
