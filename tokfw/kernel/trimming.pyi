from collections.abc import Container

class SpaceTrimmer:
    def __init__(self, has_prefix_space: bool) -> None: ...
    def trim_all(
        self, tokens: list[str], offsets: list[tuple[int, int]], firsts: Container[int]
    ) -> list[tuple[int, int]]: ...
