"""decode_stream, and LLM-jp's decoding."""

import copy
import functools
import pickle
import random

import attrs
import pytest
import real
from hypothesis import given, settings
from hypothesis import strategies as st

import tokfw
from tokfw import AddedToken, InputError, PluginError
from tokfw._decoding.detokenizer import Detokenizer
from tokfw.text import from_alphabet, to_alphabet
from tokfw_plugins import decoders as d
from tokfw_plugins.format_sentencepiece import SentencePieceDecoder
from tokfw_plugins.wordlevel import WordLevel

BAD = "\ufffd"
BYTES = [b"a", b" ", *(bytes([byte]) for byte in b"\xc3\xa9\xe2\x96\x81\xf0\x9f\xed\xa0\xff\xef\xbf\xbd")]
LONG_BYTES = [b" \xf0\x9f", b"\x81\xe2\x96", b"\xf0\x9f", b"\xa9\xa9", b"\xef\xbf\xbd", b"ab"]
WORDS = ["a", "b", "▁", "▁a", "▁▁", "\n", "##s", ".", "n't", "a</w>", "<pad>", "|", "é"]
FALLBACK = [*WORDS, BAD, *(f"<0x{data[0]:02X}>" for data in BYTES)]
ALPHABET = [to_alphabet(data) for data in BYTES + LONG_BYTES]
MARKS = [d.Replace("▁", " "), d.ByteFallback(), d.Fuse()]


def tiny(decoder, tokens=FALLBACK):
    model = WordLevel({token: i for i, token in enumerate(tokens)}, unk_token=tokens[0])
    return tokfw.Tokenizer(model, decoder=decoder, added_tokens=[AddedToken("<s>", special=True)])


def ids_of(tok, *tokens):
    return [tok.token_to_id(token) for token in tokens]


def steps(tok, ids, prompt=(), **options):
    stream = tok.decode_stream(prompt, **options)
    return [*map(stream.step, ids), stream.flush()]


def assert_stream_is_decode(tok, ids, cut=0, **options):
    whole, prompt = tok.decode(ids, **options), tok.decode(ids[:cut], **options)
    shown = next((i for i, c in enumerate(prompt) if whole[i : i + 1] != c), len(prompt))
    assert set(prompt[shown:]) <= {BAD}
    assert "".join(steps(tok, ids[cut:], ids[:cut], **options)) == whole[shown:], (ids, cut, options)


def try_arbitrary_ids(tok, pool, rounds):
    rng = random.Random(0)
    for _ in range(rounds):
        few = rng.sample(pool, rng.choice([2, 4, len(pool)]))
        ids = rng.choices(few, k=rng.choice([3, 10, 70]))
        options = {"skip_special_tokens": rng.random() < 0.5, "strip_segment_space": rng.random() < 0.3}
        assert_stream_is_decode(tok, ids, rng.choice([0, rng.randint(0, len(ids))]), **options)


@attrs.frozen
class Upper(tokfw.Decoder):
    def decode(self, tokens):
        return [token.upper() for token in tokens]


@attrs.frozen
class Commas(tokfw.Decoder):
    def decode(self, tokens):
        return [", ".join(tokens)]


@attrs.frozen
class Numbered(tokfw.Decoder):
    def decode(self, tokens):
        return [f"{i}:{token}" for i, token in enumerate(tokens)]


@attrs.frozen
class SilentBytes(tokfw.Decoder):
    """Reads bytes without saying so through `spell`."""

    def decode(self, tokens):
        return [b"".join(from_alphabet(t) or t.encode() for t in tokens).decode(errors="replace")]


@attrs.frozen
class EachBadByte(tokfw.Decoder):
    def decode(self, tokens):
        text = b"".join(self.spell(token, False) for token in tokens).decode(errors="surrogateescape")
        return [text.translate(dict.fromkeys(range(0xDC80, 0xDD00), BAD))]

    def spell(self, token, first):
        return from_alphabet(token)


@attrs.frozen
class Shouting(d.ByteFallback):
    def decode(self, tokens):
        return [piece.upper() for piece in super().decode(tokens)]


CHAINS = {
    "none": (None, FALLBACK),
    "byte-level": (d.ByteLevel(), ALPHABET),
    "byte-level, stripped": ([d.ByteLevel(), d.Strip(" ", 1)], ALPHABET),
    "fused, then byte-level": ([d.Fuse(), d.ByteLevel()], ALPHABET),
    "byte-level, with a token of no bytes": ([d.Replace("ab", ""), d.ByteLevel()], ALPHABET),
    "gemma": (MARKS, FALLBACK),
    "llama": ([*MARKS, d.Strip(" ", 1)], FALLBACK),
    "both ends stripped": ([*MARKS, d.Strip(" ", 30, 2)], FALLBACK),
    "llm-jp": ([MARKS[1], MARKS[0], d.Fuse(), d.Replace({"Regex": r"(?<!\n)^ "}, "")], FALLBACK),
    "bytes, then metaspace": ([d.ByteFallback(), d.Metaspace()], FALLBACK),
    "sentencepiece": (SentencePieceDecoder(surfaces={"<s>": "", "|": " ⁇ "}), FALLBACK),
    "sentencepiece, until text": (SentencePieceDecoder("until_text"), FALLBACK),
    "metaspace": (d.Metaspace(), FALLBACK),
    "wordpiece": (d.WordPiece(), FALLBACK),
    "suffix": (d.BPEDecoder(), FALLBACK),
    "ctc": (d.CTC(), FALLBACK),
    "upper": (Upper(), FALLBACK),
    "commas": (Commas(), FALLBACK),
    "numbered": (Numbered(), FALLBACK),
    "silent bytes": (SilentBytes(), ALPHABET),
    "each bad byte": (EachBadByte(), ALPHABET),
    "subclass": (Shouting(), FALLBACK),
    "byte-level, then upper": ([d.ByteLevel(), Upper()], ALPHABET),
    "upper between": ([d.ByteFallback(), Upper(), d.Fuse()], FALLBACK),
}


@pytest.mark.parametrize("name", CHAINS)
def test_steps_and_flush_equal_decode_for_every_kind_of_decoder(name):
    tok = tiny(*CHAINS[name])
    try_arbitrary_ids(tok, list(range(tok.vocab_size)), rounds=150)


@pytest.mark.parametrize("name", CHAINS)
def test_the_table_gives_the_bytes_that_python_gives(name):
    tok, rng = tiny(*CHAINS[name]), random.Random(0)
    python = Detokenizer(tok._vocabulary, tok.decoder)
    for _ in range(100):
        ids, skip_special = rng.choices(range(tok.vocab_size), k=rng.randrange(6)), rng.random() < 0.5
        assert tok.decode_bytes(ids, skip_special) == python.decode_bytes(ids, skip_special, False, False)


def telling_ids(tok):
    """Ids of bytes, marks and added tokens, where streams go wrong, and some of all others."""
    rng = random.Random(0)
    tokens = [tok.token_to_id(token) for token in FALLBACK + ALPHABET]
    added = [token.id for token in tok.added_tokens]
    others = [id_ for id_ in rng.sample(range(tok.vocab_size), 40) if tok.id_to_token(id_)]
    return sorted({*tokens, *added[:4], *added[-2:], *others} - {None})


@pytest.mark.parametrize("name", real.NAMES)
@pytest.mark.slow
def test_steps_and_flush_equal_decode_on_real_tokenizers(name):
    tok = real.ours(name)
    try_arbitrary_ids(tok, telling_ids(tok), rounds=100)
    ids = tok.encode(" Naïve  猫 🦩🦩 ไทย\n don't .", truncation=None, padding=None).ids
    for cut in range(len(ids)):
        assert_stream_is_decode(tok, ids, cut)


@pytest.mark.parametrize(
    "path",
    ["vocab/llama2/tokenizer.model", "vocab/llm-jp-v3.0/tokenizer.model", "gguf/ggml-vocab-phi-3.gguf"],
)
def test_steps_and_flush_equal_decode_on_other_formats(path):
    tok = tokfw.load(real.data_file(path))
    try_arbitrary_ids(tok, telling_ids(tok), rounds=200)


@functools.cache
def can_be_finished(data):
    endings = [bytes([first]) + b"\x80" * more for first in (0x80, 0x90, 0xA0) for more in range(3)]
    return any(data + end == (data + end).decode(errors="ignore")[:1].encode() for end in endings)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(BYTES + LONG_BYTES), max_size=30))
def test_only_an_unfinished_character_is_held_back(chunks):
    stream, data, text = tiny(d.ByteLevel(), ALPHABET).decode_stream(), b"", ""
    for chunk in chunks:
        data += chunk
        text += stream.step(ALPHABET.index(to_alphabet(chunk)))
        held = next((n for n in (1, 2, 3) if can_be_finished(data[-n:])), 0)
        assert text == data[: len(data) - held].decode(errors="replace")


def test_a_replacement_character_that_is_meant_comes_at_once():
    for decoder in (MARKS, Upper()):
        tok = tiny(decoder)
        assert steps(tok, ids_of(tok, BAD, BAD)) == [BAD, BAD, ""]


def test_a_bad_byte_spoils_no_neighbour_and_gives_one_replacement_each():
    tok = real.ours("mistral-v1")
    assert steps(tok, [198, 172, 243, 162, 28708]) == ["", "é", "", "", BAD + BAD + "a", ""]
    assert tok.decode([198, 172, 243, 162, 28708]) == "é" + BAD + BAD + "a"


def test_a_bad_byte_after_a_line_end_is_no_error():
    tok = real.ours("mistral-v1")
    word = tok.decode([5592])
    assert steps(tok, [5592, 13, 243, 5592]) == [word, "\n", "", f"{BAD} {word}", ""]


def test_the_first_step_after_a_prompt_keeps_its_space():
    tok = tiny(*CHAINS["llama"])
    assert steps(tok, ids_of(tok, "▁a"), ids_of(tok, "▁a")) == [" a", ""]
    assert steps(tok, ids_of(tok, "▁a"), ids_of(tok, "<s>")) == ["a", ""]


def test_a_character_that_the_prompt_began_comes_when_it_is_whole():
    tok = tiny(MARKS)
    assert steps(tok, ids_of(tok, "<0xA9>", "b"), ids_of(tok, "a", "<0xC3>")) == ["é", "b", ""]
    assert steps(tok, ids_of(tok, "b"), ids_of(tok, "a", "<0xC3>")) == ["b", ""]
    assert steps(tok, [], ids_of(tok, "a", "<0xC3>")) == [""]


def test_flush_gives_its_text_once_and_the_stream_goes_on():
    tok = tiny(*CHAINS["llama"])
    stream = tok.decode_stream()
    lead, word = ids_of(tok, "<0xC3>", "▁a")
    assert [stream.step(lead), stream.flush(), stream.flush(), stream.step(word)] == ["", BAD, "", " a"]


def test_a_skipped_token_within_a_character_does_not_break_it():
    tok = tiny(MARKS)
    ids = [*ids_of(tok, "<0xC3>", "<s>"), 999, *ids_of(tok, "<0xA9>")]
    assert steps(tok, ids, skip_unknown_ids=True) == ["", "", "", "é", ""]


@pytest.mark.parametrize("count", [3, 4, 5, 11, 40])
@pytest.mark.parametrize("dropping", [d.Replace("_", ""), d.CTC(pad_token="_")], ids=["replace", "ctc"])
def test_tokens_with_no_bytes_do_not_lose_the_start_of_a_character(dropping, count):
    tok = tiny([dropping, d.ByteLevel()], ["a", "b", "_", "Ã", "©"])
    begun = ids_of(tok, *"abababÃ", *"_" * count)
    assert "".join(steps(tok, begun)) == "ababab" + BAD
    assert "".join(steps(tok, [*begun, *ids_of(tok, "a")])) == "ababab" + BAD + "a"
    assert "".join(steps(tok, [*begun, *ids_of(tok, "©")])) == "abababé"
    assert "".join(steps(tok, ids_of(tok, "©"), prompt=begun)) == "é"


def test_an_emptied_token_still_parts_two_byte_tokens():
    tok = tiny([d.Replace("_", ""), d.ByteFallback(), d.ByteLevel()], ["a", "_", "<0xC3>", "<0xA9>"])
    assert "".join(steps(tok, ids_of(tok, "<0xC3>", *"_" * 9, "<0xA9>"))) == BAD * 2


@pytest.mark.parametrize("bad", [999, -1, 1.0, True, "1", None, [1]])
def test_a_bad_id_is_named_and_leaves_the_stream_as_it_was(bad):
    tok = tiny(MARKS)
    stream = tok.decode_stream()
    stream.step(tok.token_to_id("<0xC3>"))
    with pytest.raises(InputError, match="at position 1"):
        stream.step(bad)
    assert stream.step(tok.token_to_id("<0xA9>")) == "é"
    with pytest.raises(InputError, match=r"the prompt: .* at position 1"):
        tok.decode_stream([0, bad])


@pytest.mark.parametrize("fork", [copy.deepcopy, lambda stream: pickle.loads(pickle.dumps(stream))])
def test_a_stream_can_be_forked_within_a_character(fork):
    tok = tiny(*CHAINS["llama"])
    stream = tok.decode_stream(stop="éb")
    assert [*map(stream.step, ids_of(tok, "▁a", "▁a", "<0xC3>"))] == ["a", " a", ""]
    other = fork(stream)
    assert isinstance(other, tokfw.DecodeStream)
    assert [*map(other.step, ids_of(tok, "<0xA9>", "b")), other.stopped] == ["", "", "éb"]
    assert [*map(stream.step, ids_of(tok, "<0x81>", "b")), stream.stopped] == ["Á", "b", None]


def test_a_bad_id_late_in_a_stream_is_named_by_its_position():
    stream = tiny(MARKS).decode_stream()
    assert "".join(map(stream.step, [0, 1, 0, 1, 0])) == "ababa"
    with pytest.raises(InputError, match="at position 5"):
        stream.step(999)


def test_text_that_may_start_a_stop_string_waits_until_that_is_settled():
    tok = tiny(MARKS)
    assert steps(tok, ids_of(tok, *"baba.ab"), stop=["aab", "ab|"]) == ["b", "", "", "ab", "a.", "", "", "ab"]


def test_a_stop_string_in_the_prompt_or_in_a_skipped_token_does_not_count():
    tok = tiny(MARKS)
    assert steps(tok, ids_of(tok, "b", "<s>"), ids_of(tok, "a"), stop=["ab", "<s>"]) == ["b", "", ""]
    assert steps(tok, ids_of(tok, "b", "<s>", "a"), stop="<s>", skip_special_tokens=False) == [
        "b",
        "",
        "",
        "",
    ]


TEXTS = st.text("ab猫", min_size=1, max_size=4)


@settings(max_examples=300)
@given(st.lists(TEXTS, max_size=8), st.lists(TEXTS, min_size=1, max_size=3))
def test_a_stream_gives_no_part_of_a_stop_string_and_holds_back_no_more_than_it_must(pieces, stop):
    tok = tiny(d.Fuse(), sorted({*pieces, "a"}))
    stream, text, given = tok.decode_stream(stop=stop), "", ""
    for piece in pieces:
        text += piece
        given += stream.step(tok.token_to_id(piece))
        if starts := [text.find(string) for string in stop if string in text]:
            assert given == text[: min(starts)]
            assert stream.stopped in stop and text.startswith(stream.stopped, len(given))
            assert stream.step(0) == stream.flush() == ""
            return
        safe = min(i for i in range(len(text) + 1) if any(string.startswith(text[i:]) for string in stop))
        assert (given, stream.stopped) == (text[:safe], None)
    assert given + stream.flush() == text


@pytest.mark.parametrize("stop", ["", [""], [1], 5, [b"a"]])
def test_a_bad_stop_string_is_refused(stop):
    with pytest.raises(InputError, match="stop"):
        tiny(MARKS).decode_stream(stop=stop)


def test_ids_may_come_from_numpy():
    numpy = pytest.importorskip("numpy")
    assert steps(tiny(MARKS), numpy.array([1]), numpy.array([0])) == ["b", ""]


@attrs.frozen
class Backwards(tokfw.Decoder):
    def decode(self, tokens):
        return tokens[::-1]


@pytest.mark.parametrize("decoder", [Backwards(), [d.Fuse(), d.Replace("ab", "x")]])
def test_a_decoder_that_rewrites_given_text_is_named(decoder):
    stream = tiny(decoder).decode_stream()
    assert stream.step(0) == "a"
    with pytest.raises(PluginError, match=r"(Backwards|Replace) changed text .* 'a' became"):
        stream.step(1)


def test_a_rewrite_too_far_back_for_a_step_to_see_is_caught_by_flush():
    tok = tiny([d.Fuse(), d.Replace({"Regex": r"b.*\."}, "")])
    with pytest.raises(PluginError, match="changed text"):
        steps(tok, ids_of(tok, *"a" * 10, "b", *"a" * 100, "."))


def test_a_decoder_that_spoils_a_run_until_it_is_whole_streams_valid_text():
    @attrs.frozen
    class AllOrNothing(tokfw.Decoder):
        def decode(self, tokens):
            try:
                return [bytes(int(token[3:5], 16) for token in tokens).decode()]
            except UnicodeDecodeError:
                return [BAD] * len(tokens)

    tok = tiny(AllOrNothing())
    assert "".join(steps(tok, ids_of(tok, "<0xE2>", "<0x96>", "<0x81>") * 30)) == "▁" * 30


@pytest.mark.parametrize("name", [name for name in CHAINS if name != "numbered"])
@pytest.mark.parametrize("run", ["a", "▁", "<pad>", b"\xff", b"\xf0", b"\xf0\x9f", b"\xe2\x96\x81"])
@pytest.mark.slow
def test_late_steps_take_no_more_work_than_early_ones(name, run, monkeypatch):
    decoder, tokens = CHAINS[name]
    tok, work = tiny(decoder, tokens), [0]
    spelt = [run] if isinstance(run, str) else [f"<0x{byte:02X}>" for byte in run]
    if tokens is ALPHABET:
        spelt = to_alphabet(run.encode() if isinstance(run, str) else run)
    ids = [tok.token_to_id(token) or 0 for token in spelt]

    def counted(method):
        def count(self, given, *arguments):
            work[-1] += sum(map(len, given))
            return method(self, given, *arguments)

        return count

    for kind in {type(decoder) for decoder in tok._detokenizer.decoders}:
        for method in {"decode", "spell"} & vars(kind).keys():
            monkeypatch.setattr(kind, method, counted(getattr(kind, method)))
    stream = tok.decode_stream()
    for id_ in (ids * 600)[:600]:
        stream.step(id_)
        work.append(0)
    assert sum(work) > 0
    assert max(work[300:]) <= 1.1 * max(work[:300])


def test_a_long_prompt_is_not_decoded_where_only_its_end_matters(monkeypatch):
    tok, lengths, decode = tiny(d.ByteLevel(), ALPHABET), [], d.ByteLevel.decode
    monkeypatch.setattr(d.ByteLevel, "decode", lambda self, t: lengths.append(len(t)) or decode(self, t))
    assert steps(tok, [0], [0] * 10_000) == ["a", ""]
    assert max(lengths) == 1


@pytest.mark.parametrize("text", ["a b", " a", "a<SEP|LLM-jp>b c", "<s|LLM-jp> a<EOD|LLM-jp>\n b", "猫\n 犬"])
def test_llm_jp_text_comes_back_with_its_special_tokens(text):
    tok = real.ours("llm-jp-v2.2")
    ids = tok.encode(text, add_special_tokens=False).ids
    assert tok.decode(ids, skip_special_tokens=False) == text
    assert "".join(steps(tok, ids, skip_special_tokens=False)) == text


def test_llm_jp_keeps_the_space_after_a_special_token_that_is_skipped_or_when_told_to():
    tok, theirs = real.ours("llm-jp-v2.2"), real.theirs("llm-jp-v2.2")
    ids = tok.encode("a<SEP|LLM-jp>b", add_special_tokens=False).ids
    assert tok.decode(ids) == "".join(steps(tok, ids)) == theirs.decode(ids) == "a b"
    options = {"skip_special_tokens": False, "strip_segment_space": False}
    assert tok.decode(ids, **options) == "".join(steps(tok, ids, **options)) == "a<SEP|LLM-jp> b"


def test_llm_jp_takes_the_space_off_after_a_prompt_that_ends_in_a_special_token():
    tok = real.ours("llm-jp-v2.2")
    *prompt, last = tok.encode("a<SEP|LLM-jp>b", add_special_tokens=False).ids
    assert steps(tok, [last], prompt, skip_special_tokens=False) == ["b", ""]


def test_a_step_does_not_depend_on_what_the_same_id_gave_in_another_stream():
    tok = tokfw.load("demo")
    (letter,), flamingo, end = tok.encode("a").ids, tok.encode("🦩").ids, tok.eos_token_id
    ids = [letter, letter, *flamingo, flamingo[0], letter, flamingo[-1], letter, end, letter]
    for skip in (False, True, False):
        stream = tok.decode_stream(skip_special_tokens=skip)
        assert "".join(map(stream.step, ids)) + stream.flush() == tok.decode(ids, skip)
