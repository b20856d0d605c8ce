"""Reads a model's folder: finds the family that it belongs to, and takes that through its steps."""

from collections.abc import Container, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from tokfw import InputError, LoadError, families, specs
from tokfw.families import Family
from tokfw.files import Folder
from tokfw.specs import Spec
from tokfw_plugins.format_json import _config, _source, _tokens
from tokfw_plugins.format_json._requests import Wanted, asking_for

_PLAIN = _source.PLAIN_CLASS.removesuffix("Fast")
_VOCABULARY_FILES = ("merges.txt", "vocab.json", "vocab.txt")


def read(folder: Folder, path: Path | None, options: dict[str, Any], kind: str | None = None) -> Spec | None:
    """The spec of a folder whose best file is `path`, or None if it has no tokenizer.

    If the user has named a vocabulary file, `kind` is the name that such a file usually has.
    """
    is_json = not kind and path is not None and fnmatchcase(path.name, "*tokenizer*.json*")
    stated = _config.read_config(folder)
    # Without a tokenizer.json or a class, only config.json can say what the rules are.
    gives_rules = not (is_json or stated.get("tokenizer_class"))
    model_config = _config.read_model_config(folder, is_needed=gives_rules)
    _config.report_hidden_files(folder, gives_rules)
    claim = _Claim(stated, model_config, options)
    if is_json:
        # The class that adds nothing to a tokenizer.json is the most common, and needs no family's import.
        found = claim.families() if claim.name != _PLAIN else []
        family_class, is_claimed = (found[0], True) if found else (Family, False)
    elif picked := _pick(claim, folder, path, kind, options):
        family_class, path, is_claimed = picked
    else:
        return None
    family = family_class(folder, path, stated, options)
    with asking_for(Wanted.MODEL, options):
        spec = family.read_file() if is_json else family.read()
    ids = _add_tokens(spec, family, model_config, is_json, is_claimed)
    model_roles = _tokens.add_from_model_config(spec, family, model_config, ids)
    if is_json:
        _adjust(spec, family)
    else:
        family.finish(spec)
    spec |= {key: family.flag(key) for key in _source.FLAGS if family.states(key)}
    name = claim.class_to_save(family if is_claimed else None, is_json)
    _source.remember(spec, family, name, model_roles, model_config)
    return spec


def _adjust(spec: Spec, family: Family) -> None:
    """A tokenizer.json is whole by itself, so a config that does not fit it need not keep it from loading."""
    try:
        family.adjust(spec)
    except LoadError as error:
        specs.warn(f"{error}. That setting is left as the tokenizer.json has it.")


def _add_tokens(
    spec: Spec, family: Family, model_config: Spec, is_json: bool, is_claimed: bool
) -> dict[str, int]:
    """Adds the tokens that the config lists or names. Returns the id of every token."""
    in_file = _tokens.by_content(spec)
    ids = _tokens.add_listed(spec, family, is_json)
    settled: Container[str] = ()
    if _config.was_saved_by_tokfw(family.stated):
        settled = ids  # in tokfw a role may name an ordinary token, and saving must not make that special
    elif is_json and (not is_claimed or _PLAIN in family.classes):
        # The plain class adds only the tokens that the config has otherwise than the file.
        settled = {t["content"] for t in spec["added_tokens"] if in_file.get(t["content"]) == t}
    new_tokens = _tokens.add_named(spec, family, ids, settled, adds_defaults=is_claimed and not is_json)
    _tokens.report_missing_rows(new_tokens, model_config)
    return ids


class _Claim:
    """The class of transformers that a folder names, and its model type."""

    def __init__(self, stated: Spec, model_config: Spec, options: dict[str, Any]) -> None:
        chosen = options.pop("tokenizer_class", None)
        self._own_family = chosen if isinstance(chosen, type) and issubclass(chosen, Family) else None
        if self._own_family:
            chosen = next(iter(self._own_family.classes), self._own_family.__name__)
        self.spelling = chosen or stated.get("tokenizer_class") or model_config.get("tokenizer_class")
        if self.spelling is not None and not (isinstance(self.spelling, str) and self.spelling.isprintable()):
            error = InputError if chosen else LoadError
            raise error(f"tokenizer_class must be the name of a class, not {self.spelling!r:.60}")
        self.name = self.spelling and self.spelling.removesuffix("Fast")
        self.model_type = model_config.get("model_type")
        self._has_own_code = "auto_map" in stated and not chosen
        self._can_be_overruled = not (chosen or self._has_own_code)
        if chosen and not self.families():
            raise InputError(f"no family has the class {chosen!r:.60}. Installed: {_class_names(None)}.")

    def families(self) -> list[type[Family]]:
        """The families that claim the folder, the strongest claim first."""
        if self._own_family:
            return [self._own_family]
        if not (self.name or self.model_type):
            return []
        installed = families.installed()
        overruling = [f for f in installed if self._can_be_overruled and self.model_type in f.overrules]
        if self.name:
            return overruling + [f for f in installed if self.name in f.classes]
        return overruling + [f for f in installed if self.model_type in f.model_types]

    def class_to_save(self, family: Family | None, is_json: bool) -> str | None:
        """The class that AutoTokenizer takes for this folder, if it could take it for a copy too."""
        if self._has_own_code:  # a copy would lack that code
            return None
        if family is None:
            return self.spelling if is_json else None
        if not (family.reads_json or (family.source_files and not is_json)):
            return None
        if _PLAIN in family.classes:
            return _source.PLAIN_CLASS
        return self.spelling if self.name in family.classes else next(iter(family.classes), None)


def _pick(
    claim: _Claim, folder: Folder, path: Path | None, kind: str | None, options: dict[str, Any]
) -> tuple[type[Family], Path | None, bool] | None:
    """For a folder with no tokenizer.json: its family, the file to start from, and whether it claims that."""
    name = kind or (path.name.removesuffix(".gz") if path else "")
    claimed = claim.families()
    for family in claimed:
        if _matches(name, family.files):
            return family, path, True
    fallback = next((f for f in families.installed() if f.is_fallback and _matches(name, f.files)), None)
    if path is None or (fallback and not kind):  # the file may be a stray one, beside the family's own
        for family in claimed:
            own = [file for pattern in family.files for file in folder.glob(pattern)]
            if own or not family.files:
                return family, next(iter(own), None), True
    if path is None:
        return None
    if not kind and name in _VOCABULARY_FILES and _is_for_another_plugin(folder, path, dict(options)):
        return Family, path, False
    has_no_rules = any(_PLAIN in family.classes for family in claimed)
    if fallback and (name in _VOCABULARY_FILES or not has_no_rules):
        _report_missing_rules(claim, name)
    return fallback or Family, path, False


def _is_for_another_plugin(folder: Folder, path: Path, options: dict[str, Any]) -> bool:
    """A fallback family only guesses at the rules, so a plugin that knows the file comes first."""
    with asking_for(Wanted.NOTHING, options):
        return bool(Family(folder, path, {}, options).read_file())


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _report_missing_rules(claim: _Claim, file: str) -> None:
    """A vocabulary file is of no use without its rules. Other formats hold most of them."""
    if not (claim.name or claim.model_type):
        return
    advice = (
        "If the model has a tokenizer.json, put that in the folder. If it follows the rules of a known "
        f"class, name that with the option tokenizer_class: {_class_names(file)}. "
        "Any other class needs a plugin with a tokfw.families.Family."
    )
    if not claim.name:
        fault = f"no family knows the model type {claim.model_type!r:.60}, so its ids may not be {file}'s."
    elif file in _VOCABULARY_FILES:
        raise LoadError(f"the class {claim.spelling:.60} has rules that are not in these files. {advice}")
    else:
        fault = f"these are {file}'s ids, but the class {claim.spelling:.60} may renumber them or add tokens."
    specs.warn(f"{fault} {advice}")


def _class_names(file: str | None) -> str:
    """The main class of each family that reads this file, or of all."""
    fitting = (f for f in families.installed() if f.classes and (file is None or _matches(file, f.files)))
    return ", ".join(sorted({family.classes[0] for family in fitting}))
