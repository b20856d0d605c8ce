"""Targets for generation: the compiled step of a stream, and chat with its kernel."""

import datetime

from composing import ByteComposer
from twins import REFUSED, outcome

import tokfw
from tokfw._decoding.detokenizer import Detokenizer
from tokfw._decoding.stream import DecodeStream
from tokfw.chat import Chat
from tokfw.chat._messages import checked_messages
from tokfw.chat._sandbox import Sandbox
from tokfw.chat._template import Template, usual_sandbox
from tokfw.text import to_alphabet
from tokfw_plugins import decoders
from tokfw_plugins.wordlevel import WordLevel

BYTES = b"a \n\xc3\xa9\xe2\x96\x81\xf0\x9f\xed\xa0\xff"
WORDS = ["a", "▁", "▁a", "##s", "é", "猫" * 9, "a" * 15, "a" * 16, *(f"<0x{byte:02X}>" for byte in BYTES)]
DECODERS = [
    decoders.ByteLevel(),
    decoders.ByteFallback(),
    decoders.Fuse(),
    decoders.Metaspace(),
    decoders.Replace("▁", " "),
    decoders.Replace("a", ""),
    decoders.Strip(" ", 2),
    decoders.WordPiece(),
]


def fuzz_streams(data):
    """The compiled stream gives the steps of the Python one."""
    composer = ByteComposer(data)
    chain = composer.choices(DECODERS, k=composer.randrange(5))
    spelt = [to_alphabet(bytes(composer.choices(BYTES, k=1 + composer.randrange(4)))) for _ in range(8)]
    vocab = {token: id_ for id_, token in enumerate(dict.fromkeys(WORDS + spelt))}
    special = tokfw.AddedToken("<s>", special=True)
    tok = tokfw.Tokenizer(WordLevel(vocab, "a"), decoder=chain or None, added_tokens=[special])
    skip_special, skip_unknown, strip = composer.flags("special", "unknown", "strip").values()
    stop = composer.sample(["a a", "é", "猫猫a"], composer.randrange(3))
    prompt = composer.choices(range(tok.vocab_size), k=composer.randrange(4))
    options = {"skip_unknown_ids": skip_unknown, "strip_segment_space": strip, "stop": stop}
    ours = tok.decode_stream(prompt, skip_special, **options)
    python = DecodeStream(
        Detokenizer(tok._vocabulary, tok.decoder), prompt, skip_special, skip_unknown, strip, stop
    )
    for id_ in composer.choices(range(-1, tok.vocab_size + 1), k=composer.randrange(60)):
        assert outcome(ours.step, id_) == outcome(python.step, id_), (chain, prompt, options, id_)
    assert (outcome(ours.flush), ours.stopped) == (outcome(python.flush), python.stopped)


CHAT_TOKENIZER = tokfw.load("demo").with_added_tokens(["<think>", "</think>"])
PIECES = ["<|im_start|>", "<|im_end|>", "<think>", "</think>", "<|im_", "end|>", "a", " ", "\n", "猫"]
VALUES = ["m.content", "m['role']", "ns.text", "loop.index", "m.tool_calls", "eos_token", "m.missing"]
FORMS = [
    "(@ + @ + @)",
    "(@ ~ @)",
    "(@ - 1)",
    "(@ | trim)",
    "(@ | safe)",
    "(@ | tojson)",
    "@.strip(@)",
    "@.rstrip()",
    "@.startswith(@)",
    "@.split(@)[-1]",
    "@[1:]",
    "(@ if @ == @ else @)",
    "(@ | replace(@, @))",
]


def expression(composer, depth):
    if depth and composer.random() > 0.4:
        first, *rest = composer.choice(FORMS).split("@")
        return first + "".join(expression(composer, depth - 1) + part for part in rest)
    return composer.choice([*VALUES, *map(repr, PIECES)])


def message(composer):
    role = composer.choice(["user", "assistant", "assistant", "system", "tool"])
    content = "".join(composer.choices(PIECES, k=composer.randrange(4)))
    calls = {"tool_calls": [{"name": composer.choice(PIECES)}]} if composer.random() > 0.8 else {}
    return {"role": role, "content": content} | calls


def fuzz_chat(data):
    """The kernel gives Python's text and labels. A mask and spans fit the ids, or the mask is refused."""
    composer = ByteComposer(data)
    messages = [message(composer) for _ in range(composer.randrange(6))]
    body = "".join("{{ " + expression(composer, 2) + " }}" for _ in range(1 + composer.randrange(4)))
    body = composer.choice(["<|im_start|>{{ m.role }}\n@<|im_end|>", "@"]).replace("@", body)
    prompt = composer.choice(["", "{{ '<|im_start|>assistant\n' if add_generation_prompt }}"])
    source = "{% set ns = namespace(text='t') %}{% for m in messages %}" + body + "{% endfor %}" + prompt

    def rendered(sandbox):
        variables = {"messages": checked_messages(messages, traced=True), "eos_token": "<|im_end|>"}
        text, labels, _, rounds = Template(source, sandbox).render(variables, datetime.datetime.min, True)
        return text, labels, rounds

    assert outcome(rendered, usual_sandbox()) == outcome(rendered, Sandbox()), (source, messages)
    ending = composer.choice([{}, {"add_generation_prompt": True}, {"continue_final_message": True}])
    encoding = Chat(CHAT_TOKENIZER, source).encode(messages, **ending)
    assert CHAT_TOKENIZER.decode(encoding.ids, skip_special_tokens=False) == encoding.text
    mask = outcome(lambda: encoding.assistant_mask)
    assert mask is REFUSED or len(mask) == len(encoding)
    assert len(encoding.message_spans) == len(messages)
    assert all(0 <= start <= end <= len(encoding) for start, end in encoding.message_spans), (
        source,
        messages,
    )
