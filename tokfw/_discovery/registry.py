"""Finds plugins through the entry-point group `tokfw`, once, when they are first needed."""

import threading
from typing import NamedTuple, TypeVar

import attrs
import pluggy

from tokfw import sequences
from tokfw._components import KINDS, Component
from tokfw._discovery import hooks
from tokfw._discovery.entry_points import entry_points
from tokfw._errors import LoadError, PluginError, warn

_T = TypeVar("_T", bound=type[Component])


class Plugin(NamedTuple):
    """An entry point, and why it did not load if it did not."""

    name: str
    distribution: str
    module: object = None
    failure: str | None = None


class Claim(NamedTuple):
    """A component's class, and who offers it."""

    cls: type[Component]
    plugin: Plugin


_CORE = Plugin("tokfw", "tokfw")
_SCRIPT = Plugin("tokfw.register", "")


class Registry:
    """The installed plugins, and their components by kind and type name."""

    def __init__(self) -> None:
        self.plugins: list[Plugin] = []
        self.claims: dict[tuple[str, str], list[Claim]] = {}
        self._manager = pluggy.PluginManager("tokfw")
        self._manager.add_hookspecs(hooks)
        self.hook = self._manager.hook
        for cls in (
            sequences.Normalizers,
            sequences.PreTokenizers,
            sequences.PostProcessors,
            sequences.Decoders,
        ):
            self._claim(cls, _CORE)

    def discover(self) -> None:
        # Pluggy's own loader drops one of two plugins with the same name, and stops at a broken one.
        for entry in entry_points("tokfw"):
            plugin = Plugin(entry.name, entry.distribution)
            try:
                plugin = plugin._replace(module=entry.load())
                self._add(plugin)
            except (Exception, SystemExit) as error:
                plugin = plugin._replace(failure=f"{type(error).__name__}: {error}")
            self.plugins.append(plugin)

    def _add(self, plugin: Plugin) -> None:
        if self._manager.is_registered(plugin.module):
            return
        try:
            self._manager.register(plugin.module, f"{plugin.distribution}:{plugin.name}")
            self._manager.check_pending()
            offered = [h for h in self.hook.tokfw_components.get_hookimpls() if h.plugin is plugin.module]
            classes = [_checked(cls) for hook in offered for cls in hook.function() or ()]  # type: ignore[attr-defined]
        except BaseException:
            if self._manager.is_registered(plugin.module):
                self._manager.unregister(plugin.module)
            raise
        for cls in classes:
            self._claim(cls, plugin)

    def _claim(self, cls: type[Component], plugin: Plugin) -> None:
        claims = self.claims.setdefault((cls.kind, cls.type_name), [])
        if all(claim.cls is not cls for claim in claims):
            claims.append(Claim(cls, plugin))

    def find(self, kind: str, name: str, where: str) -> type[Component]:
        claims = _registered.get((kind, name)) or self.claims.get((kind, name))
        if not claims:
            installed = ", ".join(sorted(n for k, n in {*self.claims, *_registered} if k == kind))
            message = f'{where}.type "{name}" is not installed. Installed {kind}s: {installed}.'
            raise LoadError(" ".join([message, *self.failures()]))
        if len(claims) > 1:
            rivals = " and ".join(f"{c.plugin.name} ({c.plugin.distribution})" for c in claims)
            raise PluginError(f'the plugins {rivals} both claim the {kind} "{name}". Uninstall one of them.')
        return claims[0].cls

    def shadows(self, cls: type[Component]) -> bool:
        """Whether a file that names this class would load another."""
        key = cls.kind, cls.type_name
        claims = _registered.get(key) or self.claims.get(key, [])
        return bool(claims) and all(claim.cls is not cls for claim in claims)

    def failures(self) -> list[str]:
        return [
            f"The plugin {plugin.name} ({plugin.distribution}) failed to load: {plugin.failure}"
            for plugin in self.plugins
            if plugin.failure
        ]


def _checked(cls: _T) -> _T:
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


_registered: dict[tuple[str, str], list[Claim]] = {}
_lock = threading.RLock()
_registry: Registry | None = None


def registry() -> Registry:
    global _registry
    with _lock:
        if _registry is None:
            _registry = Registry()  # set first: a plugin may use tokfw while it is imported
            try:
                _registry.discover()
            except BaseException:
                _registry = None
                raise
            for failure in _registry.failures():
                warn(failure)
        return _registry


def register(cls: _T) -> _T:
    """Lets files name a component that no installed plugin offers. It replaces any of the same name."""
    _registered[_checked(cls).kind, cls.type_name] = [Claim(cls, _SCRIPT)]
    return cls
