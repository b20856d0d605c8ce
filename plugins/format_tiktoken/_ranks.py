"""The lines of a rank file as a vocabulary in the byte alphabet, and the merges that the ranks imply."""

import binascii
import hashlib
from itertools import islice, pairwise

from tokfw import LoadError
from tokfw.text import to_alphabet

# Finding a token's merges takes time that grows with the square of its length. Real ones end near 128.
_MAX_TOKEN_BYTES = 1024
# Real files imply two or three merges for each token, but a made-up one can imply a thousand.
_MAX_MERGES = 1 << 22


def digest(lines: list[str]) -> str:
    """The SHA-256 of the file as it was published, with a line feed after each line."""
    return hashlib.sha256("\n".join([*filter(None, map(str.strip, lines)), ""]).encode()).hexdigest()


def read_ranks(lines: list[str]) -> dict[str, int]:
    ranks: dict[str, int] = {}
    taken: set[int] = set()
    for number, line in enumerate(lines, 1):
        if not (fields := line.split()):
            continue
        try:
            encoded, digits = fields
            # Whisper's file spells the empty token "=".
            data = b"" if encoded == "=" else binascii.a2b_base64(encoded, strict_mode=True)
            token, rank = to_alphabet(data), int(digits)
        except ValueError:
            raise _damaged(number, lines, "is not a token in base64 and a rank") from None
        if rank < 0 or rank in taken or token in ranks:
            raise _damaged(number, lines, "repeats a token or a rank, or has a rank below 0")
        if len(data) > _MAX_TOKEN_BYTES:
            raise LoadError(f"line {number} holds a token of more than {_MAX_TOKEN_BYTES} bytes, the limit")
        ranks[token] = rank
        taken.add(rank)
    return ranks


def _damaged(number: int, lines: list[str], fault: str) -> LoadError:
    cause = "cut off" if number == len(lines) else "damaged"
    return LoadError(f"line {number} ({lines[number - 1]!r:.60}) {fault}. The file is {cause}: get it again.")


def derive_merges(ranks: dict[str, int]) -> list[tuple[str, str]]:
    """Every cut of a token into two tokens, by the ranks of the token and of its halves.

    tiktoken joins the neighbours whose concatenation ranks lowest, so this list makes the same choices.
    """
    rank_of = ranks.get
    found = (
        (rank, left, right)
        for token, rank in ranks.items()
        for cut in range(1, len(token))
        if (right := rank_of(token[cut:])) is not None and (left := rank_of(token[:cut])) is not None
    )
    cuts = list(islice(found, _MAX_MERGES + 1))
    if len(cuts) > _MAX_MERGES:
        raise LoadError(f"the ranks imply more than {_MAX_MERGES:,} merges, the limit")
    cuts.sort()
    tokens = dict(zip(ranks.values(), ranks, strict=True))
    return [(tokens[left], tokens[right]) for _, left, right in cuts]


def merge(word: str, ranks: dict[str, int]) -> list[str]:
    """The tokens that tiktoken makes of a short word that is no token itself."""
    parts = list(word)
    while pairs := [(ranks[a + b], i) for i, (a, b) in enumerate(pairwise(parts)) if a + b in ranks]:
        _, at = min(pairs)
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return parts
