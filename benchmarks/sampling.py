"""The speed of sampling, against tokenizers' BPE dropout and sentencepiece's sampling.

    python benchmarks/sampling.py

Each side encodes the same English documents one at a time, and then as one batch on all cores.
A figure is the best of three runs, in MB of text per second.
"""

import sys
import time
from pathlib import Path

import sentencepiece

import tokfw

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))
import real

STRENGTH = 0.1
TEXTS = real.documents("en")[:100]
MEGABYTES = sum(len(text.encode()) for text in TEXTS) / 1e6


def speed(work):
    def seconds():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return MEGABYTES / min(seconds() for _ in range(3))


def report(name, tok, peer, one, batch):
    sampling = tok.with_sampling(STRENGTH)
    calls = {
        "one at a time": (
            lambda: [sampling.encode(text, seed=1).ids for text in TEXTS],
            lambda: [one(text) for text in TEXTS],
        ),
        "batch": (lambda: [each.ids for each in sampling.encode_batch(TEXTS, seed=1)], lambda: batch(TEXTS)),
    }
    for call, works in calls.items():
        ours, theirs = map(speed, works)
        print(
            f"{name:12} {call:14} tokfw {ours:5.1f}  {peer} {theirs:5.1f}  ratio {ours / theirs:4.1f}",
            flush=True,
        )


def against_tokenizers(name):
    reference = real.theirs(name)
    reference.model.dropout = STRENGTH
    report(
        name,
        real.ours(name),
        "tokenizers",
        lambda text: reference.encode(text).ids,
        lambda texts: [each.ids for each in reference.encode_batch_fast(texts)],
    )


def against_sentencepiece(name):
    path = real.data_file(f"vocab/{name}/tokenizer.model")
    reference = sentencepiece.SentencePieceProcessor(
        str(path), enable_sampling=True, alpha=STRENGTH, nbest_size=-1
    )
    report(name, tokfw.load(path), "sentencepiece", reference.encode, reference.encode)


if __name__ == "__main__":
    print(f"{MEGABYTES:.1f} MB")
    for name in ("gpt2", "qwen3", "mistral-v1"):
        against_tokenizers(name)
    for name in ("llama2", "llm-jp-v2.2"):
        against_sentencepiece(name)
