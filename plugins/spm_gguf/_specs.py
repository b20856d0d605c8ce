"""The normalizers for spaces that both the reader and the writer of GGUF spell."""

from tokfw.specs import regex, replace

PREFIX = {"type": "Prepend", "prepend": "▁"}
MARK_SPACES = replace(" ", "▁")
# llama.cpp's `t5` puts a space before every word if it removes extra ones, and none in a text of spaces.
T5_ONE_SPACE_A_WORD = [
    {"type": "Prepend", "prepend": " "},
    replace(regex(" {2,}"), " "),
    replace(regex(r" \z"), ""),
]
T5_PREFIX = replace(regex(r"\A(?= *[^ ])"), " ")
