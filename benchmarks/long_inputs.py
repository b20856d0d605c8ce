"""Shows that cost is linear: times 1 MB and 10 MB of the most awkward texts, for each family of tokenizer.

Each tokenizer and text has a process of its own. The exit status is 1 if 10 MB take more than 20 times as
long as 1 MB (times under 20 ms count as 20), or more than 1 GB of memory.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

import tokfw

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "support"))
import real

UNITS = {
    "letter": "a",
    "two letters": "ab",
    "spaces": " ",
    "newlines": "\n",
    "digits": "7",
    "Chinese": "猫",
    "marks": "\u0301\u0323",
    "half markers": None,
}
FILES = {"llama2 .model": "vocab/llama2/tokenizer.model", "llama GGUF": "gguf/ggml-vocab-llama-spm.gguf"}
FAMILIES = [
    "gpt2",
    "qwen3",
    "gpt-oss",
    "deepseek-v3",
    "mistral-v1",
    "gemma3",
    "llm-jp-v2.2",
    "bert",
    "t5",
    "xlmr",
    *FILES,
]


def measure(family, kind):
    tok = tokfw.load(real.data_file(FILES[family]) if family in FILES else real.tokenizer_json(family))
    unit = UNITS[kind] or max((token.content for token in tok.added_tokens), key=len)[:-1]
    tok.encode(unit)
    seconds = []
    for size in (1_000_000, 10_000_000):
        text = unit * (size // len(unit.encode()))
        started = time.process_time()
        tok.encode(text)
        seconds.append(time.process_time() - started)
    print(*seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=FAMILIES)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure(*options.measure)
    print("Seconds for 10 MB, and in brackets how many times as long as for 1 MB.\n")
    print(f"| | {' | '.join(UNITS)} | Peak memory |\n{'|---' * (len(UNITS) + 2)}|")
    holds = True
    for family in options.families:
        commands = ([sys.executable, __file__, "--measure", family, kind] for kind in UNITS)
        rows = [[float(figure) for figure in subprocess.check_output(c).split()] for c in commands]
        cells, peak = [f"{long:.2f} ({long / short:.0f})" for short, long, _ in rows], max(r[2] for r in rows)
        print(f"| {family} | {' | '.join(cells)} | {peak:.0f} MB |", flush=True)
        holds &= peak < 1000 and all(long <= 20 * max(short, 0.02) for short, long, _ in rows)
    return not holds


if __name__ == "__main__":
    sys.exit(main())
