"""Times one library at one job, and prints the result as JSON. `speed.py` starts it anew each time.

It imports only the standard library, NumPy and the contestant, so it runs in each peer's own environment.
"""

import hashlib
import json
import os
import sys
import time
from types import SimpleNamespace

import through_transformers
import whole_calls

BARE = {"add_special_tokens": False}


def with_offsets(encoding):
    return encoding.ids, encoding.offsets


def tokfw(path):
    import tokfw

    if not tokfw.accelerated():
        sys.exit("the kernels are not in use")
    tok = tokfw.load(path)
    return SimpleNamespace(
        list=lambda text: tok.encode_fast(text, add_special_tokens=False).ids,
        offsets=lambda text: with_offsets(tok.encode(text, add_special_tokens=False)),
        bulk=lambda texts: tok.encode_batch_flat(texts, **BARE),
        decode=lambda ids: tok.decode(ids, skip_special_tokens=False),
    )


def tokenizers(path):
    import tokenizers

    tok, is_old = tokenizers.Tokenizer.from_file(path), tokenizers.__version__.startswith("0.")
    tok = tok if is_old else tok.compile()
    return SimpleNamespace(
        list=lambda text: tok.encode(text, add_special_tokens=False).ids,
        offsets=lambda text: with_offsets(tok.encode(text, add_special_tokens=False)),
        bulk=lambda texts: (tok.encode_batch_fast if is_old else tok.encode_batch)(texts, **BARE),
        decode=lambda ids: tok.decode(ids, skip_special_tokens=False),
    )


def gigatoken(path):
    import gigatoken

    tok = gigatoken.Tokenizer(path)
    return SimpleNamespace(
        list=lambda text: tok.encode(text).tolist(),
        bulk=tok.encode_batch,
        decode=lambda ids: tok.decode(ids).decode(errors="replace"),
    )


def fastokens(path):
    import fastokens

    tok = fastokens.Tokenizer.from_file(path)
    return SimpleNamespace(
        list=lambda text: tok.encode(text, add_special_tokens=False).ids,
        bulk=tok.encode_batch_flat,
        decode=lambda ids: tok.decode(ids, skip_special_tokens=False),
    )


def tokie(path):
    import tokie

    tok = tokie.Tokenizer.from_json(path)
    return SimpleNamespace(
        list=lambda text: tok.encode(text, add_special_tokens=False).ids,
        offsets=lambda text: with_offsets(tok.encode_with_offsets(text, add_special_tokens=False)),
        bulk=lambda texts: tok.encode_batch_flat(texts, **BARE),
        decode=tok.decode,
    )


def inputs_of(job, calls, texts):
    """The call to time, an input to set it up with, and the inputs that count."""
    if job == "bulk":
        return calls.bulk, ["One", "two"], [texts]
    if job == "decode":
        return calls.decode, calls.list("One"), [calls.list(text) for text in texts]
    return calls.offsets if job == "offsets" else calls.list, "One", texts


def size_of(value):
    """The bytes of UTF-8 in a text or a message, or in lists of them."""
    if isinstance(value, dict):
        return size_of(value["content"])
    return len(value.encode()) if isinstance(value, str) else sum(map(size_of, value))


def seconds_for(call, first, inputs):
    call(first)
    started = time.perf_counter()
    for each in inputs:
        call(each)
    return time.perf_counter() - started


def time_plain_job(library, job, path, documents, share):
    """The speed, and a sample of results to compare with the reference's."""
    texts = documents[::share]
    if job == "short":
        texts = [text[i : i + 80] for text in texts[::4] for i in range(0, len(text), 80)]
    started = time.perf_counter()
    calls = globals()[library](path)
    ids = calls.list("One")
    if job == "load":
        calls.decode(ids)
        speed = 1 / (time.perf_counter() - started)
    else:
        speed = size_of(texts) / 1e6 / seconds_for(*inputs_of(job, calls, texts))
    return speed, [calls.list(text) for text in documents[::40]]


def time_whole_call(library, job, path, documents, share):
    """As `time_plain_job`. The sample holds the job's own results."""
    module = whole_calls if job in whole_calls.JOBS else through_transformers
    call, every = getattr(module, library)(path, job), module.inputs_of(job, documents)
    # A conversation must grow turn by turn, so a smaller share of the inputs is their start.
    first, inputs = every[-1], every[: (len(every) - 1) // share]
    sample = every[:: max(len(every) // 12, 1)]
    megabytes = size_of(inputs) / 1e6
    if job == "stream":
        ids_of = globals()[library](path).list
        first, inputs, sample = ids_of(first), [*map(ids_of, inputs)], [*map(ids_of, sample)]
    speed = megabytes / seconds_for(call, first, inputs)
    results = map(call, sample)
    return speed, ["".join(filter(None, steps)) for steps in results] if job == "stream" else [*results]


def main(library, job, path, corpus, share):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-2 if job == "bulk" else -1 :])
    with open(corpus, encoding="utf-8") as file:
        documents = json.load(file)
    time_job = time_whole_call if job in whole_calls.JOBS + through_transformers.JOBS else time_plain_job
    speed, sample = time_job(library, job, path, documents, int(share))
    plain = json.dumps(sample, default=lambda matrix: matrix.tolist())
    print(json.dumps({"speed": speed, "results": hashlib.sha256(plain.encode()).hexdigest()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
