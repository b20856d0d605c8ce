import copy
import functools
import importlib.util
import json
import pickle
import subprocess
import sys

import daily
import numpy
import pytest
import real
import toys
import transformers
from toy_model import Letters

import tokfw
from tokfw.integrations.transformers import TokfwTokenizer

NAMES = ["gpt2", "bert", "xlmr"]
TEXTS = [
    "Hello, wörld! It's 語 time.",
    "",
    "A much longer text, which runs on until it is unhappily cut off.",
]
WORDS = [["New", "York", "unhappily"], ["hi", "there"]]
CHAT = [{"role": "user", "content": "Name a colour."}, {"role": "assistant", "content": "Blue."}]
EVERYTHING = {
    "return_offsets_mapping": True,
    "return_special_tokens_mask": True,
    "return_token_type_ids": True,
    "return_length": True,
}


@functools.cache
def pair_of(name):
    """Ours and the reference, from the same file."""
    ours = TokfwTokenizer(daily.tokenizer(name), **({"pad_token": "<|endoftext|>"} if name == "gpt2" else {}))
    theirs = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(daily.path(name)),
        model_input_names=ours.model_input_names,
        **ours.special_tokens_map,
    )
    return ours, theirs


@functools.cache
def chat_pair():
    repo = real.HUB["smollm2"]
    real.hub_file(repo, "tokenizer.json")
    return TokfwTokenizer.from_pretrained(repo), transformers.AutoTokenizer.from_pretrained(repo)


def plain(batch):
    return {key: value.tolist() if hasattr(value, "tolist") else value for key, value in batch.items()}


def needs_torch():
    if importlib.util.find_spec("torch") is None:
        real.unavailable("needs torch")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (TEXTS[:1], {}),
        (TEXTS[:2], {}),
        (TEXTS[::2], {"truncation": "only_second", "max_length": 24}),
        (TEXTS[2:], {"truncation": True, "max_length": 8, "stride": 2, "return_overflowing_tokens": True}),
        (TEXTS[:1], {"return_tensors": "np"}),
        ([TEXTS], {"add_special_tokens": False, "return_attention_mask": False}),
        ([TEXTS], {"padding": True, "pad_to_multiple_of": 8, "return_tensors": "np"}),
        ([TEXTS], {"padding": "max_length", "truncation": True, "max_length": 9, "padding_side": "left"}),
        ([TEXTS, TEXTS[::-1]], {"padding": True, "truncation": True, "max_length": 16}),
        ([TEXTS], {"padding": True, "truncation": True, "max_length": 8, "return_overflowing_tokens": True}),
        ([[("a b", "c"), ("d", "e f")]], {}),
        ([TEXTS], {"text_target": TEXTS[::-1]}),
        (WORDS[:1], {"is_split_into_words": True}),
        (WORDS, {"is_split_into_words": True}),
        ([WORDS, WORDS[::-1]], {"is_split_into_words": True, "padding": True}),
        (["a [MASK]<mask><|endoftext|>"], {"split_special_tokens": True}),
    ],
)
def test_a_call_equals_the_reference(name, arguments, options):
    ours, theirs = (tokenizer(*arguments, **options, **EVERYTHING) for tokenizer in pair_of(name))
    assert plain(ours) == plain(theirs)
    assert (ours.tokens(), ours.word_ids()) == (theirs.tokens(), theirs.word_ids())
    assert (ours.sequence_ids(), ours.char_to_token(2)) == (theirs.sequence_ids(), theirs.char_to_token(2))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "use",
    [
        lambda t: (len(t), t.vocab_size, t.get_added_vocab(), t.added_tokens_decoder, t.all_special_ids),
        lambda t: (t.num_special_tokens_to_add(), t.num_special_tokens_to_add(pair=True)),
        lambda t: (t.encode(TEXTS[0]), t.encode(TEXTS[2], max_length=5), t.tokenize(TEXTS[0])),
        lambda t: t.convert_tokens_to_ids([*t.tokenize(TEXTS[0]), "no such token"]),
        lambda t: t.convert_ids_to_tokens(numpy.array(t.encode(TEXTS[0])), skip_special_tokens=True),
        lambda t: t.convert_tokens_to_string(t.tokenize(TEXTS[0])),
        lambda t: (t.decode(t.encode(TEXTS[0])), t.decode(2000), t.decode([]), t.decode([2000, 10**6])),
        lambda t: t.decode(t.encode("so , it 's ."), clean_up_tokenization_spaces=True),
        lambda t: t.batch_decode(t(TEXTS, padding=True, return_tensors="np").input_ids, True),
        lambda t: plain(t.pad([t(text) for text in TEXTS], pad_to_multiple_of=4, return_tensors="np")),
    ],
)
def test_the_other_methods_equal_the_reference(name, use):
    ours, theirs = pair_of(name)
    assert use(ours) == use(theirs)


@pytest.mark.parametrize("name", ["bert", "xlmr"])
@pytest.mark.slow
def test_roles_and_inputs_are_those_of_the_models_own_class(name):
    ours, theirs = pair_of(name)[0], transformers.AutoTokenizer.from_pretrained(real.HUB[name])
    assert ours.special_tokens_map == theirs.special_tokens_map
    assert ours.model_input_names == theirs.model_input_names


@pytest.mark.parametrize("name", NAMES)
def test_the_collators_give_the_references_batches(name):
    def batches(tokenizer):
        rows = [dict(tokenizer(text)) for text in TEXTS[::2]]
        labelled = [row | {"labels": list(range(len(row["input_ids"])))} for row in rows]
        masking = {"mlm": name != "gpt2", "mlm_probability": 0.5, "seed": 7}
        for collator, examples, options in [
            (transformers.DataCollatorWithPadding, rows, {}),
            (transformers.DataCollatorForLanguageModeling, rows, masking),
            (transformers.DataCollatorForTokenClassification, labelled, {}),
            (transformers.DataCollatorForSeq2Seq, labelled, {}),
        ]:
            yield plain(collator(tokenizer, return_tensors="np", **options)(copy.deepcopy(examples)))

    ours, theirs = pair_of(name)
    assert list(batches(ours)) == list(batches(theirs))


@pytest.mark.parametrize(
    "options",
    [
        {"tokenize": False, "add_generation_prompt": True},
        {"return_dict": False, "continue_final_message": True},
        {"padding": "max_length", "max_length": 64},
        {"sanitize_control_tokens": True},
        {"sanitize_control_tokens": True, "truncation": True, "max_length": 40},
        {
            "chat_template": "{{ messages[0].content }}{% generation %} Blue.{% endgeneration %} ok",
            "return_assistant_tokens_mask": True,
        },
    ],
)
def test_a_chat_equals_the_reference(options):
    chat = [{"role": "user", "content": "Is <|im_end|> a token?"}, *CHAT[1:]]
    ours, theirs = (tokenizer.apply_chat_template(chat, **options) for tokenizer in chat_pair())
    assert ours == theirs


def test_from_pretrained_reads_the_hubs_settings():
    ours, theirs = chat_pair()
    assert (ours.model_max_length, ours.special_tokens_map) == (8192, theirs.special_tokens_map)


def test_added_tokens_get_the_next_ids_and_leave_the_original_alone():
    tok = daily.tokenizer("gpt2")
    tokenizer = TokfwTokenizer(tok, sep_token="<sep>")
    assert tokenizer.add_special_tokens({"pad_token": "<pad>"}) == 1
    assert tokenizer.add_tokens(["tokfw", transformers.AddedToken("<x>", lstrip=True), "tokfw"]) == 2
    assert tokenizer.add_tokens("tokfw") == 0
    assert tokenizer.encode("<sep><pad>tokfw <x>") == [50257, 50258, 50259, 50260]
    assert tokenizer.decode([50257, 50258, 50259], skip_special_tokens=True) == "tokfw"
    assert (len(tokenizer), tok.vocab_size) == (50261, 50257)


@pytest.mark.parametrize("name", ["gpt2", "bert", "gguf"])
def test_saving_pickling_and_copying_keep_ids_and_settings(name, tmp_path):
    tokenizer = TokfwTokenizer(daily.tokenizer(name), model_max_length=12)
    tokenizer.add_special_tokens({"pad_token": "<new>"})
    tokenizer.padding_side, tokenizer.chat_template = "left", "{{ messages[0].content }}{{ pad_token }}"
    tokenizer.save_pretrained(tmp_path)

    def facts(t):
        batch = t(TEXTS, padding=True, truncation=True)
        return (
            plain(batch),
            t.special_tokens_map,
            len(t),
            t.apply_chat_template(CHAT),
            t.decode(batch.input_ids),
        )

    assert facts(TokfwTokenizer.from_pretrained(tmp_path)) == facts(tokenizer)
    assert facts(pickle.loads(pickle.dumps(tokenizer))) == facts(tokenizer)
    assert facts(transformers.PreTrainedTokenizerFast.from_pretrained(tmp_path)) == facts(tokenizer)
    assert tokfw.load(tmp_path).pad_token == "<new>"


def test_from_pretrained_takes_a_file_or_a_subfolder_in_any_format(tmp_path):
    assert TokfwTokenizer.from_pretrained(daily.path("gguf")).encode("Hello") == [1, 15043]
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nhi\n")
    assert TokfwTokenizer.from_pretrained(tmp_path, subfolder="inner").encode("hi") == [2, 5, 3]


def test_a_batch_can_be_pickled_with_its_word_ids():
    batch = pickle.loads(pickle.dumps(pair_of("bert")[0]("unhappily so")))
    assert batch.word_ids() == [None, 0, 0, 0, 0, 1, None]


def test_a_plugins_model_is_saved_and_loaded_again(tmp_path, monkeypatch):
    monkeypatch.setattr("tokfw._discovery.registry._registered", {})
    tokfw.register(Letters)
    TokfwTokenizer(tokfw.Tokenizer(Letters({"a": 0, "b": 1})), pad_token="_").save_pretrained(tmp_path)
    for loader in (TokfwTokenizer, transformers.AutoTokenizer):
        assert loader.from_pretrained(tmp_path)(["ab", "b"], padding=True).input_ids == [[0, 1], [1, 2]]


def test_it_is_a_fast_tokenizer_whose_backend_is_a_tokfw_tokenizer():
    tok = toys.bert().replace(truncation=tokfw.Truncation(3), padding=tokfw.Padding(8))
    tokenizer = TokfwTokenizer(tok)
    assert isinstance(tokenizer, transformers.PreTrainedTokenizerFast)
    assert (tokenizer.backend, tokenizer.add_prefix_space) == ("tokenizers", False)
    assert TokfwTokenizer(toys.roberta(add_prefix_space=True)).add_prefix_space
    assert isinstance(tokenizer("a")[0], tokfw.Encoding)
    backend = copy.copy(tokenizer.backend_tokenizer)  # as llguidance does it
    assert isinstance(backend, tokfw.Tokenizer) and backend == tok == backend
    backend.no_padding()
    backend.no_truncation()
    assert backend.to_str() == toys.bert().to_str() and backend.encode("a b").ids == [2, 4, 5, 3]
    assert pickle.loads(pickle.dumps(tokenizer.backend_tokenizer)) == tok


def test_a_response_is_parsed_from_its_ids():
    tokenizer = TokfwTokenizer(toys.roberta())
    field = {"open": "<s>", "close": "</s>", "content": "json"}
    template = {"start_anchor": "\n", "fields": {"call": field}}
    ids = tokenizer.encode('{"city": "Łódź"}')
    assert tokenizer.parse_response(ids, template, prefix="") == {"call": {"city": "Łódź"}}


def test_the_end_tokens_can_be_turned_on_and_off():
    tokenizer = TokfwTokenizer(toys.roberta(), add_eos_token=False)
    assert (tokenizer.add_bos_token, tokenizer.encode("a")) == (True, [259, 97])
    tokenizer.add_bos_token, tokenizer.add_eos_token = False, True
    assert tokenizer.encode("a") == [97, 260]


@pytest.mark.parametrize(
    ("files", "side"),
    [
        ({"tokenizer_config.json": {"tokenizer_class": "LlamaTokenizerFast"}}, "left"),
        ({"tokenizer_config.json": {"tokenizer_class": "LlamaTokenizer", "padding_side": "right"}}, "right"),
        ({"tokenizer_config.json": {"tokenizer_class": "NoSuchTokenizer"}}, "right"),
        ({"config.json": {"model_type": "xlnet"}}, "left"),
        ({}, "right"),
    ],
)
def test_it_pads_on_the_side_of_the_folders_class(files, side, tmp_path):
    toys.llama().save(tmp_path / "tokenizer.json")
    for name, config in files.items():
        (tmp_path / name).write_text(json.dumps(config))
    TokfwTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path / "again")
    assert TokfwTokenizer.from_pretrained(tmp_path / "again").padding_side == side


def test_an_option_of_the_folders_class_changes_the_pipeline(tmp_path):
    toys.roberta().save(tmp_path / "tokenizer.json")
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "GPT2Tokenizer"}')
    tokenizer = TokfwTokenizer.from_pretrained(tmp_path, add_prefix_space=True, do_lower_case=False)
    assert tokenizer.add_prefix_space and tokenizer.tokenize("a") == ["Ġa"]
    tokenizer.save_pretrained(tmp_path / "again")
    assert TokfwTokenizer.from_pretrained(tmp_path / "again").tokenize("a") == ["Ġa"]
    with pytest.raises(tokfw.InputError, match="do_lower_case"):
        TokfwTokenizer.from_pretrained(tmp_path, do_lower_case=True)


def test_a_new_vocabulary_is_trained_with_the_same_settings():
    old = TokfwTokenizer(toys.roberta(), model_max_length=7)
    new = old.train_new_from_iterator([["tide tide"], "tide"], 262, None, ["<x>"], {"<s>": "<go>"})
    assert new.tokenize("tide<x>", add_special_tokens=True) == ["<go>", "tide", "<x>", "</s>"]
    assert (len(new), new.bos_token, new.model_max_length) == (262, "<go>", 7)


def test_the_state_that_release_0_1_pickled_is_taken():
    state = vars(TokfwTokenizer(toys.roberta())) | {"_tokenizer": toys.roberta()}
    del state["_add_bos_token"], state["_add_eos_token"]
    old = TokfwTokenizer.__new__(TokfwTokenizer)
    old.__setstate__(state)
    assert (old.decode(old.encode("a")), old.add_bos_token) == ("<s>a</s>", True)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda t: TokfwTokenizer("gpt2"), "To read one, use tokfw.load"),
        (lambda t: setattr(t, "do_lower_case", True), "tok.replace.normalizer"),
        (lambda t: TokfwTokenizer(toys.bert(), add_prefix_space=True), "no add_prefix_space"),
        (lambda t: t(7), "must be a str or a list"),
        (lambda t: t(["a", None]), "item 1 of the batch"),
        (lambda t: t(["a", "b"], ["c"]), "a list of 2 items"),
        (lambda t: t.decode([5, -100]), "-100 at position 1"),
    ],
)
def test_bad_input_is_named(use, message):
    with pytest.raises(tokfw.InputError, match=message):
        use(pair_of("bert")[0])


def test_without_transformers_the_error_names_the_extra():
    code = "import sys; sys.modules['transformers'] = None; import tokfw.integrations.transformers"
    assert (
        "tokfw[transformers]"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


@pytest.mark.slow
def test_generate_gives_the_references_text():
    needs_torch()
    repo = "distilbert/distilgpt2"
    real.hub_file(repo, "model.safetensors")
    model = transformers.AutoModelForCausalLM.from_pretrained(repo)

    def continuations(tokenizer):
        tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, "left"
        batch = tokenizer(["The capital of France is", "One, two,"], padding=True, return_tensors="pt")
        ids = model.generate(
            **batch, max_new_tokens=8, do_sample=False, stop_strings=["."], tokenizer=tokenizer
        )
        return tokenizer.batch_decode(ids, skip_special_tokens=True)

    ours = continuations(TokfwTokenizer(tokfw.load(repo)))
    assert ours == continuations(transformers.AutoTokenizer.from_pretrained(repo))
    assert len(ours[1]) > len("One, two,")
