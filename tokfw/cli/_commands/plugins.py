import importlib.metadata
import sys
import warnings
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

import click

import tokfw
from tokfw._components import KINDS, Component
from tokfw._discovery.registry import Plugin, Registry, registry
from tokfw.cli._options import json_option
from tokfw.cli._streams import print_json
from tokfw.kernel import is_compiled

Row = dict[str, Any]

# Scanners and formats have no class to list, so the hooks that a plugin implements tell of them.
_HOOKS = {
    "scanner": ["tokfw_scanner"],
    "format": ["tokfw_read", "tokfw_parse", "tokfw_write", "tokfw_write_folder"],
}


def _origin(plugin: Plugin) -> Row:
    try:
        version = importlib.metadata.version(plugin.distribution)
    except (importlib.metadata.PackageNotFoundError, ValueError):
        version = "unknown"
    return {"plugin": plugin.name, "distribution": plugin.distribution, "version": version}


def _holds_kernel(package: str) -> bool:
    folders = getattr(sys.modules.get(package), "__path__", [])
    files = (path.name for folder in folders for path in Path(folder).rglob("*"))
    return tokfw.accelerated() and any(name.endswith(tuple(EXTENSION_SUFFIXES)) for name in files)


def _is_compiled(cls: type[Component]) -> bool:
    if "kernel" not in vars(cls):
        return False
    try:
        return is_compiled(cls())
    except Exception:  # only an instance can be asked, and this class makes none without arguments
        return _holds_kernel(cls.__module__.partition(".")[0])


def _rows(found: Registry) -> list[Row]:
    origins = {plugin: _origin(plugin) for claims in found.claims.values() for _, plugin in claims}
    rows = [
        {"kind": kind, "name": name, **origins[plugin], "compiled": _is_compiled(cls)}
        for (kind, name), claims in found.claims.items()
        for cls, plugin in claims
    ]
    for kind, hooks in _HOOKS.items():
        modules = [impl.plugin for hook in hooks for impl in getattr(found.hook, hook).get_hookimpls()]
        for plugin in (plugin for plugin in found.plugins if plugin.module in modules):
            compiled = kind == "scanner" and _holds_kernel(getattr(plugin.module, "__name__", ""))
            rows.append({"kind": kind, "name": plugin.name, **_origin(plugin), "compiled": compiled})
    return sorted(rows, key=lambda row: ([*KINDS, *_HOOKS].index(row["kind"]), row["name"]))


def _conflicts(found: Registry) -> list[str]:
    conflicts = []
    for kind, name in sorted(found.claims):
        try:
            found.find(kind, name, kind)
        except tokfw.PluginError as error:
            conflicts.append(str(error))
    return conflicts


def _print_table(rows: list[Row]) -> None:
    columns = ("kind", "name", "plugin", "distribution", "version", "compiled")
    shown = [row | {"compiled": "yes" if row["compiled"] else "no"} for row in rows]
    lines = [[column.upper() for column in columns], *([str(row[c]) for c in columns] for row in shown)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


@click.command("plugins")
@json_option
def command(as_json: bool) -> None:
    """List the installed components, scanners and formats.

    Plugins that failed to load, and names that two plugins claim, come last.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*failed to load", tokfw.TokfwWarning)  # they are listed below
        found = registry()
        plugins = found.plugins
    failed = [{**_origin(plugin), "error": plugin.failure} for plugin in plugins if plugin.failure]
    rows, conflicts = _rows(found), _conflicts(found)
    if as_json:
        print_json({"components": rows, "failed": failed, "conflicts": conflicts})
        return
    _print_table(rows)
    for failure in failed:
        click.echo(
            "\nThe plugin {plugin} ({distribution} {version}) failed to load: {error}".format(**failure)
        )
    for conflict in conflicts:
        click.echo(f"\nConflict: {conflict}")
