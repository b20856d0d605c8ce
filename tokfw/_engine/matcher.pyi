from collections.abc import Mapping

from tokfw._added import AddedToken

class Matcher:
    def __init__(self, tokens: Mapping[str, AddedToken]) -> None: ...
