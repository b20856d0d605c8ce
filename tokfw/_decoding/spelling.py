"""The rule for when a token's text can be looked up, in place of running the decoders.

Most decoders treat each token by itself, and say so by defining `spell`. `decode`, streams and
`token_bytes` all ask a `Speller`, so they agree on which tokens need their neighbours.
"""

from tokfw._components import Decoder, defines
from tokfw._growth import MAX_GROWTH
from tokfw.kernel import kernel_of


class Speller:
    """Gives what the `head` of a row of decoders makes of one token.

    The head ends with the first decoder that joins the tokens. The `tail` then gets them as one text.
    For Llama, the head is Replace, ByteFallback and Fuse, and the tail is Strip.
    """

    def __init__(self, decoders: list[Decoder]) -> None:
        joining = (i for i, decoder in enumerate(decoders, 1) if decoder.joins and defines(decoder, "spell"))
        end = next(joining, len(decoders))
        self.head, self.tail = decoders[:end], decoders[end:]
        self.applies = all(defines(decoder, "spell") for decoder in self.head)
        kernels = list(map(kernel_of, self.head))
        self.is_compiled = None not in kernels
        self.steps = [
            (
                (kernel or decoder).spell,
                decoder.added_length if type(decoder).added_length is not Decoder.added_length else None,
                decoder.only_joins and defines(decoder, "only_joins"),
            )
            for decoder, kernel in zip(self.head, kernels, strict=True)
        ]
        reaches = [decoder.reach() if defines(decoder, "reach") else None for decoder in self.tail]
        self.tail_reach = None if None in reaches else sum(filter(None, reaches))
        """How many characters at the start of a text the tail can change. None if it can change any."""

    def spell(self, token: str, first: bool) -> bytes | None:
        """The token's part of the text, in UTF-8. None if the decoders have to run to find it."""
        if not self.applies:
            return None
        longest = MAX_GROWTH * len(token)
        spelling: str | bytes | None = token
        for spell, added_length, only_joins in self.steps:
            if isinstance(spelling, str):
                if added_length and len(spelling) + added_length([spelling]) > longest:
                    return None  # the limit on growth holds for a whole text, so `decode` must judge it
                spelling = spell(spelling, first)
            elif not only_joins:
                return None  # this decoder would get a whole run of bytes as one token
        if isinstance(spelling, str):
            # An empty piece keeps the bytes on its two sides apart, which an empty spelling would not.
            spelling = spelling.encode("utf-8", "surrogatepass") if spelling or first else None
        return bytes(spelling) if isinstance(spelling, bytes) and len(spelling) <= longest else None

    def text(self, token: str) -> str | None:
        """The spelling of a token that is not the first, if it consists of whole characters."""
        spelling = self.spell(token, first=False)
        try:
            return None if spelling is None else spelling.decode()
        except UnicodeDecodeError:
            return None
