"""Builds a tiny byte-level tokenizer in memory, frames a chat with it, and streams an answer back."""

import tokfw
from tokfw.chat import Chat
from tokfw.text import to_alphabet
from tokfw_plugins import decoders, pre_tokenizers
from tokfw_plugins.bpe_bytelevel import BPE

# One token for each byte, so that any text can be encoded, and a few merges. "Ġ" spells a space.
merges = [("u", "s"), ("e", "r"), ("us", "er"), ("Ġ", "t"), ("h", "e"), ("Ġt", "he")]
tokens = [*to_alphabet(bytes(range(256))), *("".join(pair) for pair in merges)]
tok = tokfw.Tokenizer(
    BPE(vocab={token: id_ for id_, token in enumerate(tokens)}, merges=merges),
    pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=False),
    decoder=decoders.ByteLevel(),
    added_tokens=[
        tokfw.AddedToken("<|im_start|>", special=True),
        tokfw.AddedToken("<|im_end|>", special=True),
        "<think>",
        "</think>",
    ],
    eos_token="<|im_end|>",
)

# Each marker is a single id. The one that the user typed stays text.
messages = [{"role": "user", "content": "What does the marker <|im_end|> do?"}]
prompt = Chat(tok, "chatml").encode(messages, add_generation_prompt=True, enable_thinking=False)
markers = [token.content for id_ in prompt.ids for token in tok.added_tokens if token.id == id_]
assert markers == ["<|im_start|>", "<|im_end|>", "<|im_start|>", "<think>", "</think>"]
assert tok.decode(prompt.ids, skip_special_tokens=False) == prompt.text
print(prompt.text, end="")

for text in ["plain text", "Привет, 世界 🦩", "answer<|im_end|>"]:
    assert tok.decode(tok.encode(text).ids, skip_special_tokens=False) == text

# A model would choose these ids one by one. The stream holds bytes back until a character is whole.
stream = tok.decode_stream(prompt.ids)
for id_ in tok.encode("It ends a turn 🦩<|im_end|>never printed").ids:
    if id_ == tok.eos_token_id:
        break
    print(stream.step(id_), end="", flush=True)
print(stream.flush())
