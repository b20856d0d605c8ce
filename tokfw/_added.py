"""Added tokens: strings that are cut out of the text and never reach the model."""

import attrs

from tokfw._components.fields import check_options
from tokfw._errors import InputError
from tokfw._inputs import is_text


@attrs.frozen
class AddedToken:
    """A string that becomes one token wherever it stands in a text.

    `special`: decoding can skip it, and `split_special_tokens` makes plain text of it.
    `single_word`: it matches only where no letter, digit or underscore touches it.
    `lstrip`, `rstrip`: it swallows the white space on that side.
    `normalized`: it is normalized, and sought in the normalized text. The default is `not special`.
    `id`: the tokenizer fills it in, with the model's id for this string or else the next free one.
    """

    content: str
    special: bool = attrs.field(default=False, kw_only=True)
    single_word: bool = attrs.field(default=False, kw_only=True)
    lstrip: bool = attrs.field(default=False, kw_only=True)
    rstrip: bool = attrs.field(default=False, kw_only=True)
    normalized: bool = attrs.field(default=attrs.Factory(lambda self: not self.special, True), kw_only=True)
    id: int | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_options(self, InputError)
        if not is_text(self.content):
            raise InputError(f"the added token {self.content!r:.60} has a lone surrogate")
