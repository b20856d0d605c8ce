import json

import pytest

import tokfw
from tokfw import LoadError, TokfwWarning
from tokfw._discovery.registry import registry

WORDS = {"model": {"type": "WordLevel", "vocab": {"?": 0, "<s>": 1, "</s>": 2, "a": 3}, "unk_token": "?"}}
VOCAB = {token: i for i, token in enumerate(["a", "Ġ", "Ġa", "#", "##", "<|endoftext|>", "<s>", "</s>"])}
MERGES = "#version: 0.2\nĠ a\n# #\n"
BERT = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\n##b\nA\n\x1c\né\n"


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(
                (content if isinstance(content, str) else json.dumps(content)).encode()
            )
        return tmp_path

    return write


def roles(tok):
    return tok.bos_token_id, tok.eos_token_id, tok.pad_token_id, tok.unk_token_id


def with_config(folder, config, **others):
    return tokfw.load(folder({"tokenizer.json": WORDS, "tokenizer_config.json": config} | others))


def test_roles_are_strings_or_objects_or_null(folder):
    config = {"bos_token": "<s>", "eos_token": {"__type": "AddedToken", "content": "</s>"}, "unk_token": None}
    assert roles(with_config(folder, config)) == (1, 2, None, None)


def test_model_config_gives_only_the_roles_that_have_no_key(folder):
    model_config = {"bos_token_id": 1, "eos_token_id": [2, 3], "pad_token_id": -1}
    assert roles(with_config(folder, {"bos_token": None}, **{"config.json": model_config})) == (
        None,
        2,
        None,
        0,
    )


def test_role_outside_the_vocabulary_gets_the_next_id_and_a_warning_if_the_model_lacks_that(folder):
    assert with_config(folder, {"pad_token": "[PAD]"}).pad_token_id == 4
    with pytest.warns(TokfwWarning, match=r"'\[PAD\]'.* only 4 ids"):
        tokfw.load(folder({"config.json": {"vocab_size": 4}}))


def test_older_side_files_give_roles_and_added_tokens(folder):
    older = {"special_tokens_map.json": {"pad_token": "<p>"}, "added_tokens.json": {"<q>": 5, "<p>": 4}}
    tok = with_config(folder, {}, **older)
    assert (tok.pad_token_id, tok.encode("<q><p>").ids, tok.decode([5, 4])) == (4, [5, 4], "<q>")


def test_loading_the_file_reads_no_side_files(folder):
    path = folder({"tokenizer.json": WORDS, "tokenizer_config.json": {"bos_token": "<s>"}})
    assert tokfw.load(path / "tokenizer.json").bos_token_id is None


def test_add_bos_token_counts_only_without_a_tokenizer_json(folder):
    config = {"add_bos_token": True, "bos_token": "<s>"}
    path = folder({"vocab.json": VOCAB, "merges.txt": MERGES, "tokenizer_config.json": config})
    assert tokfw.load(path).encode("a").ids == [6, 0]
    assert with_config(folder, config).encode("a").ids == [3]


def test_template_files_override_the_config(folder):
    config = {"chat_template": [{"name": "default", "template": "x"}, {"name": "rag", "template": "y"}]}
    assert with_config(folder, config).chat_template == {"default": "x", "rag": "y"}
    assert tokfw.load(folder({"chat_template.jinja": "\ufeffa\r\nb"})).chat_template == "a\nb"
    named = tokfw.load(folder({"additional_chat_templates/tool_use.jinja": "c"}))
    assert named.chat_template == {"default": "a\nb", "tool_use": "c"}


@pytest.mark.parametrize(
    "config",
    ['{"bos_token": "<s', [], {"bos_token": 1}, {"chat_template": [1]}, {"added_tokens_decoder": {"x": {}}}],
)
def test_damaged_side_file_is_named(folder, config):
    with pytest.raises(LoadError, match=r"tokenizer_config\.json|side files"):
        with_config(folder, config)


@pytest.mark.parametrize("format", ["json", "json-2.0"])
@pytest.mark.parametrize(
    "template", [None, "é", "a\r\n", {"default": "a", "rag": "b"}, {"default": "a", "../b": "c"}]
)
def test_saved_folder_keeps_roles_templates_and_segment_space(folder, format, template):
    path = folder({"config.json": {"bos_token_id": 1}, "special_tokens_map.json": {"pad_token": "a"}})
    tok = tokfw.Tokenizer.from_str(json.dumps(WORDS))
    tok.replace(eos_token="</s>", chat_template=template, strip_segment_space=True).save(path, format=format)
    again = tokfw.load(path)
    assert (roles(again), again.chat_template, again.strip_segment_space) == (
        (None, 2, None, 0),
        template,
        True,
    )


def test_saving_replaces_the_folders_template_file(folder):
    path = folder({"tokenizer.json": WORDS, "chat_template.jinja": "old"})
    tokfw.load(path).replace(chat_template="new").save(path)
    assert tokfw.load(path).chat_template == "new"


@pytest.mark.parametrize("given", ["", "vocab.json", "merges.txt"])
@pytest.mark.parametrize("merges", [MERGES, "\ufeff" + MERGES.replace("\n", "\r\n") + "\r\n\r\n", "Ġ a\n# #"])
def test_vocab_json_with_merges_is_gpt2s_pipeline(folder, given, merges):
    tok = tokfw.load(folder({"vocab.json": VOCAB, "merges.txt": merges}) / given)
    assert (tok.encode("a a##<|endoftext|>").ids, tok.eos_token_id) == ([0, 2, 4, 5], 5)


def test_config_picks_the_pipeline_of_a_vocab_json(folder):
    config = {"tokenizer_class": "RobertaTokenizerFast", "add_prefix_space": True}
    path = folder({"vocab.json": VOCAB, "merges.txt": MERGES, "tokenizer_config.json": config})
    assert tokfw.load(path).encode("a").ids == [6, 2, 7]
    with pytest.raises(LoadError, match=r"XLMTokenizer has rules.* option tokenizer_class: CLIPTokenizer, "):
        tokfw.load(folder({"tokenizer_config.json": {"tokenizer_class": "XLMTokenizer"}}))
    assert tokfw.load(path, tokenizer_class="GPT2TokenizerFast").encode("a").ids == [0]


def test_id_in_a_vocab_json_must_be_a_number(folder):
    with pytest.raises(LoadError, match=r"vocab\.json must give each token an id, but '<s>' has \[\]"):
        tokfw.load(folder({"vocab.json": VOCAB | {"<s>": []}, "merges.txt": MERGES}))


def test_vocab_json_asks_for_its_merges(folder):
    with pytest.raises(LoadError, match=r"merges\.txt"):
        tokfw.load(folder({"vocab.json": VOCAB}))


@pytest.mark.parametrize("content", [BERT, "\ufeff" + BERT.replace("\n", " \r\n") + "\r\n\r\n"])
def test_vocab_txt_is_berts_pipeline(folder, content):
    tok = tokfw.load(folder({"vocab.txt": content}))
    assert tok.encode("Ab é", "[MASK]").ids == [2, 5, 6, 1, 3, 4, 3]
    assert (roles(tok), tok.vocab_size, tok.token_to_id("é")) == ((None, None, 0, 1), 10, 9)


def test_vocab_txt_keeps_case_if_its_config_says_so(folder):
    path = folder({"words": BERT, "tokenizer_config.json": {"do_lower_case": False}})
    assert tokfw.load(path / "words").encode("Ab é").ids == [2, 7, 6, 9, 3]


def test_cased_vocab_txt_without_a_config_is_reported(folder):
    with pytest.warns(TokfwWarning, match="do_lower_case"):
        tokfw.load(folder({"vocab.txt": BERT + "The\n"}))


@pytest.mark.parametrize("name", ["generation_config.json", "config.json", "chat_template.json"])
@pytest.mark.parametrize(
    "content", ["", '{"eos_token_id": 2,}', "version https://git-lfs.github.com/spec/v1"]
)
def test_damage_to_a_file_that_the_ids_do_not_need_is_a_warning(folder, name, content):
    with pytest.warns(TokfwWarning, match=f"^{name} .* It is left out, so .* may be missing"):
        assert with_config(folder, {"eos_token": "</s>"}, **{name: content}).eos_token_id == 2


def test_damaged_model_config_is_an_error_if_nothing_else_names_the_class(folder):
    with pytest.raises(LoadError, match=r"config\.json is cut off"):
        tokfw.load(folder({"vocab.txt": BERT, "config.json": '{"model_type": "mp'}))


@pytest.fixture
def plugin(monkeypatch):
    """Puts a function before the installed implementations of `tokfw_read`."""
    others = registry().hook.tokfw_read
    return lambda read: monkeypatch.setitem(
        vars(registry().hook), "tokfw_read", lambda **given: read(**given) or others(**given)
    )


@pytest.mark.parametrize("config", [{}, {"tokenizer_class": "ThirdPartyTokenizer"}])
def test_plugin_that_knows_a_vocabulary_file_wins_over_the_fallback_family(folder, plugin, config):
    def read(options, **_):
        assert options == {"dialect": 1}
        options.clear()
        return dict(WORDS)

    plugin(read)
    path = folder({"vocab.txt": "a b", "tokenizer_config.json": config | {"eos_token": "</s>"}})
    tok = tokfw.load(path, dialect=1)
    assert (tok.normalizer, tok.encode("a</s>").ids, tok.eos_token_id) == (None, [3, 2], 2)


def test_plugin_may_load_a_vocabulary_file_while_its_folder_is_being_read(folder, plugin):
    def read(path, **_):
        return tokfw.load(path.with_name("vocab.txt")).to_spec() if path.suffix == ".model" else None

    plugin(read)
    assert tokfw.load(folder({"tokenizer.model": "x", "vocab.txt": BERT})).encode("AB").ids == [2, 5, 6, 3]


def test_spaces_after_a_merge_are_dropped(folder):
    tok = tokfw.load(folder({"vocab.json": VOCAB, "merges.txt": MERGES.replace("\n", " \n")}))
    assert tok.encode(" a##").ids == [2, 4]
