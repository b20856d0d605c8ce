"""Varied texts on which two tokenizers that differ are likely to show it."""

from collections.abc import Iterable

from tokfw import AddedToken, InputError, Tokenizer

_TEXTS = [
    # Prose
    "Hello, world!",
    "The ferry left at dawn, and nobody on the quay thought to count the passengers.",
    "She said it's fine; they've checked, we'll see, I'd wait. DON'T YOU'RE I'M",
    "Unbelievably, the internationalization subcommittee misunderstood its responsibilities.",
    "“Curly quotes” — an em dash… it’s «French» (or [not]) {at all}?!",
    # White space
    "",
    " ",
    "word",
    " one space in front",
    "one space behind ",
    "  two  spaces,   three   and    four    ",
    "line one\nline two\n\nnew paragraph\n",
    "Windows\r\nline ends\r\n\r\n",
    "\ttab\t\tand \t mix \n \n  ",
    "no\u00a0break, thin\u2009space, wide\u3000space, next\x85line\u2028end",
    # Numbers
    "1 12 123 1234 12345 123456 1234567890",
    "On 2031-04-17 at 09:45 it cost $1,299.50 (-3.5%), or 6.02e23 in v2.10.1.",
    "½ x² Ⅻ ٣٤٥ ४२ １２３",
    # Code and markup
    'def area(radius: float) -> float:\n    """In m^2."""\n    if radius <= 0:\n        return 0.0\n',
    "for (int i = 0; i < n; ++i) {\n\tsum += a[i] * ~mask | 0xFF; // `why`\n}\n",
    "parseHTTPResponse snake_case_name SCREAMING_CASE kebab-case iPhone",
    '{"id": 7, "tags": ["a", "b"], "path": "C:\\\\temp\\\\x.txt", "none": null}',
    '<a href="https://example.org/a/b?x=1&y=2#top">me@example.org</a>\n/usr//lib/\n',
    "## Heading\n\n- item\n- **bold**\n\n| a | b |\n|---|---|\n",
    # Languages
    "Größere Straßenbahnen fahren früh; l'été à Besançon; ¿mañana, señor?",
    "Zażółć gęślą jaźń. İstanbul'da ılık. Tiếng Việt có nhiều dấu.",
    "Поезд пришёл вовремя. ΟΔΟΣ ΣΟΦΟΣ, καλημέρα.",
    "وصل القطار في الموعد. הרכבת הגיעה בזמן.",
    "रेलगाड़ी समय पर पहुँची। ரயில் வந்தது. รถไฟมาถึงตรงเวลา",
    "火车准时到达，乘客们都很高兴。",
    "電車は時間どおりに着きました。コーヒーを２杯、ｶﾀｶﾅ。",
    "기차가 제시간에 도착했습니다.",
    # What normalizers change
    "caf\u00e9 cafe\u0301 e\u0323\u0302 \u212b \u1112\u1161\u11ab",
    "ﬁne Ｗｉｄｅ ㎏ ™ ǅ ẞ",
    "zero\u200bwidth soft\u00adhyphen \ufeffmark \u200fdirection",
    "bell\x07 null\x00 escape\x1b[0m delete\x7f \ufffd",
    # What few vocabularies have
    "🙂 👍🏽 👩‍🔬 🇵🇹 ❤️ \U0001fae9",
    "𝔘𝔫𝔦 ᚠᚢᚦ 𓀀 \ue000 ∑∫√ ┌─┐",
    # What vocabularies use as marks
    "▁word ▁▁ Ġword Ċ ##ing end</w> <0x41>",
    "<s> a</s>b <unk> [CLS] c [MASK] <|endoftext|> d",
    # Runs
    "a" * 120,
    " " * 70 + "x",
    "\n" * 40,
    "-" * 7 + " " + "=" * 81 + " " + "." * 13,
    "0" * 50,
    "ha" * 40,
]


def probes(added: Iterable[AddedToken]) -> list[str]:
    """The texts above, and one for each of these added tokens."""
    contents = dict.fromkeys(token.content for token in added)
    return [*_TEXTS, *(f"a{content}b {content} c" for content in contents)]


def ids_or_none(tok: Tokenizer, text: str) -> list[int] | None:
    """None for a text that a vocabulary with no unknown token refuses."""
    try:
        return tok.encode(text, truncation=None, padding=None).ids
    except InputError:
        return None
