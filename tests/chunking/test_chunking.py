import itertools

import attrs
import daily
import hypothesis
import pytest
import real
import regex
from hypothesis import strategies as st

import tokfw
from tokfw.chunking import chunk

FAMILY = "👨‍👩‍👧"
HARD = {
    "no white space": "abcdefghij" * 150,
    "one letter": "z" * 1500,
    "japanese": "吾輩は猫である名前はまだ無い" * 40,
    "emoji": f"{FAMILY}🇯🇵🇧🇷👍🏽" * 30,
    "accents": "e\u0301\u0323o\u0302 किताब" * 60,
    "blanks": " " * 700 + "a" + "\r\n" * 300,
    "dropped": ("word " * 9 + "\x01\u200b" * 200) * 4,
    "expanded": "ﷺ½" * 60,
    "special tokens": "<|endoftext|>[MASK]</s> <s>" * 40,
}


def check(tok, text, max_tokens, overlap=0):
    chunks = chunk(tok, text, max_tokens, overlap)
    assert all(c.text and c.text == text[c.start : c.end] for c in chunks)
    assert max((tok.count(c.text) for c in chunks), default=0) <= max_tokens
    for before, after in itertools.pairwise(chunks):
        assert before.start < after.start <= before.end < after.end
        assert tok.count(text[after.start : before.end], add_special_tokens=False) <= overlap
    assert [c.start for c in chunks[:1]] + [c.end for c in chunks[-1:]] == ([0, len(text)] if text else [])
    assert overlap or "".join(c.text for c in chunks) == text
    return chunks


def texts(*arguments):
    return [c.text for c in check(daily.tokenizer("gpt2"), *arguments)]


@pytest.mark.parametrize("name", ["gpt2", "bert", "xlmr"])
@pytest.mark.parametrize("corpus", ["en", "multi", "code"])
@pytest.mark.slow
def test_the_reference_finds_real_chunks_within_the_limit_and_half_full(name, corpus):
    documents = real.documents(corpus)
    text = "\n\n".join(document[:1000] for document in documents[:: len(documents) // 12])
    chunks = check(daily.tokenizer(name), text, 64)
    sizes = [len(encoding) for encoding in real.theirs(name).encode_batch([c.text for c in chunks])]
    assert max(sizes) <= 64
    assert sum(sizes) / len(sizes) >= 32


@pytest.mark.parametrize("name", [*daily.FAMILIES, "llm-jp-v2.2"])
@pytest.mark.parametrize("kind", HARD)
def test_hard_text_is_cut_between_whole_characters(name, kind):
    tok, text = daily.tokenizer(name), HARD[kind]
    whole = {0, *(match.end() for match in regex.finditer(r"\X", text))}
    for overlap in (0, 12):
        chunks = check(tok, text, 48, overlap)
        assert {c.start for c in chunks} | {c.end for c in chunks} <= whole
        assert len(chunks) == 1 or sum(tok.count(c.text) for c in chunks) >= 24 * len(chunks)


@hypothesis.given(
    st.sampled_from(daily.FAMILIES),
    st.lists(
        st.sampled_from([*"ab .!。語🦩\n\r\t\x01\u0301\u200d½", FAMILY, "word", "\n\n", "</s>"]), max_size=60
    ),
    st.integers(8, 24),
    st.integers(0, 5),
)
def test_any_text_keeps_the_guarantee(name, parts, max_tokens, overlap):
    check(daily.tokenizer(name), "".join(parts), max_tokens, overlap)


def test_a_paragraph_end_beats_a_later_sentence_end():
    text = "One two three four five.\n\nSix. Seven eight nine ten more."
    assert texts(text, 12) == ["One two three four five.\n\n", "Six. Seven eight nine ten more."]


def test_crlf_is_one_line_end_and_two_of_them_end_a_paragraph():
    text = "One two three four five six\r\n\r\nseven\r\neight nine ten more words"
    assert texts(text, 14)[0] == "One two three four five six\r\n\r\n"


def test_a_sentence_end_beats_a_later_line_end():
    assert texts('He said "it is so." Then a\nline goes on and on', 12)[0] == 'He said "it is so." '


def test_a_japanese_sentence_needs_no_space_to_end():
    assert {text[-1] for text in texts("これはペンです。" * 20, 30)} == {"。"}


@pytest.mark.parametrize("overlap", [0, 3])
def test_white_space_at_the_end_takes_some_text_along(overlap):
    text = "The tide is out today.\n\nBoats lie on the mud.\n\n"
    chunks = check(daily.tokenizer("gpt2"), text, 7, overlap)
    assert all(text[before.end : after.end].strip() for before, after in itertools.pairwise(chunks))


@hypothesis.given(
    st.sampled_from(daily.FAMILIES),
    st.lists(
        st.sampled_from(["tide ", "out. ", "mud.\n", "語。", "boat\n\n", "a \n \n", "b\r\n\r\n"]), min_size=2
    ),
    st.integers(9, 16),
    st.integers(0, 5),
)
def test_no_chunk_brings_only_white_space_where_a_word_fits_beside_it(name, parts, max_tokens, overlap):
    text = "".join(parts)
    ends = [0, *(c.end for c in check(daily.tokenizer(name), text, max_tokens, overlap))]
    assert all(text[start:end].strip() for start, end in itertools.pairwise(ends))


def test_a_long_gap_is_shared_by_the_chunks_on_both_sides():
    assert all(map(str.strip, texts("one two three four" + "\t" * 11 + "five six seven", 8)))


@pytest.mark.parametrize(
    "sentence",
    [
        "“今天下雨，我们不出去。”",
        "「雨だ。」と彼は言った。",
        "« Il pleut ! Tu viens ? » ",
        "»Es regnet am 3. Mai.« ",
        "Dr. Who met J. R. Hartley. ",
        "आज बारिश है।",
        "ዛሬ፡ዝናብ፡ነው።",
        "Τι ώρα είναι; ",
        "1. Buy some milk\n",
    ],
)
def test_sentences_of_many_scripts_stay_whole(sentence):
    tok = daily.tokenizer("gpt2")
    for spare in range(2, tok.count(sentence), 2):
        chunks = texts(sentence * 6, 2 * tok.count(sentence) + spare)
        ends = ("! ", "» ") if sentence.startswith("«") else (sentence, sentence.rstrip())
        assert all(text.endswith(ends) for text in chunks)


@pytest.mark.parametrize(
    ("unit", "never_first", "never_last"),
    [
        ("今天下雨，我们（都）不出去", "，）", "（"),
        ("コーヒーとチョコレート", "ーョ", ""),
        ("เขาไปโรงเรียนและมา", "าะ", "เแโไ"),
        ("ខ្ញុំស្រឡាញ់", "ា", "្"),
        ("pour 10\u00a0000\u00a0€ quoi ? ", "\u00a0?0€", "\u00a0"),
        ("བོད་སྐད་ཡིན་", "་", "བདསཡན"),
    ],
)
def test_a_cut_inside_a_sentence_parts_nothing_that_belongs_together(unit, never_first, never_last):
    for max_tokens in range(30, 44):
        chunks = texts(unit * 12, max_tokens)
        assert not any(text.lstrip(" ")[0] in never_first or text[-1] in never_last for text in chunks)


def test_indentation_stays_with_its_line():
    assert all(text.startswith("  x") for text in texts("  x = y + 1\n" * 12, 20))


def test_a_word_is_not_cut_while_there_is_a_space():
    assert {word for text in texts("unhappily " * 40, 11) for word in text.split()} == {"unhappily"}


def test_a_special_token_is_not_cut():
    assert texts("<|endoftext|>" * 7, 3) == ["<|endoftext|>" * n for n in (3, 3, 1)]


def test_an_overlap_repeats_whole_words():
    assert texts("a b c d e f g h i j k l", 7, 3) == ["a b c d e f ", "e f g h i j ", "i j k l"]


def test_an_overlap_gives_way_to_a_character_that_needs_the_room():
    assert texts("a b c🦩", 3, 2)[-1] == "🦩"


def test_a_sequence_too_big_for_any_chunk_is_cut_between_code_points():
    assert len(texts(FAMILY, 4)) > 1


def test_an_empty_text_has_no_chunk_and_a_short_one_is_whole():
    assert texts("", 5) == []
    assert texts(" hi\n", 5) == [" hi\n"]


def test_stored_truncation_and_padding_do_not_count():
    tok = real.ours("minilm")
    assert [tok.count(c.text) for c in chunk(tok, "hi " * 500, 302)] == [302, 202]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("gpt2", ("ab 🦩", 2), "'🦩' at position 3 needs 3 tokens"),
        ("gpt2", ("a", 0), "no room"),
        ("bert", ("a", 2), "template's 2 tokens"),
        ("bert", ("a", 6, 4), "overlap must be from 0 to 3"),
        ("gpt2", ("a", 6, -1), "overlap must be"),
        ("gpt2", ("a", 6.5), "whole number"),
        ("gpt2", (b"a", 6), "must be a str"),
        ("gpt2", ("a b c d\ud800", 2), "surrogate, U\\+D800, at position 7"),
    ],
)
def test_what_cannot_work_is_refused(name, arguments, message):
    with pytest.raises(tokfw.InputError, match=message):
        chunk(daily.tokenizer(name), *arguments)


@pytest.mark.parametrize("name", ["bert", "xlmr"])
@pytest.mark.parametrize("kind", HARD)
def test_the_work_grows_no_faster_than_the_text(name, kind):
    seen = []

    @attrs.frozen
    class Meter(tokfw.Normalizer):
        def normalize(self, text):
            seen.append(len(text))
            return ()

    tok = daily.tokenizer(name)
    tok = tok.replace(normalizer=[Meter(), tok.normalizer])
    text = HARD[kind] * 4
    chunk(tok, text, 48)
    assert sum(seen) <= 12 * len(text)
