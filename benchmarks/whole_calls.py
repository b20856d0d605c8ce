"""The calls that programs make beyond text to ids: their inputs, and each library's fastest call for them.

`contestant.py` times them. Each library's function returns a call for each job that the library offers.
"""

import functools

BATCH, MAX_LENGTH, HEAD, WINDOW, STRIDE = 32, 256, 512, 384, 128
FIELDS = ("ids", "attention_mask", "type_ids")
JOBS = ("arrays", "pairs", "words", "windows", "head", "stream")


def inputs_of(job, documents):
    """The inputs of a job. Those of `stream` are still texts, which the caller turns into ids."""
    passages = [part[:2000] for text in documents[::3] for part in text.split("\n\n") if len(part) > 120]
    questions = [passage[:70] for passage in passages[1:]]
    if job in ("arrays", "pairs"):
        items = passages if job == "arrays" else list(zip(questions, passages, strict=False))
        return [items[start : start + BATCH] for start in range(0, len(items) - BATCH, BATCH)]
    if job == "words":
        return [passage.split()[:30] for passage in passages]
    if job == "windows":
        return list(zip(questions, [text[:6000] for text in documents[::6]], strict=False))
    if job == "head":
        whole, size = "\n\n".join(documents), 100_000
        return [whole[start : start + size] for start in range(0, len(whole) - size, size)]
    return documents[::12]


def with_word_ids(encoding):
    return encoding.ids, encoding.word_ids


def windows_of(encoding):
    return [(window.ids, window.offsets) for window in (encoding, *encoding.overflowing)]


def tokfw(path, job):
    import tokfw

    tok, head = tokfw.load(path), tokfw.Truncation(HEAD)
    shape = {"truncation": tokfw.Truncation(MAX_LENGTH), "padding": tokfw.Padding(pad_id=0)}
    strided = tokfw.Truncation(WINDOW, STRIDE, "only_second")

    def arrays(batch):
        return list(tok.encode_arrays(batch, **shape).values())

    return {
        "arrays": arrays,
        "pairs": arrays,
        "words": lambda words: with_word_ids(tok.encode(words, is_pretokenized=True)),
        "windows": lambda pair: windows_of(tok.encode(*pair, truncation=strided)),
        "head": lambda text: tok.encode_fast(text, truncation=head).ids,
        "stream": lambda ids: list(map(tok.decode_stream(skip_special_tokens=False).step, ids)),
    }[job]


def tokenizers(path, job):
    import numpy
    import tokenizers

    tok = tokenizers.Tokenizer.from_file(path)
    if tokenizers.__version__.startswith("0."):
        return with_stored_options(tok, job, tokenizers.decoders.DecodeStream)
    tok, head = tok.compile(), tokenizers.Truncation(max_length=HEAD)
    shape = {"truncation": tokenizers.Truncation(max_length=MAX_LENGTH), "padding": tokenizers.Padding()}

    def arrays(batch):
        rows = tok.encode_batch(batch, **shape)
        return [numpy.stack([numpy.from_dlpack(getattr(row, f"{f}_dlpack")) for row in rows]) for f in FIELDS]

    return {
        "arrays": arrays,
        "pairs": arrays,
        "head": lambda text: tok.encode(text, truncation=head).ids,
        "stream": lambda ids: list(map(tok.decode_stream().step, ids)),
    }[job]


def gigatoken(path, job):
    import gigatoken
    import numpy

    tok = gigatoken.Tokenizer(path)

    def arrays(batch):
        ids, lengths = tok.encode_batch_padded(batch, 0, max_length=MAX_LENGTH, truncate=True)
        mask = numpy.arange(ids.shape[1]) < lengths[:, None]
        return [ids.astype(numpy.int64), mask.astype(numpy.int64), numpy.zeros(ids.shape, numpy.int64)]

    return {"arrays": arrays, "head": lambda text: tok.encode(text)[:HEAD].tolist()}[job]


def fastokens(path, job):
    from fastokens import _native

    return with_stored_options(_native.Tokenizer.from_file(path), job, _native.DecodeStream)


def tokie(path, job):
    import tokie

    return with_stored_options(tokie.Tokenizer.from_json(path), job, None)


def with_stored_options(tok, job, stream_class):
    """The interface of tokenizers 0.23, in which the tokenizer itself holds truncation and padding."""
    import numpy

    if job in ("arrays", "pairs"):
        tok.enable_truncation(MAX_LENGTH)
        tok.enable_padding()
    elif job == "head":
        tok.enable_truncation(HEAD)
    elif job == "windows":
        tok.enable_truncation(WINDOW, stride=STRIDE, strategy="only_second")
    encode_batch = getattr(tok, "encode_batch_fast", tok.encode_batch)

    def arrays(batch):
        rows = encode_batch(batch, add_special_tokens=True)
        return [numpy.array([getattr(row, field) for row in rows], numpy.int64) for field in FIELDS]

    def stream(ids):
        return list(map(functools.partial(stream_class(skip_special_tokens=False).step, tok), ids))

    return {
        "arrays": arrays,
        "pairs": arrays,
        "words": lambda words: with_word_ids(tok.encode(words, is_pretokenized=True)),
        "windows": lambda pair: windows_of(tok.encode(*pair)),
        "head": lambda text: tok.encode(text, add_special_tokens=True).ids,
        "stream": stream,
    }[job]
