"""The inputs on which components go wrong."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product

from hypothesis import strategies as st

from tokfw._components import Model
from tokfw._components.unlisted import UnlistedModel
from tokfw.testing._trial import Inputs

_PARTS = [
    *"ab A0.'-_/ \n\r\t", "  ", "\r\n", "'s", "'LL", "the", "Word", "12345", "?!",
    # Two, three and four bytes; case that changes the length; compatibility forms; marks and joiners
    *"éЖ中か한🙂İßſΣǅﬁ½４٣▁Ġ", "e\u0301", "\u0323", "\u1100\u1161", "कि", "👩\u200d🚀",
    # Spaces and controls on which libraries disagree, and the ends of Unicode
    *"\0\x1c\x7f\x85\xa0\u200b\u2028\u3000\ufeff\ufffd\U0010ffff",
]  # fmt: skip

TOKENS = [
    "a", "b", "", " ", "\n", ".", "'s", "n't", "é", "中", "🙂", "\ufffd",
    "▁", "▁a", "a▁b", "##", "##a", "</w>", "a</w>", "Ġ", "Ġa", "Ċ",
    # The bytes of "é" and of "中", and a byte that UTF-8 never has
    "Ã", "©", "ä¸", "Ń", "ÿ", "<0xC3>", "<0xA9>", "<0xE4>", "<0xB8>", "<0xAD>", "<0xFF>", "<0x20>",
]  # fmt: skip

# One or two characters of each class that a split pattern tells apart.
_CLASSES = "1aSǅ中\u0301!' \n\0"
_MOST_OWN = 60
_LONGEST_OWN = 40


def texts(given: Sequence[str], own: Iterable[str] = ()) -> Inputs:
    """Texts made of the caller's, of the subject's `own` strings, and of awkward parts."""
    familiar = list(dict.fromkeys([*given, *own]))
    parts = list(dict.fromkeys([*_PARTS, *familiar]))
    mixtures = [st.sampled_from(parts), st.sampled_from(parts) | st.characters(codec="utf-8")]
    # A model with a small vocabulary would refuse nearly all the texts of the other two.
    mixtures += [st.sampled_from(familiar)] if familiar else []
    # Long enough to pass a cache's limit for words, and a kernel's buffers on the stack
    long = ["".join(parts), *(part * 300 for part in ("a", " ", "中", *[p[:1] for p in familiar[:1]]))]
    more = st.one_of([st.lists(mixture, min_size=2, max_size=16) for mixture in mixtures])
    return Inputs(["", *parts, *long], more.map("".join))


def class_triples() -> list[str]:
    return list(map("".join, product(_CLASSES, repeat=3)))


def token_lists(tokens: Sequence[str]) -> Inputs:
    fixed = [[], *([token] for token in tokens), list(tokens), list(tokens) * 2]
    return Inputs(fixed, st.lists(st.sampled_from(tokens), min_size=2, max_size=12))


def damaged(content: bytes) -> Inputs:
    """A file's content cut off, or with a stretch changed, repeated or taken out."""

    def changed(start: int, size: int, new: bytes | None) -> bytes:
        old = content[start : start + size]
        return content[:start] + (old * 2 if new is None else new) + content[start + size :]

    news = st.sampled_from([b"", None, b"\n", b" ", b"x", b"-", b"9" * 12, b"\0", b"\xff"])
    places = st.integers(0, len(content))
    more = st.builds(changed, places, st.integers(1, 8), news) | places.map(lambda end: content[:end])
    return Inputs([content[: len(content) * eighths // 8] for eighths in range(1, 8)], more)


def spread(items: Sequence[str]) -> list[str]:
    """A few items from all over a vocabulary."""
    return list(items[:: 1 + len(items) // _MOST_OWN])


def vocab_of(model: Model) -> Mapping[str, int]:
    """Its vocabulary, or a sample of one that is not listed."""
    if not isinstance(model, UnlistedModel):
        return model.get_vocab()
    tokens = model.get_tokens()
    return {tokens[id_]: id_ for id_ in range(0, len(tokens), 1 + len(tokens) // _MOST_OWN)}


def strings_in(spec: object) -> list[str]:
    """The short strings in a component's fields: its marks, delimiters and patterns."""

    def walk(value: object) -> Iterator[str]:
        if isinstance(value, Mapping):
            for key, item in value.items():
                yield from () if key == "type" else walk(item)
        elif isinstance(value, list | tuple):
            for item in value:
                yield from walk(item)
        elif isinstance(value, str) and 0 < len(value) <= _LONGEST_OWN:
            yield value

    return list(islice(walk(spec), _MOST_OWN))
