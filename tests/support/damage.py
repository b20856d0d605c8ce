"""Damages files at random."""

import random

import tokfw


def damaged(content, rng):
    """The content with one stretch changed, left out or put in. The two ends of a file are hit most."""
    near = rng.randrange(min(len(content), 400))
    at = rng.choice([rng.randrange(len(content)), near, len(content) - 1 - near])
    new = rng.choice(
        [b"", rng.randbytes(1), rng.randbytes(4), b"\xff" * 8, bytes(4), bytes([rng.randrange(13)])]
    )
    return content[:at] + new + content[at + rng.choice([len(new), len(new), len(new), 1]) :]


def count_refused(content, load, trials, seed=0):
    """Loads, uses and saves damaged copies. Any other exception than a TokfwError comes through."""
    rng, refused = random.Random(seed), 0
    for _ in range(trials):
        try:
            tok = load(damaged(content, rng))
            tok.decode(tok.encode("ab of é<s> and\n語").ids)
            tok.to_str()
        except tokfw.TokfwError:
            refused += 1
    return refused
