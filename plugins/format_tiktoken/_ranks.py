"""The lines of a rank file as a vocabulary in the byte alphabet."""

import binascii
import hashlib
from itertools import pairwise

from tokfw import LoadError
from tokfw.text import to_alphabet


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
        ranks[token] = rank
        taken.add(rank)
    return ranks


def _damaged(number: int, lines: list[str], fault: str) -> LoadError:
    cause = "cut off" if number == len(lines) else "damaged"
    return LoadError(f"line {number} ({lines[number - 1]!r:.60}) {fault}. The file is {cause}: get it again.")


def merge(word: str, ranks: dict[str, int]) -> list[str]:
    """The tokens that tiktoken makes of a short word that is no token itself."""
    parts = list(word)
    while pairs := [(ranks[a + b], i) for i, (a, b) in enumerate(pairwise(parts)) if a + b in ranks]:
        _, at = min(pairs)
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return parts
