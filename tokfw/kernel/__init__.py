"""What kernels are made of, for `cimport`. Provisional: it may change in any release.

`base` has the classes to derive from, and `buffers` what they read and write. The other modules hold
parts that several kernels share. docs/kernels.md shows how to use them.
"""

import functools
import importlib
import os
from pathlib import Path
from typing import Any

from tokfw._components import defines
from tokfw._errors import warn

__all__ = ["kernel_of"]

# Cython's words for a module that was built against another .pxd.
_STALE = ("binary incompatibility", "has wrong signature", "does not export expected")


@functools.cache
def accelerated() -> bool:
    """Whether the compiled kernels are in use. They are if they were built, unless TOKFW_PURE=1."""
    if os.environ.get("TOKFW_PURE", "0") not in ("", "0"):
        return False
    try:
        importlib.import_module("tokfw._engine.runner")
    except ImportError:
        return False
    return True


def get_include() -> str:
    """The folder to search for the files of `tokfw.kernel`, to compile a kernel. Provisional."""
    return str(Path(os.path.abspath(__file__)).parents[2])


def kernel_of(component: object) -> Any:
    """The kernel that a component's or a scanner's own class offers, if it is built and fits. Else None."""
    if not accelerated() or not defines(component, "kernel"):
        return None
    from tokfw.kernel.base import VERSION

    try:
        kernel: object = component.kernel()  # type: ignore[attr-defined]
    except (ImportError, TypeError, ValueError) as error:
        if not any(words in str(error) for words in _STALE):
            if isinstance(error, ImportError):
                return None
            raise
        kernel = error
    if kernel is not None and getattr(kernel, "interface", None) != VERSION:
        warn(
            f"the kernel of {type(component).__name__} was built for another tokfw, so Python runs instead. "
            "Install its plugin again."
        )
        return None
    return kernel


def is_compiled(component: object) -> bool:
    return kernel_of(component) is not None
