"""Writes a new plugin from the templates that lie beside this file."""

import importlib.util
import keyword
import os
import re
import sys
import tempfile
from pathlib import Path

import tokfw
from tokfw._discovery.registry import registry

KINDS = ("model", "normalizer", "pre-tokenizer", "post-processor", "decoder", "scanner", "format")

_LONGEST_NAME = 64


def write_plugin(name: str, kind: str) -> Path:
    """Makes the folder ./name, whole or not at all, and returns the path of the plugin's code."""
    package, class_name = _names(name)
    if os.path.lexists(name):
        raise tokfw.InputError(f"./{name} exists already. Choose another name, or move it away.")
    slot = kind.replace("-", "_")
    _refuse_taken(name, package, slot, class_name)
    source = f"src/{package}/__init__.py"
    templates = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        source: f"{slot}.py",
        f"tests/test_{package}.py": f"test_{slot}.py",
    }
    names = {"name": name, "package": package, "cls": class_name, "kind": kind}
    _write_folder(name, {path: _render(template, names) for path, template in templates.items()})
    return Path(name, source)


def _names(name: str) -> tuple[str, str]:
    """The package and the class of a distribution: "tokfw-my-bpe" has tokfw_my_bpe and MyBpe."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_.][A-Za-z0-9]+)*", name) or len(name) > _LONGEST_NAME:
        raise tokfw.InputError(
            f"{name!r:.80} cannot name a package. Start with a letter, and use up to {_LONGEST_NAME} "
            "ASCII letters and digits with hyphens between them, as in my-model."
        )
    words = re.split("[-_.]", name)
    own = re.split("[-_.]", re.sub("^tokfw[-_.](?=[A-Za-z])", "", name))
    package, class_name = "_".join(words).lower(), "".join(word[0].upper() + word[1:] for word in own)
    if keyword.iskeyword(package) or keyword.iskeyword(class_name):
        raise tokfw.InputError(f"{name} gives a keyword of Python as a name. Choose another.")
    return package, class_name


def _refuse_taken(name: str, package: str, kind: str, class_name: str) -> None:
    """A name that is in use would break the new plugin, or what has the name now."""
    plugins = registry().plugins
    # An earlier copy of this plugin does not count: installing the new one replaces it.
    earlier = [p for p in plugins if re.sub("[-.]", "_", p.distribution).lower() == package != "tokfw"]
    spec = None if earlier else importlib.util.find_spec(package)
    if package in sys.stdlib_module_names or (spec and spec.origin):
        raise tokfw.InputError(
            f"there is a module {package} already. Choose another name, such as my-{name}."
        )
    for _, plugin in registry().claims.get((kind, class_name), []):
        if plugin not in earlier:
            raise tokfw.InputError(
                f'{plugin.distribution} has a {kind} "{class_name}" already. '
                f"Choose another name, such as my-{name}."
            )


def _render(template: str, names: dict[str, str]) -> str:
    import jinja2

    text = Path(__file__).with_name(f"{template}.jinja").read_text(encoding="utf-8")
    compiled = jinja2.Template(text, keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
    return str(compiled.render(names, version=tokfw.__version__))


def _write_folder(name: str, files: dict[str, str]) -> None:
    try:
        with tempfile.TemporaryDirectory(prefix=f".{name}.", dir=".") as scratch:
            for path, text in files.items():
                Path(scratch, name, path).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name, path).write_text(text, encoding="utf-8")
            os.rename(Path(scratch, name), name)
    except OSError as error:
        raise tokfw.InputError(f"cannot write ./{name}: {error.strerror or error}") from error
