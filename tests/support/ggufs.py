"""Writes GGUF files with llama.cpp's own Python package."""

import json

import gguf
import numpy
import real

BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


def write(path, general=(), endianess=gguf.GGUFEndian.LITTLE, architecture="llama", tensors=(), **keys):
    """The keywords are the keys after `tokenizer.ggml.`, and `general` holds any others in full.

    `tensors` gives the number of rows of each, by its name. The file ends before their data.
    """
    writer = gguf.GGUFWriter(path, architecture, endianess=endianess)
    adders = {
        bool: writer.add_bool,
        int: writer.add_uint32,
        str: writer.add_string,
        list: writer.add_array,
        bytes: writer.add_array,
    }
    for key, value in (
        {f"tokenizer.ggml.{key}": value for key, value in keys.items()} | dict(general)
    ).items():
        adders[type(value)](key, value)
    for name, rows in dict(tensors).items():
        writer.add_tensor_info(name, (rows, 8), numpy.dtype("float32"), 32 * rows)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    if tensors:
        writer.write_ti_data_to_file()
    writer.close()
    return path


def read(path):
    """The values of a small file, by their keys less any `tokenizer.ggml.`."""
    fields = gguf.GGUFReader(path).fields
    return {key.removeprefix("tokenizer.ggml."): field.contents() for key, field in fields.items()}


def tiny_llama(**changes):
    """The keys of a vocabulary whose pieces from the id 259 on are ▁, a, b, ab, ▁ab and a user's <go>."""
    tokens = ["<unk>", "<s>", "</s>", *BYTES, "▁", "a", "b", "ab", "▁ab", "<go>"]
    scores = [0.0] * 259 + [-5.0, -6.0, -7.0, -1.0, -2.0, 0.0]
    types = [2, 3, 3] + [6] * 256 + [1] * 5 + [4]
    return {"model": "llama", "tokens": tokens, "scores": scores, "token_type": types} | changes


def llm_jp():
    """The keys that llama.cpp's converter gives LLM-jp's Unigram vocabulary."""
    spec = json.loads(real.tokenizer_json("llm-jp-v2.2").read_bytes())
    tokens, scores = map(list, zip(*spec["model"]["vocab"], strict=True))
    kinds = {token["content"]: 3 for token in spec["added_tokens"]} | dict.fromkeys(BYTES, 6) | {tokens[0]: 2}
    types = [kinds.get(token, 1) for token in tokens]
    return {"model": "llama", "tokens": tokens, "scores": list(map(float, scores)), "token_type": types}
