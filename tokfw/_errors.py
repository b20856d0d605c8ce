"""What tokfw raises and warns with."""

import sys
import warnings


class TokfwError(Exception):
    """The base of every error that tokfw raises on purpose."""


class LoadError(TokfwError, ValueError):
    """A file, a spec or a component's fields do not describe a tokenizer that tokfw can run exactly."""


class InputError(TokfwError, ValueError):
    """Text, ids or options cannot be used."""


class PluginError(TokfwError):
    """A plugin broke its contract."""


class TokfwWarning(UserWarning):
    """The work was done, but something was lost or changed on the way."""


def warn(message: str) -> None:
    """Warns in the name of the nearest caller outside tokfw."""
    level, frame = 2, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("tokfw", "attr"):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, TokfwWarning, stacklevel=level)


def missing_extra(package: str, extra: str) -> TokfwError:
    return TokfwError(f"{package} is not installed. It comes with tokfw's extra `{extra}`: tokfw[{extra}].")
