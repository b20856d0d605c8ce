"""A program must give the same results with and without `patch()`."""

import copy
import importlib.metadata
import pickle
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import pytest
import tokenizers
import toys
import transformers
from tokenizers import models, normalizers, pre_tokenizers, processors, trainers

import tokfw
from tokfw.integrations.transformers import patch, runs_on_tokfw, unpatch

TEXTS = ["a cat, b ab", "", "ab b a a é b a b"]
ALL_COLUMNS = dict.fromkeys(
    ["return_offsets_mapping", "return_special_tokens_mask", "return_token_type_ids", "return_length"], True
)


@pytest.fixture(autouse=True)
def _unpatched_afterwards():
    yield
    unpatch()


def fast(toy, **settings):
    backend = tokenizers.Tokenizer.from_str(toy().to_str())
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>", **settings)


def bert():
    return transformers.BertTokenizer(vocab=toys.bert().get_vocab(), model_max_length=9)


def roberta():
    return fast(toys.roberta, bos_token="<s>", eos_token="</s>")


def llama():
    return fast(toys.llama, bos_token="<s>", padding_side="left", truncation_side="left")


def clip():
    return transformers.CLIPTokenizer(vocab=toys.numbered("a", "b", "a</w>", "b</w>", "<|endoftext|>"))


def plain(value):
    """A result as data that can be compared, with the types of its tensors."""
    if isinstance(value, transformers.BatchEncoding):
        rows = [(e.ids, e.tokens, e.offsets, e.word_ids, e.sequence_ids) for e in value.encodings or ()]
        return [(name, plain(column)) for name, column in value.items()], rows, value.n_sequences
    if hasattr(value, "dtype"):
        return type(value), str(value.dtype), [plain(row) for row in value.tolist()]
    return list(map(plain, value)) if isinstance(value, list) else value


def assert_unchanged(use, make, still_on_tokfw=True):
    wanted = plain(use(make()))
    patch()
    tokenizer = make()
    assert runs_on_tokfw(tokenizer)
    assert plain(use(tokenizer)) == wanted
    assert runs_on_tokfw(tokenizer) == still_on_tokfw


@pytest.mark.parametrize("make", [bert, roberta, llama])
@pytest.mark.parametrize("columns", [{}, ALL_COLUMNS], ids=["usual", "all"])
@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (TEXTS[:1], {}),
        ([""], {}),
        (TEXTS[:2], {}),
        (TEXTS[::2], {"return_tensors": "np"}),
        (TEXTS[2:], {"truncation": True, "max_length": 1}),
        (TEXTS[2:], {"truncation": True, "max_length": 6, "stride": 2, "return_overflowing_tokens": True}),
        (TEXTS[:1], {"padding": "max_length", "max_length": 20}),
        ([TEXTS], {"add_special_tokens": False, "return_attention_mask": False}),
        ([TEXTS], {"return_tensors": "np"}),
        ([TEXTS], {"padding": True, "pad_to_multiple_of": 8, "return_tensors": "np"}),
        ([TEXTS], {"padding": "max_length", "max_length": 4, "return_tensors": "np"}),
        (
            [TEXTS, TEXTS[::-1]],
            {"padding": True, "truncation": True, "max_length": 9, "return_tensors": "np"},
        ),
        ([[["a b", "b"], ["a", "b a"]]], {"padding": True, "return_tensors": "np"}),
        ([TEXTS], {"text_target": TEXTS[::-1]}),
        ([["a", "b ab"]], {"is_split_into_words": True}),
        ([[["a", "b"], ["ab"]]], {"is_split_into_words": True, "padding": True, "return_tensors": "np"}),
        (["a [SEP]<s>"], {"split_special_tokens": True}),
    ],
)
@pytest.mark.slow
def test_a_call_and_the_settings_that_it_leaves_are_unchanged(make, columns, arguments, options):
    assert_unchanged(lambda t: [t(*arguments, **options, **columns), t.backend_tokenizer.to_str()], make)


def test_torch_tensors_are_unchanged():
    pytest.importorskip("torch")
    assert_unchanged(lambda t: t(TEXTS, padding=True, return_tensors="pt"), bert)


@pytest.mark.parametrize("make", [bert, roberta, llama, clip])
@pytest.mark.parametrize(
    "use",
    [
        lambda t: [type(t), len(t), t.vocab_size, t.get_vocab(), t.added_tokens_decoder, repr(t)],
        lambda t: [t.tokenize("a b"), t.encode("a b"), t.convert_tokens_to_string(t.tokenize("a b"))],
        lambda t: [t.decode([*t.encode("a b"), 10**6]), t.batch_decode(t(TEXTS).input_ids, True)],
        lambda t: [t.add_tokens(["b b"]), t.add_special_tokens({"sep_token": "<q>"}), t("a b b<q>"), len(t)],
        lambda t: [t.add_tokens([t.pad_token]), t.decode([t.pad_token_id, 1], skip_special_tokens=True)],
        lambda t: [setattr(t, "add_bos_token", True), t("a", "b")],
        lambda t: transformers.BatchEncoding({}, t("a b")[0]).word_ids(),
        lambda t: pickle.loads(pickle.dumps(t(TEXTS, padding=True, return_tensors="np"))).word_ids(2),
        lambda t: [other.decode(other.encode("a b")) for other in (copy.deepcopy(t), copy.copy(t))],
    ],
)
def test_the_other_methods_are_unchanged(make, use):
    assert_unchanged(use, make)


@pytest.mark.parametrize(
    "use",
    [
        lambda t: t(7),
        lambda t: t([]),
        lambda t: t(["a", None]),
        lambda t: t(["a", "b"], "c"),
        lambda t: t(["a", "b"], ["c"]),
        lambda t: t("a", 7),
        lambda t: t("a b a b", truncation=True, max_length=4, stride=3),
        lambda t: t.decode([5, -100]),
        lambda t: t.convert_ids_to_tokens([-1]),
    ],
)
def test_bad_input_raises_an_error_of_the_same_type(use):
    with pytest.raises(Exception) as wanted:
        use(bert())
    patch()
    with pytest.raises(wanted.type):
        use(bert())


def test_saved_files_are_unchanged(tmp_path):
    def saved(tokenizer):
        tokenizer(TEXTS, padding=True, truncation=True)
        tokenizer.save_pretrained(tmp_path)
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    assert_unchanged(saved, bert)
    loaded = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert type(loaded) is transformers.BertTokenizer and runs_on_tokfw(loaded)


def test_copies_run_on_tokfw_and_go_their_own_way():
    patch()
    tokenizer = bert()
    unpatch()
    copies = [copy.deepcopy(tokenizer), pickle.loads(pickle.dumps(tokenizer))]
    tokenizer.add_tokens(["a b"])
    assert [(runs_on_tokfw(other), other.encode("a b")) for other in copies] == [(True, [2, 4, 5, 3])] * 2


def test_changes_to_components_are_followed():
    def use(t):
        backend, results = t.backend_tokenizer, []
        for change in [
            lambda: setattr(backend.pre_tokenizer, "add_prefix_space", True),
            lambda: setattr(backend, "normalizer", normalizers.Lowercase()),
            lambda: setattr(
                backend, "normalizer", normalizers.Sequence([normalizers.NFC(), backend.normalizer])
            ),
            lambda: backend.normalizer.__setitem__(0, normalizers.Prepend("b")),
            lambda: setattr(backend.normalizer[0], "prepend", "a"),
            lambda: setattr(backend.model, "dropout", 1.0),
            lambda: setattr(backend, "post_processor", processors.ByteLevel(trim_offsets=False)),
            lambda: setattr(backend, "model", models.BPE(toys.roberta().model.get_vocab(), [("Ġ", "b")])),
            lambda: setattr(backend, "normalizer", None),
        ]:
            change()
            results.append(t("B b ab"))
        return results

    assert_unchanged(use, roberta)


def test_training_is_unchanged():
    def use(t):
        new = t.train_new_from_iterator([["ab ab abc"]], 261, show_progress=False)
        blank = with_backend(models.BPE())
        blank.backend_tokenizer.train_from_iterator(["ab ab abc"], trainers.BpeTrainer(show_progress=False))
        return [
            {runs_on_tokfw(other) for other in (new, blank)} == {runs_on_tokfw(t)},
            new("abc"),
            blank("abc"),
        ]

    assert_unchanged(use, roberta)


class EachLetter:
    def pre_tokenize(self, pretokenized):
        pretokenized.split(lambda _, text: [text[i : i + 1] for i in range(len(str(text)))])


class WithPythonStage(transformers.PreTrainedTokenizerFast):
    def __init__(self):
        self._tokenizer = tokenizers.Tokenizer.from_str(toys.bert().to_str())
        self._tokenizer.pre_tokenizer = pre_tokenizers.PreTokenizer.custom(EachLetter())
        super().__init__()


def with_backend(model, pre_tokenizer=None):
    backend = tokenizers.Tokenizer(model)
    backend.pre_tokenizer = pre_tokenizer
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend)


def with_rare_pattern():
    split = pre_tokenizers.Split(tokenizers.Regex(r"a\Kb"), "isolated")
    return with_backend(models.WordLevel({"a": 0, "?": 1}, "?"), split)


def with_an_id_used_twice():
    backend = tokenizers.Tokenizer(models.WordLevel({"a": 0, "?": 2}, "?"))
    backend.add_tokens(["cat"])  # it gets the id 2, since the model has two tokens
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend)


@pytest.mark.parametrize("make", [WithPythonStage, with_rare_pattern, with_an_id_used_twice])
def test_a_pipeline_that_tokfw_cannot_run_stays_with_one_warning(make):
    wanted = make()("cat ab")
    patch()
    with pytest.warns(tokfw.TokfwWarning, match="stays on the tokenizers library") as warned:
        tokenizer = make()
        assert tokenizer("cat ab") == wanted
    assert len(warned) == 1 and not runs_on_tokfw(tokenizer)
    assert type(tokenizer.backend_tokenizer) is tokenizers.Tokenizer


def test_a_change_that_tokfw_cannot_follow_goes_back_to_tokenizers_with_one_warning():
    def use(t):
        t.backend_tokenizer.pre_tokenizer = pre_tokenizers.PreTokenizer.custom(EachLetter())
        return [t("cat"), t.add_tokens(["x y"]), t(["x y", "cat"], padding=True), t.decode([4, 5])]

    with pytest.warns(tokfw.TokfwWarning, match="custom Python code") as warned:
        assert_unchanged(use, bert, still_on_tokfw=False)
    assert len(warned) == 1


def test_a_unigram_that_starts_to_sample_goes_back_to_tokenizers():
    patch()
    tokenizer = with_backend(models.Unigram([("a", -1.0), ("aa", -2.0)], 0))
    tokenizer.backend_tokenizer.model.alpha = 1.0
    with pytest.warns(tokfw.TokfwWarning, match="samples"):
        assert len({tuple(tokenizer.encode("aaaa")) for _ in range(50)}) > 1


def test_a_subclass_keeps_its_own_steps():
    class Counting(transformers.BertTokenizer):
        def _convert_encoding(self, encoding, **options):
            columns, encodings = super()._convert_encoding(encoding, **options)
            return columns | {"words": [encoding.word_ids]}, encodings

    assert_unchanged(lambda t: t("a ab"), lambda: Counting(vocab=toys.bert().get_vocab()))


def test_a_translation_model_still_switches_between_its_languages():
    def use(t):
        t.src_lang, t.tgt_lang = "eng_Latn", "pol_Latn"
        return [t("a", text_target="a"), t("a"), t(text_target=["a"], padding=True, return_tensors="np")]

    assert_unchanged(use, transformers.NllbTokenizer)


def test_threads_with_different_options_do_not_disturb_each_other():
    patch()
    tokenizer, limits = bert(), [3, 4, 5, 6] * 100
    with ThreadPoolExecutor(4) as pool:
        rows = pool.map(lambda limit: tokenizer.encode(TEXTS[2], truncation=True, max_length=limit), limits)
        assert list(map(len, rows)) == limits


def test_streams_take_both_backends_even_if_they_were_imported_earlier(monkeypatch):
    program = types.ModuleType("program")
    program.DecodeStream = tokenizers.decoders.DecodeStream
    monkeypatch.setitem(sys.modules, "program", program)
    before = roberta()
    patch()
    for cls in (program.DecodeStream, tokenizers.decoders.DecodeStream):
        for tokenizer in (before, roberta()):
            stream = cls(ids=[97])
            assert [stream.step(tokenizer._tokenizer, id_) for id_ in (0xC3, 0xA9)] == [None, "é"]
    unpatch()
    assert program.DecodeStream is tokenizers.decoders.DecodeStream


def test_unpatch_undoes_any_number_of_patches():
    def state():
        return dict(vars(transformers.PreTrainedTokenizerFast)), tokenizers.decoders.DecodeStream

    before = state()
    patch()
    patch()
    made_meanwhile = bert()
    unpatch()
    assert state() == before and not runs_on_tokfw(bert())
    assert runs_on_tokfw(made_meanwhile) and made_meanwhile(TEXTS) == bert()(TEXTS)


@pytest.mark.parametrize(("value", "patches"), [("1", True), ("0", False), ("", False)])
@pytest.mark.parametrize("group", ["vllm.general_plugins", "sglang.srt.plugins"])
def test_a_servers_entry_point_patches_only_on_request(group, value, patches, monkeypatch):
    monkeypatch.setenv("TOKFW_PATCH", value)
    importlib.metadata.entry_points(group=group)["tokfw"].load()()
    assert runs_on_tokfw(bert()) == patches


def test_the_calls_that_vllm_makes_are_unchanged():
    def use(t):
        cached = copy.copy(t)
        cached.__class__ = type("Cached", (type(t),), {})
        ids = copy.deepcopy(cached)("a é", return_special_tokens_mask=True)["input_ids"]
        backend = cached._tokenizer
        backend.added_token_ids = {
            i: token.content for i, token in backend.get_added_tokens_decoder().items()
        }
        stream = tokenizers.decoders.DecodeStream(ids=ids[:2], skip_special_tokens=True)
        with pytest.raises(TypeError):
            stream.step(backend, -1)
        return [backend.added_token_ids, [stream.step(backend, id_) for id_ in [*ids[2:], 10**6]]]

    assert_unchanged(use, roberta)


def test_a_stream_whose_text_changes_raises_the_error_that_vllm_knows():
    def use(t):
        t.backend_tokenizer.decoder = tokenizers.decoders.Sequence(
            [tokenizers.decoders.Fuse(), tokenizers.decoders.Replace("ab", "xyz")]
        )
        with pytest.raises(Exception, match=r"^Invalid prefix encountered"):
            tokenizers.decoders.DecodeStream([97]).step(t._tokenizer, 98)

    assert_unchanged(use, roberta)
