"""What post-processors need to know about a token's text."""

from tokfw._errors import LoadError
from tokfw.text._alphabet import BYTE_ALPHABET
from tokfw.text._unicode import WHITE_SPACE

_SPACES = WHITE_SPACE + BYTE_ALPHABET[ord(" ")]


def trim_spaces(token: str, start: int, end: int, has_prefix_space: bool) -> tuple[int, int]:
    """A token's span without its spaces: "Ġcat" at (3, 7) gives (4, 7).

    With `has_prefix_space`, one space in front was not in the text, so the span does not hold it.
    """
    leading = len(token) - len(token.lstrip(_SPACES))
    trailing = len(token) - len(token.rstrip(_SPACES))
    if not (has_prefix_space and leading == 1):
        start = min(start + leading, end)
    return start, max(end - trailing, start) if trailing <= end else end


def as_token_and_id(value: object) -> tuple[str, int]:
    """An attrs converter for a field that files hold as a token and its id, such as `["[SEP]", 102]`."""
    match value:
        case [str(token), int(id_)] if type(id_) is int and 0 <= id_ < 2**32:
            return token, id_
    raise LoadError(f'a special token is a token and its id, such as ["[SEP]", 102], not {value!r:.60}')
