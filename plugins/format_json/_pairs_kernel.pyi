from collections.abc import Callable

def read_pairs(
    text: str, start: int, limit: int, parse_float: Callable[[str], float]
) -> tuple[list[list[str | float]], int] | None: ...
