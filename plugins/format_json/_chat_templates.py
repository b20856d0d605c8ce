"""Where a model's folder keeps its chat templates."""

import re

from tokfw import LoadError, files
from tokfw.specs import Spec
from tokfw_plugins.format_json._config import CONFIG, read_minor_object, read_object
from tokfw_plugins.format_json._shapes import as_list

Templates = str | dict[str, str]
"""One template, or several by their names."""

_UNFIT = "\r|^\ufeff|[\ud800-\udfff]"  # what a text file would not keep


def read(folder: files.Folder) -> Templates | None:
    """The templates of the first place that has any: files of their own, the config, or a processor's."""
    if templates := _read_files(folder):
        return templates
    if (in_config := _read_key(read_object(folder, CONFIG), CONFIG)) is not None:
        return in_config
    file = "chat_template.json"
    return _read_key(read_minor_object(folder, file, "the chat template"), file)


def _read_files(folder: files.Folder) -> Templates:
    paths = {path.stem: path for path in folder.glob("additional_chat_templates/*.jinja")}
    if default := folder.find("chat_template.jinja"):
        paths = {"default": default} | paths
    # Jinja reads every line end as "\n".
    texts = {name: files.read_text(path).replace("\r\n", "\n") for name, path in paths.items()}
    return texts["default"] if list(texts) == ["default"] else texts


def _read_key(config: Spec, file: str) -> Templates | None:
    templates = config.get("chat_template")
    if isinstance(templates, str | None):
        return templates
    if isinstance(templates, dict):
        templates = as_key(templates)
    named = {}
    for entry in as_list(templates, f"chat_template in {file}"):
        match entry:
            case {"name": str(name), "template": str(text)}:
                named[name] = text
            case _:
                raise LoadError(
                    f"each chat_template in {file} needs a name and a template, not {entry!r:.60}"
                )
    return named or None


def as_files(templates: Templates) -> dict[str, bytes]:
    """A file for each template, or none if files would not give the very names and texts back."""
    named = {"default": templates} if isinstance(templates, str) else templates
    if not all(re.fullmatch("[a-z0-9_-]{1,100}", n) and not re.search(_UNFIT, t) for n, t in named.items()):
        return {}
    paths = {name: f"additional_chat_templates/{name}.jinja" for name in named}
    paths["default"] = "chat_template.jinja"
    return {paths[name]: text.encode() for name, text in named.items()}


def as_key(templates: Templates) -> str | list[dict[str, str]]:
    """The value of "chat_template" in a config."""
    if isinstance(templates, str):
        return templates
    return [{"name": name, "template": text} for name, text in templates.items()]
