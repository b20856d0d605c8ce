"""The public names and the commands' options, a line for each. Run this file to print them.

Annotations are left out, as each Python prints them in its own way.
"""

import enum
import importlib
import inspect
import pkgutil
import typing

import attrs
import click

import tokfw
from tokfw._discovery import hooks
from tokfw.chat import Chat, ChatEncoding
from tokfw.cli import main

# The interface of kernels may change in any release.
PROVISIONAL = ("tokfw.kernel", "tokfw.get_include", "kernel")
PROTOCOLS = ("__len__", "__iter__", "__getitem__")


def public_modules(*names):
    for module in map(importlib.import_module, names):
        yield module
        for _, name, _ in pkgutil.iter_modules(getattr(module, "__path__", []), f"{module.__name__}."):
            if "._" not in name and name not in PROVISIONAL:
                yield from public_modules(name)


def signature(function):
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if typing.get_origin(parameter.annotation) is typing.Unpack:
            keys = typing.get_args(parameter.annotation)[0].__annotations__
            parameters += [inspect.Parameter(key, parameter.KEYWORD_ONLY, default=...) for key in keys]
        elif parameter.name != "self":
            default = ... if parameter.default is attrs.NOTHING else parameter.default
            parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


def results():
    """An instance of each class that only tokfw makes. Their constructors are private."""
    tok = tokfw.load("demo")
    made = [tok.encode(""), tok.decode_stream(), Chat(tok).encode([{"role": "user", "content": ""}])]
    return dict(zip([tokfw.Encoding, tokfw.DecodeStream, ChatEncoding], made, strict=True))


def members(cls, base, instance):
    """The names that a class adds to its public base, but for those that its constructor shows."""
    own = [c for c in cls.__mro__ if c.__module__.startswith("tokfw") and not (base and issubclass(base, c))]
    found = {name for c in own for name in (*vars(c), *inspect.get_annotations(c))}
    found |= set(cls.__members__ if issubclass(cls, enum.Enum) else getattr(instance, "__dict__", ()))
    found -= set(attrs.fields_dict(cls) if attrs.has(cls) else getattr(cls, "_fields", ()))
    found -= {*PROVISIONAL, *((*dir(base), "kind", "type_name") if base else ())}
    return sorted(name for name in found if not name.startswith("_") or name in PROTOCOLS)


def class_lines(name, cls, names, instance):
    base = next((base for base in cls.__mro__[1:] if base in names), None)
    foreign = [b.__name__ for b in cls.__bases__ if not b.__module__.startswith("tokfw") and b is not object]
    bases = ", ".join([names[base], *foreign] if base else foreign)
    is_called = instance is None and not issubclass(cls, enum.Enum | BaseException)
    saved_as = f' "{cls.type_name}"' if getattr(cls, "type_name", cls.__name__) != cls.__name__ else ""
    yield f"{name}{signature(cls) if is_called else ''}: class{bases and f'({bases})'}{saved_as}"
    for member in members(cls, base, instance):
        value = getattr(cls, member, None)
        yield f"{name}.{member}{signature(value) if inspect.isroutine(value) and callable(value) else ''}"


def python_lines():
    modules, names, instances = list(public_modules("tokfw", "tokfw_plugins")), {}, results()
    exports = {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in sorted(m.__all__)}
    for name, value in exports.items():
        if isinstance(value, type):
            names.setdefault(value, name)
    for name, value in exports.items():
        if isinstance(value, type) and names[value] != name:
            yield f"{name} = {names[value]}"
        elif isinstance(value, type):
            yield from class_lines(name, value, names, instances.get(value))
        elif name not in PROVISIONAL:
            yield name + (signature(value) if inspect.isfunction(inspect.unwrap(value)) else "")
    yield from (f"hook {name}{signature(f)}" for name, f in vars(hooks).items() if name.startswith("tokfw_"))


def undocumented():
    """The public classes, functions, methods and properties that neither have nor inherit a docstring."""
    for module in public_modules("tokfw", "tokfw_plugins"):
        for name in module.__all__:
            value = getattr(module, name)
            if isinstance(value, type):
                own = {
                    key for cls in value.__mro__ if cls.__module__.startswith("tokfw") for key in vars(cls)
                }
                for member in sorted(key for key in own if not key.startswith("_")):
                    found = getattr(value, member, None)
                    is_call = inspect.isroutine(found) or isinstance(found, property)
                    if is_call and not inspect.getdoc(found):
                        yield f"{module.__name__}.{name}.{member}"
            if (isinstance(value, type) or inspect.isroutine(value)) and not value.__doc__:
                yield f"{module.__name__}.{name}"


def option(parameter):
    words = ["|".join(parameter.opts)]
    if not parameter.is_flag:
        words.append("|".join(getattr(parameter.type, "choices", ["VALUE"])))
        words += [f"(default {parameter.default})"] * isinstance(parameter.default, str | int)
    return " ".join(words + ["(required)"] * parameter.required + ["(repeatable)"] * parameter.multiple)


def argument(parameter):
    words = "VALUE..." if parameter.nargs < 0 else " ".join(["VALUE"] * parameter.nargs)
    return words if parameter.required else f"[{words}]"


def command_lines():
    context = click.Context(main)
    commands = {f"tokfw {name}": main.get_command(context, name) for name in main.list_commands(context)}
    for name, command in {"tokfw": main, **commands}.items():
        yield " ".join(["$", name, *(argument(p) for p in command.params if isinstance(p, click.Argument))])
        yield from sorted(f"$ {name} {option(p)}" for p in command.params if isinstance(p, click.Option))


def lines():
    return [*python_lines(), *command_lines()]


if __name__ == "__main__":
    print("\n".join(lines()))
