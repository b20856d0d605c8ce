"""Races tokfw against five Rust libraries, and prints a Markdown table. docs/performance.md has the method.

The peers are installed into environments of their own on the first run. Linux only.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from chart import bar_chart

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests" / "support"))
import real  # noqa: E402

REFERENCE = "tokenizers 0.23.3"
OLD = ["tokenizers==0.23.3", "gigatoken==0.10.0", "fastokens==0.3.5", "tokie==0.1.4"]
OLD += ["transformers==5.27.1", "jinja2", "numpy"]
PEERS = {
    REFERENCE: OLD,
    "tokenizers 1.0.0": ["tokenizers==1.0.0", "numpy"],
    "gigatoken 0.10.0": OLD,
    "fastokens 0.3.5": OLD,
    "tokie 0.1.4": OLD,
}
FOUR = ["gpt2", "qwen3", "bert", "xlmr"]
JOBS = {
    "list": (
        ["gpt2", "qwen3", "gpt-oss", "mistral-v1", "llm-jp-v2.2", "bert", "xlmr"],
        ["en", "multi", "code"],
    ),
    "pattern": (["qwen3"], ["en", "multi"]),
    "offsets": (FOUR, ["en", "multi"]),
    "short": ([*FOUR, "mistral-v1"], ["en"]),
    "bulk": ([*FOUR, "mistral-v1"], ["en"]),
    "arrays": (["bert", "xlmr", "roberta", "qwen3"], ["en"]),
    "pairs": (["bert", "xlmr", "roberta"], ["en"]),
    "words": (["bert", "xlmr"], ["en"]),
    "windows": (["bert", "roberta"], ["en"]),
    "head": (["bert", "qwen3"], ["en"]),
    "stream": (["qwen3", "mistral-v1"], ["en"]),
    "decode": (FOUR, ["en"]),
    "call": (["bert", "qwen3"], ["en"]),
    "line": (["bert", "qwen3"], ["en"]),
    "chat": (["qwen3", "llama3"], ["en"]),
    "load": (FOUR, ["en"]),
}
# No model has this split pattern, so no library can have a hand-written scanner for it.
PATTERN = r" ?[\p{L}\p{M}]+(?:['-]\p{L}+)?|\p{N}{1,2}| ?[^\s\p{L}\p{M}\p{N}]{1,4}\n*|\s+(?!\S)|\s+"


def python_with(packages):
    home = real.CACHE / "peers" / packages[0]
    ready = home / "ready"
    if not ready.exists() or ready.read_text().split() != packages:
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([home / "bin" / "pip", "install", "--quiet", *packages], check=True)
        ready.write_text(" ".join(packages))
    return home / "bin" / "python"


def write_tokenizer(job, name, folder):
    """Writes the files that the job loads, and returns the path of the tokenizer.json."""
    path = Path(shutil.copyfile(real.tokenizer_json(name), folder / "tokenizer.json"))
    if job == "pattern":
        spec = json.loads(path.read_bytes())
        spec["pre_tokenizer"]["pretokenizers"][0]["pattern"] = {"Regex": PATTERN}
        path.write_text(json.dumps(spec))
    if job == "chat":
        shutil.copy(real.data_file(f"vocab/{name}/tokenizer_config.json"), folder)
    return path


def attempt(library, job, path, corpus):
    """None where a peer does not offer this job for this tokenizer."""
    python = python_with(PEERS[library]) if library in PEERS else sys.executable
    share = "12" if library == REFERENCE else "1"  # it is slow, and as slow on less text
    arguments = [library.split()[0], job, path, corpus, share]
    done = subprocess.run([python, HERE / "contestant.py", *arguments], capture_output=True, text=True)
    if done.returncode and library in ("tokfw", REFERENCE):
        sys.exit(f"{library} failed at {job} with {path}:\n{done.stderr}")
    return None if done.returncode else json.loads(done.stdout.splitlines()[-1])


def race(job, name, corpus, rounds):
    """The best speed of each library whose results are the reference's."""
    path = write_tokenizer(job, name, Path(tempfile.mkdtemp(prefix=name, dir=corpus.parent)))
    first = {library: attempt(library, job, path, corpus) for library in ["tokfw", *PEERS]}
    speeds = {k: r["speed"] for k, r in first.items() if r and r["results"] == first[REFERENCE]["results"]}
    if "tokfw" not in speeds:
        sys.exit(f"tokfw's results differ from the reference's at {job} with {name}")
    for _ in range(rounds - 1):
        for library in speeds:
            speeds[library] = max(speeds[library], attempt(library, job, path, corpus)["speed"])
    return speeds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--tokenizers", nargs="+", choices=real.NAMES)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="an SVG file for the job `list` on `en`")
    options = parser.parse_args()
    bars = {}
    with tempfile.TemporaryDirectory() as folder:
        for corpus in ("en", "multi", "code"):
            Path(folder, corpus).write_text(json.dumps(real.documents(corpus)))
        print(f"| Job | Tokenizer | Text | tokfw | Fastest exact peer | Ratio | {REFERENCE} |\n{'|---' * 7}|")
        for job in options.jobs:
            names, corpora = JOBS[job]
            ratios = []
            for name, corpus in ((n, c) for n in options.tokenizers or names for c in corpora):
                speeds = race(job, name, Path(folder, corpus), options.rounds)
                peer = max(speeds.keys() - {"tokfw"}, key=speeds.get)
                ratios.append(speeds["tokfw"] / speeds[peer])
                shown = {k: f"{1e3 / v:.0f} ms" if job == "load" else f"{v:.1f}" for k, v in speeds.items()}
                cells = [job, name, corpus, shown["tokfw"], f"{shown[peer]} ({peer})", f"{ratios[-1]:.2f}"]
                print(f"| {' | '.join(cells)} | {shown[REFERENCE]} |", flush=True)
                if (job, corpus) == ("list", "en"):
                    bars[name] = [speeds["tokfw"], speeds[peer], speeds[REFERENCE]]
            print(f"| **{job}** | geometric mean | | | | **{statistics.geometric_mean(ratios):.2f}** | |")
    if options.chart:
        title = "English text to lists of ids, on one core (MB/s)"
        options.chart.write_text(bar_chart(title, ["tokfw", "fastest exact peer", REFERENCE], bars))


if __name__ == "__main__":
    main()
