"""The calls of a program that uses transformers: their inputs, and each library's way to serve them.

`contestant.py` times them. tokenizers serves them by default, and the other libraries patch transformers.
"""

import os

import whole_calls

JOBS = ("call", "line", "chat")
TURNS, CONVERSATIONS = 40, 40


def inputs_of(job, documents):
    batches = whole_calls.inputs_of("arrays", documents)
    if job == "call":
        return batches
    passages = [passage for batch in batches for passage in batch]
    if job == "line":
        return [passage[:120] for passage in passages]
    # A server gets the whole conversation again with each new question.
    turns = [{"role": "assistant" if i % 2 else "user", "content": text} for i, text in enumerate(passages)]
    starts = range(0, TURNS * CONVERSATIONS, TURNS)
    return [turns[start : start + length] for start in starts for length in range(1, TURNS, 2)]


def tokenizers(path, job):
    from transformers import PreTrainedTokenizerFast

    tok = PreTrainedTokenizerFast.from_pretrained(os.path.dirname(path))
    tok.pad_token, tok.padding_side = tok.convert_ids_to_tokens(0), "right"
    shape = {"padding": True, "truncation": True, "max_length": whole_calls.MAX_LENGTH}
    return {
        "call": lambda batch: [
            *tok(batch, return_tensors="np", return_token_type_ids=False, **shape).values()
        ],
        "line": lambda text: tok(text)["input_ids"],
        "chat": lambda messages: tok.apply_chat_template(messages, add_generation_prompt=True)["input_ids"],
    }[job]


def fastokens(path, job):
    import fastokens

    fastokens.patch_transformers()
    return tokenizers(path, job)


def tokfw(path, job):
    import tokfw
    from tokfw.chat import Chat
    from tokfw.integrations.transformers import patch

    if job == "chat":
        chat = Chat(tokfw.load(os.path.dirname(path)))
        return lambda messages: chat.encode(messages, add_generation_prompt=True).ids
    patch()
    return tokenizers(path, job)
