"""Races `tokfw corpus` on 1 GB of JSON Lines against `encode_batch_flat` on the same text, on two cores.

The input is the `en` corpus over and over, so both sides run with warm word caches. The command's time is
that of its whole process; that of `encode_batch_flat` leaves out loading and parsing. The best round counts.
The exit status is 1 if the command has under half the speed, if its memory reaches 200 MB or grows with the
input, or if Ray's files differ from those of threads.
"""

import argparse
import filecmp
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import tokfw

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "support"))
import real  # noqa: E402

LOOPBACK_ONLY = ["sh", ROOT / "scripts" / "loopback-only"]
CORES = 2
LEAST_SPEED, MOST_MEMORY, MOST_GROWTH = 0.5, 200e6, 1.2
BATCH = 32 << 20


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    memory: int


def write_input(path, size):
    with path.open("wb") as file, real.data_file("corpus/en.jsonl").open("rb") as lines:
        while file.tell() < size:
            file.write(lines.readline())
            if not lines.peek(1):
                lines.seek(0)
    return path


def run_command(tokenizer, source, folder, *options, launcher=()):
    shutil.rmtree(folder, ignore_errors=True)
    os.sync()  # or the command's fsync would wait for the input too
    command = [*launcher, sys.executable, "-P", "-m", "tokfw", "corpus", tokenizer, source, "-o", folder]
    started = time.perf_counter()
    with subprocess.Popen(
        [*command, "--workers", str(CORES), *options], stdout=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("tokfw corpus failed")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def run_flat(tok, source):
    """Its seconds, and the number of its tokens."""
    seconds = tokens = 0
    with source.open("rb") as file:
        while texts := [json.loads(line)["text"] for line in file.readlines(BATCH)]:
            started = time.perf_counter()
            ids, _ = tok.encode_batch_flat(texts, threads=CORES)
            seconds, tokens = seconds + time.perf_counter() - started, tokens + len(ids)
    return seconds, tokens


def are_equal(one, other):
    names = sorted(os.listdir(one))
    return (
        names == sorted(os.listdir(other)) and filecmp.cmpfiles(one, other, names, shallow=False)[0] == names
    )


def ray_agrees(tokenizer, source, scratch, options):
    trial = subprocess.run([*LOOPBACK_ONLY, "true"], capture_output=True, text=True)
    if trial.returncode:
        print(f"Ray is skipped: it needs a network namespace with only loopback ({trial.stderr.strip()})")
        return True
    cost = run_command(
        tokenizer, source, scratch / "ray", *options, "--engine", "ray", launcher=LOOPBACK_ONLY
    )
    equal = are_equal(scratch / "threads", scratch / "ray")
    report("corpus, Ray", source, cost.seconds, "the same bytes" if equal else "OTHER BYTES")
    return equal


def report(name, source, seconds, remark):
    print(f"{name:20}{source.stat().st_size / 1e6 / seconds:8.1f} MB/s{seconds:8.2f} s   {remark}")


def race(name, size, rounds, scratch):
    tokenizer, folder = real.tokenizer_json(name), scratch / "threads"
    # 64 MB for 1 GB, so that a quarter of any input still keeps every worker busy.
    options = ["--shard-size", str(min(64_000_000, size * 64 // 1000))]
    quarter = run_command(tokenizer, write_input(scratch / "quarter.jsonl", size // 4), folder, *options)
    source = write_input(scratch / "whole.jsonl", size)
    # A child's peak memory counts its parent's, so these come before this process loads anything.
    costs = [run_command(tokenizer, source, folder, *options) for _ in range(rounds)]
    cost, memory = min(costs), max(cost.memory for cost in costs)
    tok = tokfw.load(tokenizer)
    flat, tokens = min(run_flat(tok, source) for _ in range(rounds))
    written = json.loads((folder / "manifest.json").read_bytes())["tokens"]

    report("encode_batch_flat", source, flat, f"{tokens} tokens")
    report("corpus, threads", source, cost.seconds, f"{written} tokens, {cost.cpu_seconds:.1f} s of CPU")
    agrees = ray_agrees(tokenizer, source, scratch, options)
    print(f"speed: {flat / cost.seconds:.2f} of encode_batch_flat's; the goal is {LEAST_SPEED}")
    print(f"memory: {memory / 1e6:.0f} MB, and {quarter.memory / 1e6:.0f} MB for a quarter of the input")
    is_lean = memory < min(MOST_MEMORY, MOST_GROWTH * quarter.memory)
    return agrees and written == tokens and flat / cost.seconds >= LEAST_SPEED and is_lean


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokenizer", choices=real.NAMES, default="gpt2")
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    with tempfile.TemporaryDirectory() as scratch:
        return not race(arguments.tokenizer, arguments.megabytes * 10**6, arguments.rounds, Path(scratch))


if __name__ == "__main__":
    sys.exit(main())
