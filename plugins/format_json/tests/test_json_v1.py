import gzip
import json
import random
import struct

import attrs
import pytest
import tokenizers

import tokfw
from tokfw import LoadError, TokfwWarning

BPE = {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2, "#": 3, "##": 4, "é": 5}, "merges": ["a b", "# #"]}
WORDPIECE = {"unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9}
ADDED = {"id": 6, "content": "<s>", "special": True}
ADDED |= dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)


def parse(**document):
    return tokfw.Tokenizer.from_str(json.dumps({"model": BPE} | document))


def unigram_text(numbers):
    rows = ", ".join(f'["{i}", {number}]' for i, number in enumerate(numbers))
    return f'{{"model": {{"type": "Unigram", "vocab": [{rows}]}}}}'


def reference_scores(text):
    return [score for _, score in json.loads(tokenizers.Tokenizer.from_str(text).to_str())["model"]["vocab"]]


def scores(tok):
    return [score for _, score in tok.model.vocab]


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ({"vocab": {"a": 0}, "merges": [], "continuing_subword_prefix": ""}, "BPE"),
        ({"vocab": {"?": 0}} | WORDPIECE, "WordPiece"),
        ({"vocab": [["a", -1.0]], "unk_id": 0}, "Unigram"),
        ({"vocab": {"?": 0}, "unk_token": "?"}, "WordLevel"),
    ],
)
def test_model_without_a_type_is_known_by_its_fields(model, name):
    assert parse(model=model).model.type_name == name


def test_only_version_lines_are_left_out_of_the_merges():
    tok = parse(model=BPE | {"merges": ["#version: 0.2", "# #", "a b"]})
    assert tok.encode("##ab").tokens == ["##", "ab"]


@pytest.mark.parametrize(
    "stages",
    [
        {"model": BPE | {"fuse_unk": None, "byte_fallback": None, "ignore_merges": None, "dropout": None}},
        {"normalizer": {"strip_left": True, "strip_right": False}},
        {"normalizer": {"type": "Bert", "clean_text": True, "handle_chinese_chars": True, "lowercase": True}},
        {
            "pre_tokenizer": {
                "type": "Metaspace",
                "replacement": "b",
                "str_rep": "b",
                "add_prefix_space": True,
            }
        },
        {"pre_tokenizer": {"type": "Metaspace", "replacement": "b", "split": None}},
        {"post_processor": {"sep": ["a", 0], "cls": ["b", 1]}},
        {"decoder": {"suffix": "b"}},
        {"truncation": {"max_length": 2, "stride": 0, "strategy": "LongestFirst"}},
    ],
)
def test_old_spellings_mean_what_they_mean_to_the_reference(stages):
    text = json.dumps({"model": BPE} | stages)
    ours, theirs = tokfw.Tokenizer.from_str(text), tokenizers.Tokenizer.from_str(text)
    assert ours.encode(" Aab ab").ids == theirs.encode(" Aab ab").ids
    assert tokenizers.Tokenizer.from_str(ours.to_str()).to_str() == theirs.to_str()


def test_old_metaspace_without_a_prefix_space_never_marks():
    tok = parse(pre_tokenizer={"type": "Metaspace", "replacement": "b", "add_prefix_space": False})
    assert tok.encode("a a").tokens == ["a", "b", "a"]


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        (
            {"pre_tokenizer": {"type": "ByteLevel", "trim_offsets": True}},
            'lacks the field "add_prefix_space"',
        ),
        ({"decoder": {"type": "Sequence", "decoders": [{"type": "WordPiece"}]}}, r"decoder.decoders\[0\]"),
        ({"pre_tokenizer": {}}, 'lacks the field "type"'),
        ({"model": {"type": "BPE", "vocab": {}}}, 'lacks the field "merges"'),
        ({"model": BPE | {"merges": ["a b", ["#", "#"]]}}, r"merges\[1\]"),
        ({"added_tokens": [{"id": 0, "content": "a"}]}, r"added_tokens\[0\] lacks"),
        ({"padding": {"strategy": "BatchLongest"}}, 'padding lacks the field "direction"'),
        ({"extras": 1}, '"extras"'),
        ({"version": "3.0"}, "TOK-002"),
        ({"version": 1.0}, "TOK-002"),
        ({"role_to_token": {}}, "TOK-002"),
        ({"model": BPE | {"byte_level": True}}, "TOK-002"),
        ({"added_tokens": [ADDED | {"control": False}]}, "TOK-002"),
        ({"model": BPE | {"dropout": float("nan")}}, "TOK-001"),
        ({"model": {"type": "Unigram", "vocab": [["a", float("-inf")]]}}, "TOK-001"),
        ({"model": BPE | {"vocab": {"\ud800": 0}, "merges": []}}, "lone surrogate"),
    ],
)
def test_fault_in_a_file_is_named(stages, message):
    with pytest.raises(LoadError, match=message):
        parse(**stages)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"model": {"vocab": {"a', "cut off.*TOK-001"),
        (b'{"model": "\xff"}', "not UTF-8.*TOK-001"),
        (b"[1, 2]", "TOK-001"),
        (b"null", "TOK-001"),
        (b"{}", 'lacks the key "model"'),
        (b'{"a":' * 100_000, "nested too deeply"),
        (b'{"tokenizer_class": "BertTokenizer"}', "tokenizer_config.json.*Load the folder"),
        (b'{"model_max_length": 512}', "tokenizer_config.json.*Load the folder"),
        (b'{"model_type": "gpt2", "n_layer": 2}', "config.json.*Load the folder"),
    ],
    ids=range(9),
)
def test_file_that_is_no_tokenizer_is_named_for_what_it_is(tmp_path, content, message):
    (tmp_path / "some.json").write_bytes(content)
    with pytest.raises(LoadError, match=message):
        tokfw.load(tmp_path / "some.json")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("\ufeff" + text).encode("utf-16-be"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: b"\n" + text.encode(),
        lambda text: gzip.compress(text.encode("utf-8-sig")),
        lambda text: json.dumps(json.loads(text), sort_keys=True, indent="\t").encode(),
    ],
)
def test_file_that_was_saved_again_loads_as_the_clean_one(tmp_path, save):
    clean = parse(added_tokens=[ADDED]).to_str()
    (tmp_path / "copy").write_bytes(save(clean))
    assert tokfw.load(tmp_path / "copy").to_str() == clean


def test_scores_are_read_as_the_reference_reads_them():
    rng = random.Random(0)
    numbers = ["-0.0", "0", "-3", "1E2", "-2.5e-320", "-1.8446744073709551616", "-123456789012345678901234.5"]
    for form in ("{!r}", "{:.25f}", "{:.17e}", "{:.4f}"):
        numbers += [form.format(-rng.random() * 10 ** rng.randint(-8, 3)) for _ in range(500)]
    text = unigram_text(numbers)
    assert scores(tokfw.Tokenizer.from_str(text)) == reference_scores(text) != list(map(float, numbers))


def test_scores_of_a_file_survive_saving_in_both_libraries():
    rng = random.Random(1)
    text = unigram_text(repr(-rng.random() * 10 ** rng.randint(-30, 30)) for _ in range(3000))
    saved = tokfw.Tokenizer.from_str(text).to_str()
    assert scores(tokfw.Tokenizer.from_str(saved)) == reference_scores(saved) == reference_scores(text)


def test_any_score_survives_saving_and_the_reference_is_at_most_one_bit_away():
    rng = random.Random(2)
    wanted = [-rng.random() * 20 for _ in range(5000)]
    tok = tokfw.Tokenizer.from_str(unigram_text([0]))
    saved = tok.replace(model=attrs.evolve(tok.model, vocab=[(str(s), s) for s in wanted])).to_str()
    assert scores(tokfw.Tokenizer.from_str(saved)) == wanted
    bits = [struct.unpack("5000q", struct.pack("5000d", *side)) for side in (wanted, reference_scores(saved))]
    distances = [abs(a - b) for a, b in zip(*bits, strict=True)]
    assert max(distances) == 1
    assert sum(distances) < 25


def test_lone_file_warns_of_the_roles_and_the_template_that_it_loses(tmp_path):
    tok = parse().replace(eos_token="a", chat_template="{{ messages }}")
    with pytest.warns(TokfwWarning, match="eos_token, chat_template. Save to a folder"):
        tok.save(tmp_path / "t.json")


def test_unknown_token_of_the_model_has_its_role_and_is_no_loss(tmp_path):
    parse(model=BPE | {"unk_token": "#"}).save(tmp_path / "t.json")
    assert tokfw.load(tmp_path / "t.json").unk_token_id == 3


@pytest.mark.parametrize(("model", "strips"), [({"vocab": [["a", -1.0]], "unk_id": 0}, True), (BPE, False)])
def test_only_unigram_with_a_mark_before_each_segment_strips_segment_space(model, strips):
    mark = {"type": "Replace", "pattern": {"Regex": r"(?<!\n)^"}, "content": "▁"}
    assert parse(model=model, normalizer=mark).strip_segment_space is strips


@pytest.mark.parametrize("format", ["json", "json-2.0"])
def test_third_party_component_passes_through_both_ways(tmp_path, format):
    @tokfw.register
    @attrs.frozen
    class JsonProbe(tokfw.Normalizer):
        pattern: dict[str, str]
        weights: list[float]

    step = JsonProbe({"Regex": "x"}, [0.1, -11.637248039245605])
    parse().replace(normalizer=step).save(tmp_path / "t.json", format=format)
    assert tokfw.load(tmp_path / "t.json").normalizer == step
