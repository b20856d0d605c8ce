"""Model families: the rules that a model's folder names by a class, and that its files do not hold.

A folder with only a vocab.txt says that it is for "BertTokenizer", and leaves it to that class to lowercase
the text and to put [CLS] in front. A plugin supplies such rules as a subclass of `Family`, which it offers
through the hook `tokfw_families`.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from tokfw import specs
from tokfw._discovery.registry import registry
from tokfw._errors import InputError, LoadError, TokfwError
from tokfw._storage import loading
from tokfw._storage.spec import read_component
from tokfw.files import Folder
from tokfw.specs import Spec

__all__ = ["Family", "installed"]


class Family:
    """The rules of one kind of model folder. An instance reads one folder, in these steps:

    1. `read` gives the model and the stages around it.
    2. The tokens that the folder's config lists or names are added, and get their ids and roles.
    3. `finish` adds what needs those ids, such as the template.

    If the folder has a tokenizer.json, that file takes the place of step 1, and `adjust` that of step 3.

    A family asks for a key of the config with `setting`, `flag`, `option` or `token`. Each key that it asks
    for is also an option of `tokfw.load`, which overrides the config.
    """

    classes: ClassVar[Sequence[str]] = ()
    """The names of its classes in transformers, without "Fast". A saved folder names the first by default."""
    model_types: ClassVar[Sequence[str]] = ()
    """The model types that it serves where a folder names no class."""
    overrules: ClassVar[Sequence[str]] = ()
    """The model types that it serves whatever class a folder names."""
    files: ClassVar[Sequence[str]] = ()
    """Names or globs of the file that `read` starts from. Empty, if it needs no file."""
    is_fallback: ClassVar[bool] = False
    """Whether it also reads those files in a folder that belongs to no family."""
    defaults: ClassVar[Mapping[str, Any]] = {}
    """The value of each key that a config leaves out, such as `{"unk_token": "[UNK]"}`.

    A token may be given with its flags: `{"content": "<mask>", "lstrip": True}`.
    """
    template: tuple[str, str] | None = None
    """The layouts for a text and for a pair, as `set_template` takes them."""
    reads_json: bool = True
    """Whether transformers' class can be loaded from a tokenizer.json."""
    source_files: Sequence[str] = ()
    """The files that it loads from if not. A saved folder gets copies, or else does not name the class."""

    def __init_subclass__(cls, **options: Any) -> None:
        """A subclass inherits its parent's rules, but not the folders that the parent claims."""
        super().__init_subclass__(**options)
        for claim in {"classes", "model_types", "overrules", "is_fallback"} - vars(cls).keys():
            setattr(cls, claim, getattr(Family, claim))

    def __init__(
        self, folder: Folder, path: Path | None, stated: Mapping[str, Any], options: dict[str, Any]
    ) -> None:
        self.folder = folder
        self.path = path
        """The file to start from: the folder's tokenizer.json, or else one of `files`."""
        self.stated = dict(stated)
        """What the folder's config says. A saved folder says it again."""
        self._options = options
        self._overridden: set[str] = set()

    # What a family overrides

    def read(self) -> Spec:
        """The spec of a folder that has no tokenizer.json."""
        return self.read_file()

    def finish(self, spec: Spec) -> None:
        """Completes the spec that `read` gave.

        By default it sets `template`. If there is none, it obeys add_bos_token and add_eos_token.
        """
        if self.template:
            self.set_template(spec, *self.template)
        else:
            self._set_bos_and_eos(spec)

    def adjust(self, spec: Spec) -> None:
        """Changes the spec of a tokenizer.json where the config, or an option of `load`, says otherwise."""

    # What a family calls

    def read_file(self, name: str | None = None, **options: Any) -> Spec:
        """The spec in a file of the folder, as its format's plugin reads it. The default is `path`.

        The options go to that plugin, but those that the user gave to `load` come first.
        """
        path = self.path if name is None and self.path else self.require(name or "tokenizer file")
        own = {key: value for key, value in options.items() if key not in self._options}
        self._options.update(own)
        spec = loading.read_file(path, self._options, self.folder)
        for key in own:  # the file may have another format than expected, whose plugin leaves them
            self._options.pop(key, None)
        return spec

    def require(self, name: str) -> Path:
        """The path of a file that the folder must have."""
        path = self.folder.find(name)
        if path is None:
            raise LoadError(f"the folder lacks its {name}. Get that file from where the others came.")
        return path

    def states(self, key: str) -> bool:
        """Whether the config, or an option of `load`, gives the key a value other than null."""
        if key in self._options:
            self.stated[key] = self._options.pop(key)
            self._overridden.add(key)
        return self.stated.get(key) is not None

    def setting(self, key: str) -> Any:
        """The value of a key in the config, or else in `defaults`, or else None."""
        self.states(key)
        return self.stated[key] if key in self.stated else self.defaults.get(key)

    def flag(self, key: str) -> bool:
        """A setting that is true or false. Null counts as left out, and one with no default as false."""
        value = self.stated[key] if self.states(key) else self.defaults.get(key, False)
        if not isinstance(value, bool):
            raise self.bad_value(key, "must be true or false")
        return value

    def option(self, key: str) -> str | None:
        """A setting that is a string, such as a language. Null counts as left out."""
        value = self.stated[key] if self.states(key) else self.defaults.get(key)
        if not isinstance(value, str | None):
            raise self.bad_value(key, "must be a string")
        return value

    def token(self, role: str) -> str:
        """The token that has a role such as "unk_token", which the family cannot do without."""
        value = self.setting(role)
        token = value.get("content") if isinstance(value, Mapping) else value
        if not (token and isinstance(token, str)):
            raise self.bad_value(role, "must name a token")
        return token

    def bad_value(self, key: str, rule: str) -> TokfwError:
        """The error to raise for a setting that breaks a rule, such as "must be from 0 to 9"."""
        if key in self._overridden:
            return InputError(f"{key} {rule}, not {self.stated[key]!r:.60}")
        return LoadError(f"{key} in the folder's config {rule}, not {self.setting(key)!r:.60}")

    @staticmethod
    def token_ids(spec: Spec) -> dict[str, int]:
        """The id of each token of a spec. Unlike `specs.token_ids`, it serves a model with any fields."""
        vocab = spec["model"].get("vocab")
        entries = vocab.items() if isinstance(vocab, Mapping) else vocab if isinstance(vocab, list) else ()
        match next(iter(entries), None):
            case [str(), int() | float()]:  # a token with its id or its score
                return specs.token_ids(spec)
        built = read_component("model", spec["model"], "model")
        return specs.token_ids(spec | {"model": {"vocab": built.get_vocab()}})

    def set_template(self, spec: Spec, single: str, pair: str) -> None:
        """Gives the spec a template, from layouts such as "cls_token $A sep_token $B:1 sep_token:1".

        A word is a text ($A or $B), a role or a token. A type id other than 0 follows it after a colon.
        """
        ids = self.token_ids(spec)

        def piece(word: str) -> tuple[str | int, int]:
            name, colon, type_id = word.rpartition(":")
            if not (colon and type_id.isdecimal()):
                name, type_id = word, "0"
            if name in ("$A", "$B"):
                return ("$A", "$B").index(name), int(type_id)
            token = (spec.get(name) or self.token(name)) if name.endswith("_token") else name
            if token not in ids:
                raise LoadError(f"each text must get the token {token!r:.60}, but the vocabulary lacks it")
            return token, int(type_id)

        spec["post_processor"] = specs.template(map(piece, single.split()), map(piece, pair.split()), ids)

    def _set_bos_and_eos(self, spec: Spec) -> None:
        """An end of the text that no setting speaks of stays as the file has it, as does a richer layout."""
        said = {key for key in ("add_bos_token", "add_eos_token") if self.states(key) or key in self.defaults}
        steps = specs.steps(spec, "post_processor")
        if not said or [step["type"] for step in steps] not in ([], ["TemplateProcessing"]):
            return
        in_file = steps[0]["single"] if steps else [{}]

        def end(role: str, piece: Spec) -> list[str]:
            wanted = self.flag(f"add_{role}") if f"add_{role}" in said else "SpecialToken" in piece
            return [role] if wanted and spec.get(role) else []

        bos, eos = end("bos_token", in_file[0]), end("eos_token", in_file[-1])
        spec["post_processor"] = None
        if bos or eos:
            single = [*bos, "$A", *eos]
            second = [f"{word}:1" for word in (*bos, "$B", *eos)]
            self.set_template(spec, " ".join(single), " ".join(single + second))


def installed() -> list[type[Family]]:
    """The families of all plugins. Of two that claim the same folder, the earlier one gets it."""
    return [family for offered in registry().hook.tokfw_families() for family in offered]
