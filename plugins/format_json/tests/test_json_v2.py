import json

import pytest

import tokfw
from tokfw import InputError, LoadError, TokfwWarning

VOCAB = {token: i for i, token in enumerate(["▁", "a", "▁a", "\t", "Ġ", "Ġa", "1", "11", "<s>", "ĉ"])}
MODEL = {"type": "BPE", "vocab": VOCAB, "merges": [["▁", "a"], ["Ġ", "a"], ["1", "1"]]}
BPE = MODEL | {"byte_level": False}
BYTES = MODEL | {"byte_level": True}
AT_MARK = {"type": "Split", "pattern": {"String": "▁"}, "behavior": "MergedWithNext", "invert": False}
ADDED = {"id": 8, "content": "<s>", "special": True}
ADDED |= dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
METASPACE = {"type": "Metaspace", "replacement": "▁"}
TEMPLATE = {
    "type": "TemplateProcessing",
    "single": [{"ids": [8]}, {"seq": "A"}],
    "pair": [{"seq": "A"}, {"ids": [8, 8]}, {"seq": "B", "type_id": 1}],
}


def parse(**document):
    return tokfw.Tokenizer.from_str(json.dumps({"version": "2.0", "model": BPE} | document))


def parse_v1(**document):
    return parse(**{"version": "1.0", "model": MODEL} | document)


def mark(prepend, match="only_space"):
    return METASPACE | {"prepend": prepend, "whitespace_match": match}


def draft_mark(prepend, drop):
    return {"type": "MetaspaceNormalizer", "replacement": "▁", "prepend": prepend, "drop_whitespace": drop}


def regex(pattern, syntax):
    return {"type": "Split", "pattern": {"Regex": {"pattern": pattern, "syntax": syntax}}}


def steps(*members):
    return {"type": "Sequence", "pretokenizers": list(members)}


def written(tok, tmp_path):
    tok.save(tmp_path / "t.json", format="json-2.0")
    return json.loads((tmp_path / "t.json").read_bytes())


@pytest.mark.parametrize(
    ("stages", "tokens"),
    [
        ({"piece_normalizer": mark("always")}, "▁a ▁ \t a <s> ▁a"),
        ({"piece_normalizer": mark("first"), "pre_tokenizer": AT_MARK}, "▁a ▁ \t a <s> a"),
        ({"piece_normalizer": mark("always", "any_unicode"), "pre_tokenizer": AT_MARK}, "▁a ▁a <s> ▁a"),
        ({"piece_normalizer": mark("never", "any_unicode")}, "a ▁a <s> a"),
        ({"piece_normalizer": {"type": "PrefixSpace"}, "model": BYTES}, "Ġa Ġ ĉ a <s> Ġa"),
        ({"normalizer": draft_mark(True, False)}, "▁a ▁ \t a <s> ▁a"),
        ({"normalizer": draft_mark(False, False)}, "a ▁ \t a <s> a"),
        ({"normalizer": draft_mark(True, True)}, "▁a ▁a <s> ▁a"),
        ({"normalizer": draft_mark(False, True)}, "a a <s> a"),
    ],
)
def test_word_marks_of_both_dialects(stages, tokens):
    tok = parse(added_tokens=[ADDED | {"control": False}], **stages)
    assert tok.encode("a \ta<s>a").tokens == tokens.split(" ")


def test_normalized_token_is_sought_after_the_drafts_mark_but_before_the_released_one():
    added = [ADDED | {"normalized": True, "control": False}]
    assert parse(added_tokens=added, normalizer=draft_mark(True, False)).encode("a <s>").ids == [2, 8]
    assert parse(added_tokens=added, piece_normalizer=mark("always")).encode("a <s>").ids == [2, 0, 8]


def test_prefix_space_goes_before_the_text_and_not_before_each_word():
    tok = parse(model=BYTES, piece_normalizer={"type": "PrefixSpace"}, pre_tokenizer={"type": "Digits"})
    assert tok.encode("a1a").tokens == ["Ġa", "1", "a"]


@pytest.mark.parametrize(("syntax", "tokens"), [("oniguruma", ["11"]), ("fancy_regex", ["1", "1"])])
def test_regex_is_read_in_its_stated_syntax(syntax, tokens):
    assert parse(pre_tokenizer=regex(r"1{1}+", syntax)).encode("11").tokens == tokens


def test_byte_level_model_decodes_without_a_decoder():
    assert parse(model=BYTES).decode([1, 5]) == "a a"


def test_template_of_ids_gets_its_tokens_from_the_vocabulary():
    encoding = parse(post_processor=TEMPLATE).encode("a", "1")
    assert (encoding.tokens, encoding.type_ids) == (["a", "<s>", "<s>", "1"], [0, 0, 0, 1])


def test_merges_rank_by_their_place_and_not_by_id():
    model = BPE | {"vocab": {"a": 0, "b": 1, "ab": 2, "ba": 3}, "merges": [["b", "a"], ["a", "b"]]}
    assert parse(model=model).encode("aba").tokens == ["a", "ba"]


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ({"model": MODEL}, "byte_level.*TOK-002"),
        ({"model": {"vocab": {}, "merges": [], "byte_level": False}}, "type.*TOK-002"),
        ({"model": BPE | {"merges": ["▁ a"]}}, "TOK-002"),
        ({"model": BPE | {"merges": [["▁", "a", 0.5]]}}, "TOK-004"),
        ({"model": BPE | {"merges": [{"pair": ["▁", "a"], "score": 1}]}}, "TOK-004"),
        ({"model": BPE | {"scores": [1, 2, 3]}}, "TOK-004"),
        ({"pre_tokenizer": steps(BYTE_LEVEL)}, "belongs to version 1.0.*TOK-002"),
        ({"pre_tokenizer": METASPACE}, "belongs to version 1.0.*TOK-002"),
        ({"post_processor": BYTE_LEVEL}, "belongs to version 1.0.*TOK-002"),
        ({"post_processor": TEMPLATE | {"special_tokens": {}}}, "special_tokens.*TOK-002"),
        ({"post_processor": TEMPLATE | {"single": [{"Sequence": {"id": "A", "type_id": 0}}]}}, "TOK-002"),
        ({"post_processor": TEMPLATE | {"pair": [{"seq": "B"}, {"seq": "A"}]}}, "A and then B"),
        ({"post_processor": TEMPLATE | {"single": [{"ids": [99]}, {"seq": "A"}]}}, "99"),
        ({"decoder": METASPACE | {"prepend_scheme": "always", "add_prefix_space": True}}, "TOK-002"),
        ({"normalizer": draft_mark(True, False), "piece_normalizer": mark("always")}, "dialect.*TOK-002"),
        ({"piece_normalizer": mark("always"), "added_tokens": [ADDED]}, "control.*TOK-002"),
        ({"piece_normalizer": mark(True)}, "TOK-002"),
        ({"piece_normalizer": mark("first", "any_unicode")}, "cannot run this piece_normalizer exactly"),
        ({"pre_tokenizer": regex("a", "pcre")}, "syntax.*TOK-002"),
        ({"extras": 1}, "extras.*TOK-002"),
    ],
)
def test_broken_rule_is_named(stages, message):
    with pytest.raises(LoadError, match=message):
        parse(**stages)


def test_draft_does_not_read_truncation():
    truncation = {"max_length": 1, "stride": 0, "strategy": "LongestFirst"}
    assert parse(truncation=truncation).encode("aa").ids == [1]
    with pytest.warns(TokfwWarning, match="never reads truncation"):
        assert parse(truncation=truncation, normalizer=draft_mark(False, False)).encode("aa").ids == [1, 1]


def test_control_flag_is_reported_as_not_kept():
    with pytest.warns(TokfwWarning, match="not kept"):
        parse(added_tokens=[ADDED | {"control": True}])


def test_every_role_is_read_and_written(tmp_path):
    tok = parse(role_to_token={"mask_token": "a"})
    assert tok.named_tokens["mask_token"] == written(tok, tmp_path)["role_to_token"]["mask_token"] == "a"


def test_t5s_shape_is_written_as_a_piece_normalizer_and_a_split(tmp_path):
    document = written(parse_v1(pre_tokenizer=steps(steps({"type": "WhitespaceSplit"}), METASPACE)), tmp_path)
    assert (document["piece_normalizer"], document["pre_tokenizer"]) == (
        mark("always", "any_unicode"),
        AT_MARK,
    )


def test_roles_are_kept_in_the_file(tmp_path):
    assert written(parse().replace(eos_token="<s>"), tmp_path)["role_to_token"] == {"eos_token": "<s>"}
    assert tokfw.load(tmp_path / "t.json").eos_token_id == 8


def test_digits_after_byte_level_become_a_split_of_ascii_digits(tmp_path):
    digits = {"type": "Digits", "individual_digits": True}
    tok = parse_v1(pre_tokenizer=steps(BYTE_LEVEL, digits), decoder=BYTE_LEVEL)
    assert (
        written(tok, tmp_path)["pre_tokenizer"]["pretokenizers"][1]["pattern"]["Regex"]["pattern"] == "[0-9]"
    )
    assert tokfw.load(tmp_path / "t.json").encode("11 a").tokens == ["1", "1", "Ġa"]


def test_roberta_becomes_a_template_and_loses_its_trimming(tmp_path):
    ends = {"cls": ["<s>", 8], "sep": ["a", 1], "trim_offsets": True, "add_prefix_space": False}
    with pytest.warns(TokfwWarning, match="offset trimming"):
        document = written(parse_v1(post_processor={"type": "RobertaProcessing"} | ends), tmp_path)
    sep = {"ids": [1]}
    assert document["post_processor"]["pair"] == [{"ids": [8]}, {"seq": "A"}, sep, sep, {"seq": "B"}, sep]


B_FIRST = [{"Sequence": {"id": name, "type_id": 0}} for name in "BA"]


@pytest.mark.parametrize(
    "stages",
    [
        {"pre_tokenizer": BYTE_LEVEL, "model": {"type": "Unigram", "vocab": [["a", -1.0]]}},
        {"pre_tokenizer": steps({"type": "Whitespace"}, BYTE_LEVEL | {"add_prefix_space": True})},
        {"pre_tokenizer": steps(BYTE_LEVEL, {"type": "Punctuation"})},
        {"pre_tokenizer": steps({"type": "Whitespace"}, METASPACE)},
        {"model": MODEL | {"dropout": 0.1}},
        {"post_processor": TEMPLATE | {"single": B_FIRST[1:], "pair": B_FIRST, "special_tokens": {}}},
    ],
)
def test_pipeline_that_the_version_cannot_express_is_refused(tmp_path, stages):
    with pytest.raises(InputError, match=r"2\.0 cannot hold"):
        written(parse_v1(**stages), tmp_path)
    assert not list(tmp_path.iterdir())
