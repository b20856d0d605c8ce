"""Texts on which tokenizers go wrong."""

import random

from hypothesis import strategies as st

ADVERSARIAL = [
    "", " ", "   ", "\n", "\r\n\r\n", "\t\t", "x", " x", "x ", "x  y   z  ", "x\n\n y", "x \r\n", " \n\t\n z",
    "It's what they'RE for, isn'T it'ſ", "'' 'll' l’eau", "a <= b ; c . d", "7 42 512 4096 1234567890",
    "6.02e+23 ४२ ³¼ Ⅻ", "r2d2 c3po", "y   2048", "parseXMLFile ÉCOLE ǅungla", "/etc//hosts\n/\n", "?!\n\n… --",
    "def f(x):\n\t\treturn -x", "naïve nai\u0308ve o\u0302\u0323 \u0308z", "ΣΟΦΟΣ İzmir ẞ ﬂy Å", "Добрый день.",
    "صباح الخير", "नमस्ते दुनिया", "東京は晴れ、ｶﾞｷﾞです。", "你好，世界！", "안녕 \u1100\u1161\u11a8", "สวัสดีครับ",
    "🙂 👩‍🚀 🇧🇷 \U0001fae9 ✌️", "x\u00a0y\u2009z\u3000w\u2029v\x85u", "x\x00y\x1dz\x7f\x0c\x0b", "x\u200cy\ufeffz\u00ad",
    "\ufffd?\ufffd", "▁▁x ▁ y▁", "Ġx ĊĊ ##y z</w>", "<0x0A> <s [MASK", "\uf8ff\U0010fffd", "z" * 280, " " * 280 + "y",
    "\n" * 140, "-" * 260, "7" * 110, "xy" * 130, "猫" * 140,
]  # fmt: skip

ATOMS = [
    *"      \n\n\r\t", "\r\n", "   ", *"aeostnABSZ0179", *"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", "'s", "'D", "'ve", "'Ll",
    "and", " of", "ed", "World", "HTML", "1999", "..", *"ſçöẞİΩςДяשبहि्น้のカﾊ中文글ǅʰ▁Ġ³¼४£«»’–…", "\u0300", "\u0323",
    "\u00a0", "\u2003", "\u200d", "\x02", "\x1c", "\x85", "🙂", "\U0001fae9",
]  # fmt: skip


def fuzzed(count, seed=0, markers=()):
    """Random strings of awkward atoms and of the given markers."""
    rng = random.Random(seed)
    return ["".join(rng.choices([*ATOMS, *markers], k=rng.randint(1, 30))) for _ in range(count)]


awkward_text = st.lists(st.sampled_from(ATOMS), max_size=30).map("".join)
