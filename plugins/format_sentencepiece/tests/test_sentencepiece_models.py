"""`.model` files against sentencepiece."""

import functools
import io
import json
import random
import shutil
import warnings

import damage
import pytest
import real
import samples
import sentencepiece
import tokenizers
from sentencepiece import sentencepiece_model_pb2

import tokfw

MARKERS = ["<s>", "</s>", "<unk>", "<go>", "ﬁ!", "a b", "<0x41>", "<ctl>"]
TEXTS = samples.ADVERSARIAL + samples.fuzzed(200, markers=MARKERS)
OPTIONS = {
    "defaults": {},
    "bytes": {"byte_fallback": True},
    "identity": {"normalization_rule_name": "identity", "remove_extra_whitespaces": False},
    "case folding": {"normalization_rule_name": "nmt_nfkc_cf", "unk_surface": "?"},
    "no prefix": {"add_dummy_prefix": False},
    "all spaces": {"remove_extra_whitespaces": False, "split_by_whitespace": False},
    "neither": {"add_dummy_prefix": False, "remove_extra_whitespaces": False},
    "suffix": {"treat_whitespace_as_suffix": True},
    "symbols": {"user_defined_symbols": ["<go>", "ﬁ!", "▁of", "e", "\n"], "control_symbols": ["<ctl>"]},
    "other ids": {"unk_id": 3, "bos_id": -1, "eos_id": 0, "pad_id": 1, "eos_piece": "[END]"},
}


def train(**options):
    lines = [text for text in samples.fuzzed(400, seed=1) if "\0" not in text]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        **{"vocab_size": 500, "hard_vocab_limit": False, "character_coverage": 0.98, **options},
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


@functools.cache
def small(model_type):
    return train(model_type=model_type, normalization_rule_name="identity")


@pytest.fixture
def load(tmp_path):
    def load_content(content):
        (tmp_path / "m.model").write_bytes(content)
        return tokfw.load(tmp_path / "m.model")

    return load_content


def real_model(name):
    if name == "t5":
        return real.hub_file(real.HUB["t5"], "spiece.model")
    return real.data_file(f"vocab/{name}/tokenizer.model")


def assert_agrees(tok, content):
    theirs, rng = sentencepiece.SentencePieceProcessor(model_proto=content), random.Random(0)
    for text in TEXTS:
        ids = theirs.encode(text)
        assert tok.encode(text, split_special_tokens=True).ids == ids, text
        ids = rng.choice([ids, rng.choices(range(min(len(theirs), 400)), k=6)])
        assert tok.decode(ids) == theirs.decode(ids), ids
    roles = [tok.bos_token_id, tok.eos_token_id, tok.pad_token_id, tok.unk_token_id]
    wanted = [theirs.bos_id(), theirs.eos_id(), theirs.pad_id(), theirs.unk_id()]
    assert roles == [None if id_ < 0 else id_ for id_ in wanted]


@pytest.mark.parametrize("name", ["llama2", "llm-jp-v2.2", "t5"])
def test_real_models_give_sentencepieces_ids_and_text(name):
    assert_agrees(tokfw.load(real_model(name)), real_model(name).read_bytes())


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("model_type", ["unigram", "bpe"])
def test_each_training_option_is_obeyed(model_type, options, load):
    content = train(model_type=model_type, **OPTIONS[options])
    assert_agrees(load(content), content)


def test_a_model_of_characters_merges_nothing(load):
    content = train(model_type="char", user_defined_symbols=["<go>"])
    assert_agrees(load(content), content)


@pytest.mark.parametrize("model_type", ["unigram", "bpe"])
def test_unused_pieces_are_never_given(model_type, load):
    model = sentencepiece_model_pb2.ModelProto.FromString(small(model_type))
    for piece in model.pieces[3::3]:
        piece.type = piece.UNUSED if len(piece.piece) > 1 else piece.NORMAL
    assert_agrees(load(model.SerializeToString()), model.SerializeToString())


def test_the_denormalizer_changes_decoded_text(load, tmp_path):
    (tmp_path / "rules.tsv").write_text("61\t41 41\n6F 66\t4F\n")
    content = train(denormalization_rule_tsv=str(tmp_path / "rules.tsv"))
    assert_agrees(load(content), content)


def test_the_charsmap_takes_the_longest_match():
    normalizer = tokfw.load(real_model("t5")).normalizer
    assert list(normalizer.normalize("e\u0323\u0302")) == [(0, 0, "▁"), (0, 3, "\u1ec7")]


def test_offsets_are_in_the_original_text():
    encoding = tokfw.load(real_model("t5")).encode("  ﬁne   day ")
    assert (encoding.tokens, encoding.offsets) == (["▁fine", "▁day"], [(0, 5), (5, 11)])


def test_text_that_continues_a_word_gets_no_mark():
    tok = tokfw.load(real_model("t5"))
    walk = tok.token_to_id("▁walk")
    assert [tok.encode_after(walk, text).tokens for text in ("ing", "  home")] == [["ing"], ["▁home"]]


def test_control_pieces_match_text_unless_they_are_split():
    tok = tokfw.load(real_model("llama2"))
    assert tok.encode("</s>").ids == [2]
    assert tok.encode("</s>", split_special_tokens=True).tokens == ["▁</", "s", ">"]


def test_a_folders_config_adds_the_start_token(tmp_path):
    shutil.copy(real_model("llama2"), tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"add_bos_token": true}')
    assert tokfw.load(tmp_path).encode("Hello").ids == [1, 15043]
    assert tokfw.load(tmp_path / "tokenizer.model").encode("Hello").ids == [15043]


def test_a_folder_whose_model_shifts_the_ids_gets_a_warning(tmp_path):
    (tmp_path / "sentencepiece.bpe.model").write_bytes(small("unigram"))
    with pytest.warns(tokfw.TokfwWarning, match="number their tokens in another way"):
        tokfw.load(tmp_path)


def test_bpe_as_tokenizer_json_gives_sentencepieces_ids():
    theirs = sentencepiece.SentencePieceProcessor(model_file=str(real_model("llama2")))
    saved = tokenizers.Tokenizer.from_str(tokfw.load(real_model("llama2")).to_str())
    saved.encode_special_tokens = True
    for text in TEXTS:
        assert saved.encode(text).ids == theirs.encode(text), text


@pytest.mark.parametrize("options", OPTIONS)
def test_as_tokenizer_json_spaces_are_treated_alike(options, load):
    content = train(model_type="bpe", **OPTIONS[options])
    with warnings.catch_warnings(action="ignore"):
        saved = tokenizers.Tokenizer.from_str(load(content).to_str())
    theirs = sentencepiece.SentencePieceProcessor(model_proto=content)
    for text in ["", " ", "  ", "and", " and", "and ", "  and   of<go> World  ", "and▁ ", "▁and"]:
        assert saved.encode(text).ids == theirs.encode(text), text


def test_unigram_as_tokenizer_json_has_standard_fields_and_names_its_losses():
    with pytest.warns(tokfw.TokfwWarning) as caught:
        saved = tokfw.load(real_model("t5")).to_str()
    assert all(word in " ".join(str(w.message) for w in caught) for word in ("float32", "charsmap", "<unk>"))
    assert set(json.loads(saved)["model"]) == {"type", "vocab", "unk_id", "byte_fallback"}
    assert tokenizers.Tokenizer.from_str(saved).encode(" unhappily ").ids == [73, 107, 3096, 9203]


def test_a_cut_off_model_is_an_error_with_the_position(load):
    content = small("bpe")
    for size in [*range(20, 60), len(content) // 2, len(content) - 1]:
        with pytest.raises(tokfw.LoadError, match=r"m\.model: at byte \d+"):
            load(content[:size])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: setattr(model.pieces[5], "piece", "<s>"), "'<s>' has two ids, 1 and 5"),
        (lambda model: setattr(model.pieces[5], "score", float("nan")), "at byte .* no piece can have"),
        (lambda model: setattr(model.pieces[0], "type", 1), "one unknown piece"),
        (lambda model: setattr(model.trainer_spec, "byte_fallback", True), "'<0x00>' is missing"),
        (lambda model: setattr(model.trainer_spec, "model_type", 3), "model_type 3"),
        (lambda model: setattr(model.normalizer_spec, "precompiled_charsmap", b"\xff" * 9), "charsmap"),
    ],
)
def test_a_model_that_cannot_work_is_refused(change, message, load):
    model = sentencepiece_model_pb2.ModelProto.FromString(small("bpe"))
    change(model)
    with pytest.raises(tokfw.LoadError, match=message):
        load(model.SerializeToString())


@pytest.mark.filterwarnings("ignore::tokfw.TokfwWarning")
@pytest.mark.parametrize("model_type", ["unigram", "bpe"])
@pytest.mark.slow
def test_random_damage_gives_a_tokenizer_or_an_error_of_tokfw(model_type, load, tmp_path):
    (tmp_path / "rules.tsv").write_text("61\t41 41\n6F 66\t4F\n")
    content = train(model_type=model_type, vocab_size=140, normalization_rule_tsv=str(tmp_path / "rules.tsv"))
    assert 0 < damage.count_refused(content, load, trials=300) < 300
