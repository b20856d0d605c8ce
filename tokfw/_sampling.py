"""Seeds and random numbers for a model that samples, such as BPE with dropout.

An input's first seed follows from the call's `seed` and from the input's text. Each word that reaches the
model takes the next seed, and draws its random numbers from that alone. So a sample does not depend on
threads, on processes, on the rest of the batch, or on what was encoded before.
"""

from collections.abc import Iterable, Iterator, Sequence

from tokfw._components import Model, Token
from tokfw._errors import InputError
from tokfw._inputs import as_id

_MASK = (1 << 64) - 1
# 2**64 divided by the golden ratio. Its multiples spread evenly over all 64-bit numbers.
_GOLDEN = 0x9E3779B97F4A7C15


def as_seed(seed: object, model: Model) -> int | None:
    """Checks a call's `seed`. It is refused for a random model that could not repeat its sample."""
    if seed is None:
        return None
    number = as_id(seed, "seed")
    if not 0 <= number <= _MASK:
        raise InputError(f"seed must be between 0 and 2**64 - 1, not {number}")
    if not model.cacheable and not takes_random_numbers(model):
        raise InputError(
            f"a seed cannot repeat the samples of {type(model).__name__}: it has no tokenize_at_random()"
        )
    return number


def first_seed(seed: int | None, texts: Iterable[str]) -> int:
    """The seed of an input's first word. `texts` are all the texts of that one input.

    The texts count because one seed often serves a whole epoch. Without them, the first word of every
    document would get the same random numbers.
    """
    if seed is None:
        import random

        return random.getrandbits(64)
    import hashlib

    digest = hashlib.blake2b(seed.to_bytes(8, "little"), digest_size=8)
    for text in texts:
        digest.update(text.encode(errors="surrogatepass") + b"\xff")  # UTF-8 never has this byte
    return int.from_bytes(digest.digest(), "little")


def tokenize_seeded(model: Model, word: str, seed: int) -> Sequence[Token]:
    """The tokens of a word, from a model that is not `cacheable`."""
    if takes_random_numbers(model):
        return model.tokenize_at_random(word, random_numbers(seed).__next__)
    return model.tokenize(word)


def takes_random_numbers(model: Model) -> bool:
    """False also where a subclass has changed `tokenize`, since the inherited method would skip that."""
    for cls in type(model).__mro__:
        if "tokenize_at_random" in vars(cls) or "tokenize" in vars(cls):
            return "tokenize_at_random" in vars(cls) and cls is not Model
    return False


def random_numbers(seed: int) -> Iterator[float]:
    """Numbers from 0 up to but not including 1, by SplitMix64. `kernel/sampling.pxd` gives the same ones."""
    state = _mixed(seed)
    while True:
        state += _GOLDEN
        yield (_mixed(state) >> 11) / (1 << 53)


def _mixed(bits: int) -> int:
    """Scrambles 64 bits, so that numbers that differ in one bit give unrelated results."""
    bits &= _MASK
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _MASK
    return bits ^ bits >> 31
