"""One plugin: what its entry points say that it offers, and importing and checking it.

An entry point in the group `tokfw` names a plugin. Entry points in further groups may list what it offers,
so that tokfw can wait with the import until one of those things is needed:

    [project.entry-points."tokfw.model"]        # a kind of component, and the type's name in files
    Unigram = "tokfw_plugins.unigram"

    [project.entry-points."tokfw.scanner"]      # the hook tokfw_scanner, and any name
    my_scanner = "my_scanner"
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

import attrs
import pluggy

from tokfw._components import KINDS, Component
from tokfw._discovery import hooks
from tokfw._discovery.entry_points import EntryPoint, entry_points
from tokfw._errors import PluginError

_T = TypeVar("_T", bound=type[Component])

HOOKS = [name for name in vars(hooks) if name.startswith("tokfw_")]
_HOOK_BY_GROUP = {hook.replace("_", ".", 1): hook for hook in HOOKS if hook != "tokfw_components"}
_KIND_BY_GROUP = {f"tokfw.{kind}": kind for kind in KINDS}

Offer = str | tuple[str, str]
"""The name of a hook, or the kind and type name of a component."""


class Listing(NamedTuple):
    """What is known of a plugin before it is imported."""

    name: str
    entry: EntryPoint
    offers: frozenset[Offer]
    """Empty if its entry points do not say. It may then offer anything."""

    def may_offer(self, wanted: Offer) -> bool:
        return not self.offers or wanted in self.offers


class Plugin(NamedTuple):
    """A plugin that was imported, or else why that failed."""

    name: str
    distribution: str
    module: object = None
    components: tuple[type[Component], ...] = ()
    hooks: frozenset[str] = frozenset()
    failure: str | None = None


def installed() -> list[Listing]:
    """The installed plugins. Of two that answer one hook, the later is asked first."""
    # Pluggy's own loader drops one of two plugins with the same name, and stops at a broken one.
    entries_by_plugin: dict[tuple[str, str], list[EntryPoint]] = {}
    for entry in entry_points("tokfw", *_KIND_BY_GROUP, *_HOOK_BY_GROUP):
        entries_by_plugin.setdefault((entry.distribution, entry.value), []).append(entry)
    return [_listing(entries) for entries in entries_by_plugin.values()]


def _listing(entries: list[EntryPoint]) -> Listing:
    names = [entry.name for entry in entries if entry.group == "tokfw"]
    offers: set[Offer] = {_HOOK_BY_GROUP[e.group] for e in entries if e.group in _HOOK_BY_GROUP}
    offers |= {(_KIND_BY_GROUP[e.group], e.name) for e in entries if e.group in _KIND_BY_GROUP}
    return Listing(names[0] if names else entries[0].module.rpartition(".")[2], entries[0], frozenset(offers))


def imported(listing: Listing, with_components: bool) -> Plugin:
    """Imports a plugin and checks it. Whatever goes wrong becomes its `failure`."""
    plugin = Plugin(listing.name, listing.entry.distribution)
    try:
        module = listing.entry.load()
        manager = Manager({f"{plugin.distribution}:{plugin.name}": module}, "tokfw_components")
        manager.check_pending()
        offered = manager.hook.tokfw_components() if with_components else ()
        classes = tuple(checked(cls) for some in offered for cls in some)
        implemented = frozenset(hook for hook, caller in vars(manager.hook).items() if caller.get_hookimpls())
        _check_listed(listing, classes, implemented)
    except (Exception, SystemExit) as error:
        return plugin._replace(failure=f"{type(error).__name__}: {error}")
    return plugin._replace(module=module, components=classes, hooks=implemented)


class Manager(pluggy.PluginManager):
    """Pluggy's manager for some plugins. It knows the hook to be called, and those that they implement.

    Pluggy inspects each name of each module closely, which would take a tenth of a program's start.
    The two methods here spare it the names that cannot matter.
    """

    def __init__(self, plugins: Mapping[str, object], hook: str) -> None:
        super().__init__("tokfw")
        for name, plugin in plugins.items():
            self.register(plugin, name)
        self._hooks_in_use = {hook, *vars(self.hook)}
        self.add_hookspecs(hooks)

    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        if isinstance(plugin, ModuleType) and name in vars(plugin) and not callable(vars(plugin)[name]):
            return None
        return super().parse_hookimpl_opts(plugin, name)

    def parse_hookspec_opts(self, module_or_class: Any, name: str) -> pluggy.HookspecOpts | None:
        return super().parse_hookspec_opts(module_or_class, name) if name in self._hooks_in_use else None


def _check_listed(
    listing: Listing, classes: tuple[type[Component], ...], implemented: frozenset[str]
) -> None:
    """Refuses a list that is incomplete, as what it leaves out would never be used."""
    unlisted = [
        (f"tokfw.{c.kind}", c.type_name) for c in classes if not listing.may_offer((c.kind, c.type_name))
    ]
    for group, hook in _HOOK_BY_GROUP.items():
        if hook in implemented and not listing.may_offer(hook):
            unlisted.append((group, listing.name))
    if unlisted:
        group, name = unlisted[0]
        raise PluginError(
            f'its entry points list only a part of what it offers. Add {name} = "{listing.entry.value}" '
            f'under [project.entry-points."{group}"], and install it again.'
        )


def checked(cls: _T) -> _T:
    """Returns the class, or raises if it cannot be a component."""
    if not (isinstance(cls, type) and issubclass(cls, tuple(KINDS.values()))):
        bases = ", ".join(base.__name__ for base in KINDS.values())
        raise PluginError(f"{cls!r} is not a component: a subclass of one of {bases}")
    check_fields(cls)
    return cls


def check_fields(cls: type) -> None:
    if not attrs.has(cls):
        raise PluginError(f"{cls.__name__} is not an attrs class. Decorate it with @attrs.frozen.")
    for field in attrs.fields(cls):
        if field.alias == "type" or field.name in ("kind", "type_name"):
            raise PluginError(
                f'{cls.__name__} has a field "{field.name}", a name that tokfw uses. Rename it.'
            )
