"""Finds the class for a type's name, and the plugins that answer a hook. It imports only those that it needs.

Nothing here takes a lock, since a child process that is forked while another thread holds one would wait
for ever. Two threads may do the same work, and then both use the result that was stored first.
"""

import sys
import threading
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import pluggy

from tokfw import sequences
from tokfw._components import Component
from tokfw._discovery import forking
from tokfw._discovery.plugins import (
    HOOKS,
    Listing,
    Manager,
    Offer,
    Plugin,
    check_fields,
    checked,
    imported,
    installed,
)
from tokfw._errors import LoadError, PluginError, warn

__all__ = ["Plugin", "Registry", "check_fields", "register", "registry"]

_T = TypeVar("_T", bound=type[Component])

_SEQUENCES = (sequences.Normalizers, sequences.PreTokenizers, sequences.PostProcessors, sequences.Decoders)
_CORE = Plugin("tokfw", "tokfw", components=_SEQUENCES)
_SCRIPT = Plugin("tokfw.register", "")


class Claim(NamedTuple):
    """A component's class, and who offers it."""

    cls: type[Component]
    plugin: Plugin


class Hooks:
    """Stands in for pluggy's `manager.hook`. Reading a hook from it imports the plugins that it needs."""

    def __init__(self, caller_of: Callable[[str], pluggy.HookCaller]) -> None:
        self._caller_of = caller_of

    def __getattr__(self, name: str) -> pluggy.HookCaller:
        if name not in HOOKS:
            raise AttributeError(f"tokfw has no hook {name!r}")
        return self._caller_of(name)


class Registry:
    """The installed plugins, and their components by kind and type name."""

    def __init__(self) -> None:
        self.hook = Hooks(self._caller_of)
        self._listings = installed()
        self._imported: dict[tuple[Listing, bool], Plugin] = {}
        self._callers: dict[tuple[object, ...], pluggy.HookCaller] = {}
        self._this_thread = threading.local()
        forking.packages.update(listing.entry.module.partition(".")[0] for listing in self._listings)

    @property
    def plugins(self) -> list[Plugin]:
        """Every plugin. This imports them all."""
        return [plugin for listing in self._listings if (plugin := self._plugin(listing, True))]

    @property
    def claims(self) -> dict[tuple[str, str], list[Claim]]:
        """Every installed component, by kind and type name. This imports all plugins."""
        return _claims_of(self.plugins)

    def find(self, kind: str, name: str, where: str) -> type[Component]:
        """The class that a file means by a type's name. `where` is its place in the file, for errors."""
        claims = self._claims_to(kind, name)
        if not claims:
            names = ", ".join(sorted(n for k, n in {*self.claims, *_registered} if k == kind))
            message = f'{where}.type "{name}" is not installed. Installed {kind}s: {names}.'
            raise LoadError(" ".join([message, *self.failures()]))
        if len(claims) > 1:
            rivals = " and ".join(f"{c.plugin.name} ({c.plugin.distribution})" for c in claims)
            raise PluginError(f'the plugins {rivals} both claim the {kind} "{name}". Uninstall one of them.')
        return claims[0].cls

    def shadows(self, cls: type[Component]) -> bool:
        """Whether a file that names this class would load another."""
        claims = self._claims_to(cls.kind, cls.type_name)
        return bool(claims) and all(claim.cls is not cls for claim in claims)

    def failures(self) -> list[str]:
        """A sentence for each plugin that was needed so far, and failed to load."""
        plugins = self._imported.copy().values()
        return list(dict.fromkeys(_failure_of(plugin) for plugin in plugins if plugin.failure))

    def _claims_to(self, kind: str, name: str) -> list[Claim]:
        key = kind, name
        return _registered.get(key) or _claims_of(self._that_may_offer(key)).get(key, [])

    def _caller_of(self, hook: str) -> pluggy.HookCaller:
        # Pluggy calls plugins in the reverse of the order in which they were registered. Each hook has a
        # manager of its own, so that this order does not depend on what the program has loaded before.
        modules = {id(p.module): p.module for p in self._that_may_offer(hook) if hook in p.hooks}
        key = hook, *modules
        if key not in self._callers:
            manager = Manager({str(number): module for number, module in modules.items()}, hook)
            self._callers[key] = getattr(manager.hook, hook)
        return self._callers[key]

    def _that_may_offer(self, wanted: Offer) -> list[Plugin]:
        # A plugin that lists its types is not asked for their classes when only a hook is wanted.
        plugins = (
            self._plugin(listing, with_components=isinstance(wanted, tuple) or not listing.offers)
            for listing in self._listings
            if listing.may_offer(wanted)
        )
        return [plugin for plugin in plugins if plugin]

    def _plugin(self, listing: Listing, with_components: bool) -> Plugin | None:
        """Imports a plugin once. None if it is this very import that uses tokfw."""
        key = listing, with_components
        if key in self._imported:
            return self._imported[key]
        under_way: set[Listing] = vars(self._this_thread).setdefault("under_way", set())
        if listing in under_way:
            return None
        under_way.add(listing)
        try:
            plugin = imported(listing, with_components)
        finally:
            under_way.remove(listing)
        if _is_half_imported(listing.entry.module):
            return plugin
        is_news = plugin.failure and _failure_of(plugin) not in self.failures()
        if self._imported.setdefault(key, plugin) is plugin and is_news:
            warn(_failure_of(plugin))
        return self._imported[key]


def _is_half_imported(module: str) -> bool:
    """Whether the program's own import of a plugin has led here. More of its hooks may be yet to come."""
    return getattr(getattr(sys.modules.get(module), "__spec__", None), "_initializing", False)


def _claims_of(plugins: list[Plugin]) -> dict[tuple[str, str], list[Claim]]:
    claims: dict[tuple[str, str], list[Claim]] = {}
    for plugin in (_CORE, *plugins):
        for cls in plugin.components:
            rivals = claims.setdefault((cls.kind, cls.type_name), [])
            if all(claim.cls is not cls for claim in rivals):
                rivals.append(Claim(cls, plugin))
    return claims


def _failure_of(plugin: Plugin) -> str:
    return f"The plugin {plugin.name} ({plugin.distribution}) failed to load: {plugin.failure}"


_registered: dict[tuple[str, str], list[Claim]] = {}
_registry: Registry | None = None


def registry() -> Registry:
    """The process's registry. The first call reads the entry points."""
    global _registry
    if _registry is None:
        made = Registry()
        _registry = _registry or made  # another thread may have been faster
    return _registry


def register(cls: _T) -> _T:
    """Lets files name a component that no installed plugin offers. It replaces any of the same name."""
    _registered[checked(cls).kind, cls.type_name] = [Claim(cls, _SCRIPT)]
    return cls
