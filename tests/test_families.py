"""What `Family` does for any plugin. The bundled families have their own tests."""

import pytest
from model_folders import write

import tokfw
from tokfw import InputError, LoadError, families


class Letters(families.Family):
    classes = ("LettersTokenizer",)
    is_fallback = True
    defaults = {"unk_token": "?", "eos_token": {"content": "<end>", "lstrip": True}}  # noqa: RUF012

    def read(self):
        vocab = {"?": 0, "a": 1, " ": 2}
        normalizer = {"type": "Lowercase"} if self.flag("do_lower_case") else None
        model = {"type": "WordLevel", "vocab": vocab, "unk_token": self.token("unk_token")}
        return {
            "model": model,
            "normalizer": normalizer,
            "pre_tokenizer": {"type": "FixedLength", "length": 1},
        }


def load(path, config=(), **options):
    return tokfw.load(
        write(path, {"tokenizer_config.json": dict(config)}), tokenizer_class=Letters, **options
    )


def test_subclass_inherits_the_rules_but_not_the_claims():
    class Child(Letters):
        pass

    assert (Child.classes, Child.is_fallback, Child.defaults) == ((), False, Letters.defaults)


def test_no_two_families_claim_a_class_for_the_same_file():
    claims = [(name, file) for f in families.installed() for name in f.classes for file in f.files or [None]]
    assert len(claims) == len(set(claims)) > 0


def test_option_of_load_wins_over_the_config(tmp_path):
    assert load(tmp_path, {"do_lower_case": True}).encode("A").ids == [1]
    assert load(tmp_path, {"do_lower_case": True}, do_lower_case=False).encode("A").ids == [0]


def test_wrong_value_is_blamed_on_where_it_came_from(tmp_path):
    with pytest.raises(LoadError, match="do_lower_case in the folder's config must be true or false"):
        load(tmp_path, {"do_lower_case": "yes"})
    with pytest.raises(InputError, match="do_lower_case must be true or false"):
        load(tmp_path, do_lower_case="yes")


def test_option_that_the_family_never_asks_for_is_refused(tmp_path):
    with pytest.raises(InputError, match="legacy"):
        load(tmp_path, legacy=True)


def test_default_flags_of_a_role_apply_to_a_token_that_the_config_only_names(tmp_path):
    assert load(tmp_path, {"eos_token": "<stop>"}).encode("a <stop>").ids == [1, 3]


def test_family_with_no_template_obeys_add_eos_token(tmp_path):
    pair = load(tmp_path, {"add_eos_token": True}).encode("a", "a")
    assert (pair.ids, pair.type_ids) == ([1, 3, 1, 3], [0, 0, 1, 1])
