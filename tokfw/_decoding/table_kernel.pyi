from collections.abc import Container, Iterable

class Table:
    def __init__(
        self, id_limit: int, spellings: Iterable[tuple[int, bytes]], special_ids: Container[int]
    ) -> None: ...
    def text(
        self, ids: list[object], start: int, head: bytes, skip_special: bool, keep_special: bool
    ) -> str | None: ...
