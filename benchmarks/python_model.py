"""Races a BPE model in plain Python, behind tokfw's GPT-2 scanner, against the Rust BPE of tokenizers.

Both have GPT-2's vocabulary and turn each document of the `en` corpus into a list of ids, on one thread.
Each round is a new process, so no cache is warm with the text, and the best round counts. The exit status
is 1 if the ids differ, or if the Python model is less than 5 times as fast.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
import time
from itertools import accumulate, pairwise
from pathlib import Path

import attrs

import tokfw

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "support"))
import real

GOAL = 5
NEVER = sys.maxsize


@attrs.frozen
class PlainBPE(tokfw.Model):
    """Joins the neighbours whose merge comes first in the list, until none has a merge."""

    vocab: dict[str, int] = attrs.field(repr=False)
    merges: tuple[tuple[str, str], ...] = attrs.field(repr=False)

    @functools.cached_property
    def _ranks(self) -> dict[tuple[str, str], int]:
        return {pair: rank for rank, pair in enumerate(self.merges)}

    def get_vocab(self) -> dict[str, int]:
        return self.vocab

    def tokenize(self, word: str) -> list[tokfw.Token]:
        rank_of, parts = self._ranks.get, list(word)
        ranks = [rank_of(pair, NEVER) for pair in pairwise(word)]
        while ranks and (best := min(ranks)) != NEVER:
            i = ranks.index(best)
            parts[i] += parts.pop(i + 1)
            del ranks[i]
            if i > 0:
                ranks[i - 1] = rank_of((parts[i - 1], parts[i]), NEVER)
            if i < len(ranks):
                ranks[i] = rank_of((parts[i], parts[i + 1]), NEVER)
        ends = accumulate(map(len, parts))
        return [tokfw.Token(self.vocab[p], end - len(p), end) for p, end in zip(parts, ends, strict=True)]


def python_model():
    gpt2 = real.ours("gpt2")
    return gpt2.replace(model=PlainBPE(gpt2.model.vocab, gpt2.model.merges)).encode


def rust_model():
    return real.theirs("gpt2").encode


RUNNERS = {"tokfw, model in Python": python_model, "tokenizers": rust_model}


def measure(runner: str, documents: int | None) -> dict:
    texts, encode = real.documents("en")[:documents], RUNNERS[runner]()
    encode("Tables that are built at the first call belong to loading.")
    digest, seconds = hashlib.sha256(), 0.0
    for text in texts:
        start = time.perf_counter()
        ids = encode(text).ids
        seconds += time.perf_counter() - start
        digest.update(str(ids).encode())
    return {"speed": sum(len(text.encode()) for text in texts) / seconds / 1e6, "ids": digest.hexdigest()}


def in_new_process(runner: str) -> dict:
    command = [sys.executable, __file__, *sys.argv[1:], "--only", runner]
    env = {**os.environ, "TOKENIZERS_PARALLELISM": "false"}
    return json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout)


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--documents", type=int, help="use only the first so many")
    parser.add_argument("--only", choices=RUNNERS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        print(json.dumps(measure(options.only, options.documents)))
        return None
    rounds = [{runner: in_new_process(runner) for runner in RUNNERS} for _ in range(options.rounds)]
    speeds = {runner: max(results[runner]["speed"] for results in rounds) for runner in RUNNERS}
    for runner, speed in speeds.items():
        print(f"{runner:24}{speed:8.1f} MB/s")
    ours, theirs = speeds.values()
    print(f"{'ratio':24}{ours / theirs:8.1f}")
    if len({result["ids"] for results in rounds for result in results.values()}) > 1:
        return "The ids differ."
    if not tokfw.accelerated():
        return "The compiled kernels are not in use, so the scanner and the cache ran in Python too."
    return None if ours >= GOAL * theirs else f"The ratio is below {GOAL}."


if __name__ == "__main__":
    sys.exit(main())
