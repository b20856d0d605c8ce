"""Whether, and for which components, compiled kernels run."""

import functools
import importlib
import os

from tokfw._components import Decoder, Model, offers
from tokfw._decoding import Decoding
from tokfw._errors import warn
from tokfw._pipeline import Pipeline
from tokfw._steps import Step
from tokfw._vocabulary import Vocabulary

# Raised with each change to kernel.pxd. Cython does not notice one, and a stale kernel would crash.
INTERFACE = 1


@functools.cache
def accelerated() -> bool:
    """Whether the compiled kernels are in use. They are if they were built, unless TOKFW_PURE=1."""
    if os.environ.get("TOKFW_PURE", "0") not in ("", "0"):
        return False
    try:
        importlib.import_module("tokfw._engine")
    except ImportError:
        return False
    return True


def get_include() -> str:
    """The folder to search for `tokfw/kernel.pxd` and its header, to compile a kernel. Provisional."""
    return os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def kernel_of(component: object) -> object | None:
    """The kernel that a component's own class offers, if it is built and fits this version of tokfw."""
    if not accelerated() or not offers(component, "kernel"):
        return None
    stale = f"the kernel of {type(component).__name__} was built for another tokfw, so Python runs instead"
    try:
        kernel: object = component.kernel()  # type: ignore[attr-defined]
    except ImportError:
        return None
    except ValueError as error:
        if "binary incompatibility" not in str(error):  # Cython's words for a base class that has grown
            raise
        kernel = error
    if kernel is not None and getattr(kernel, "interface", None) != INTERFACE:
        warn(f"{stale}. Install its plugin again.")
        return None
    return kernel


def is_compiled(component: object) -> bool:
    return kernel_of(component) is not None


def pipeline_of(
    vocabulary: Vocabulary, normalizers: list[Step], pre_tokenizers: list[Step], model: Model
) -> Pipeline:
    return Pipeline(vocabulary, normalizers, pre_tokenizers, model)


def decoding_of(vocabulary: Vocabulary, decoder: Decoder | None) -> Decoding:
    return Decoding(vocabulary, decoder)
