"""GPT-2's post-processor, which adds no token and trims offsets."""

import attrs

from tokfw import PostProcessor, hookimpl
from tokfw.text import trim_spaces

__all__ = ["ByteLevel"]


@attrs.frozen
class ByteLevel(PostProcessor):
    """With `trim_offsets`, takes a token's spaces off its span: "Ġcat" at (3, 7) is reported at (4, 7).

    `add_prefix_space` says that the first token's one space was not in the text, so its span does not
    hold it. `use_regex` has no effect here; files have it.
    """

    add_prefix_space: bool = True
    trim_offsets: bool = True
    use_regex: bool = True

    @property
    def trims(self) -> bool:
        return self.trim_offsets

    def trim(self, token: str, start: int, end: int, first: bool) -> tuple[int, int]:
        if not self.trim_offsets:
            return start, end
        return trim_spaces(token, start, end, first and self.add_prefix_space)

    def kernel(self) -> object:
        from tokfw.kernel.trimming import SpaceTrimmer

        return SpaceTrimmer(self.add_prefix_space)


@hookimpl
def tokfw_components() -> list[type[PostProcessor]]:
    return [ByteLevel]
