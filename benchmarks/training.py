"""Races tokfw's training against the trainers of tokenizers, and extends GPT-2 for Thai.

8,000 tokens are learnt from every third document of the `en` corpus, with the pipelines and the added
tokens of GPT-2, BERT and T5. Each run is a new process, and tokenizers may use all cores.
The exit status is 1 if a goal is missed.
"""

import argparse
import json
import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import tokenizers

import tokfw
from tokfw.text import BYTE_ALPHABET
from tokfw.training import extend, train

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "support"))
import real

VOCAB_SIZE, THAI_TOKENS = 8000, 2000
MOST_TOKENS = 1.01  # times those of the reference
REPEATS, MOST_MEMORY = 4, 1.1  # for so many times the text, at most so many times the memory
TRAINERS: dict[str, tuple[Any, dict[str, Any]]] = {
    "gpt2": (tokenizers.trainers.BpeTrainer, {"initial_alphabet": list(BYTE_ALPHABET)}),
    "bert": (tokenizers.trainers.WordPieceTrainer, {}),
    "t5": (tokenizers.trainers.UnigramTrainer, {"unk_token": "<unk>"}),
}


class Run(NamedTuple):
    saved: str
    seconds: float
    cpu_seconds: float


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def every_third(first: int, limit: int | None) -> Iterator[str]:
    with real.data_file("corpus/en.jsonl").open(encoding="utf-8") as lines:
        yield from (json.loads(line)["text"] for line in islice(lines, first, limit, 3))


def run_ours(name: str, limit: int | None) -> Run:
    tok, texts = real.ours(name), list(every_third(0, limit))
    start, cpu = time.perf_counter(), time.process_time()
    trained = train(tok, texts, VOCAB_SIZE)
    times = time.perf_counter() - start, time.process_time() - cpu
    return Run(trained.to_str(), *times)


def run_theirs(name: str, limit: int | None) -> Run:
    tok, texts = real.theirs(name), list(every_third(0, limit))
    special = [token.content for _, token in sorted(tok.get_added_tokens_decoder().items())]
    kind, options = TRAINERS[name]
    trainer = kind(vocab_size=VOCAB_SIZE, special_tokens=special, show_progress=False, **options)
    start, cpu = time.perf_counter(), time.process_time()
    tok.train_from_iterator(texts, trainer)
    times = time.perf_counter() - start, time.process_time() - cpu
    return Run(tok.to_str(), *times)


def peak_megabytes(name: str, limit: int | None, repeats: int) -> float:
    """Of the whole process. Linux only: `ru_maxrss` would start from the peak of the parent."""
    train(real.ours(name), (text for _ in range(repeats) for text in every_third(0, limit)), VOCAB_SIZE)
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


def reference_ids(saved: str, texts: list[str]) -> list[list[int]]:
    tok = tokenizers.Tokenizer.from_str(saved)
    return [tok.encode(text).ids for text in texts]


def race(name: str, limit: int | None) -> dict[str, bool]:
    ours, theirs = in_new_process(run_ours, name, limit), in_new_process(run_theirs, name, limit)
    once, repeated = (in_new_process(peak_megabytes, name, limit, repeats) for repeats in (1, REPEATS))
    unseen, tok = list(every_third(1, limit)), tokfw.Tokenizer.from_str(ours.saved)
    ids = [tok.encode(text).ids for text in unseen]
    ratio = sum(map(len, ids)) / sum(map(len, reference_ids(theirs.saved, unseen)))
    times = [f"{run.seconds:.1f} ({run.cpu_seconds:.1f})" for run in (ours, theirs)]
    print(
        f"| {name} | {times[0]} | {times[1]} | {ratio - 1:+.2%} | {once:.0f} | {repeated:.0f} |", flush=True
    )
    return {
        f"{name}: as fast as tokenizers": ours.seconds <= theirs.seconds,
        f"{name}: at most {MOST_TOKENS - 1:.0%} more tokens": ratio <= MOST_TOKENS,
        f"{name}: memory does not grow with the text": repeated <= MOST_MEMORY * once,
        f"{name}: the same ids in tokenizers": ids == reference_ids(ours.saved, unseen),
    }


def extend_for_thai() -> dict[str, bool]:
    texts = [text for text in real.documents("multi") if sum("ก" <= c <= "๛" for c in text) > len(text) / 2]
    old, unseen = real.ours("gpt2"), texts[1::2]
    new = extend(old, texts[::2], THAI_TOKENS)
    ids = [new.encode(text).ids for text in unseen]
    before, after = sum(map(old.count, unseen)), sum(map(len, ids))
    print(f"\nGPT-2 with {THAI_TOKENS} tokens for Thai: {before:,} tokens before, {after:,} after")
    return {
        "Thai: at most half the tokens": after <= before / 2,
        "Thai: the same ids in tokenizers": ids == reference_ids(new.to_str(), unseen),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, help="use only the first so many of `en`, for a quick check")
    limit = parser.parse_args().documents
    print(
        f"| pipeline | tokfw, s (CPU) | tokenizers, s (CPU) | tokens | peak MB | with {REPEATS}x the text |"
    )
    print("|---" * 6 + "|")
    goals = {goal: met for name in TRAINERS for goal, met in race(name, limit).items()} | extend_for_thai()
    for goal, met in goals.items():
        if not met:
            print(f"Missed: {goal}")
    return 0 if all(goals.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
