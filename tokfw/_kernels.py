"""Whether, and for which components, compiled kernels run."""

import functools
import importlib
import os
from typing import TYPE_CHECKING, Any

from tokfw._components import Decoder, Model, offers
from tokfw._errors import warn

if TYPE_CHECKING:
    from tokfw._decoding.detokenizer import Decoding
    from tokfw._pipeline.pipeline import Pipeline
    from tokfw._pipeline.steps import Step
    from tokfw._pipeline.vocabulary import Vocabulary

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
    return os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def kernel_of(component: object) -> Any:
    """The kernel that a component's or a scanner's own class offers, if it is built and fits. Else None."""
    if not accelerated() or not offers(component, "kernel"):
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


def pipeline_of(
    vocabulary: "Vocabulary", normalizers: "list[Step]", pre_tokenizers: "list[Step]", model: Model
) -> "Pipeline":
    from tokfw._pipeline.pipeline import Pipeline

    if accelerated():
        from tokfw._engine.pipeline import MOST_STEPS, CompiledPipeline

        if len(normalizers) + len(pre_tokenizers) <= MOST_STEPS:
            return CompiledPipeline(vocabulary, normalizers, pre_tokenizers, model)
    return Pipeline(vocabulary, normalizers, pre_tokenizers, model)


def decoding_of(vocabulary: "Vocabulary", decoder: Decoder | None) -> "Decoding":
    from tokfw._decoding.detokenizer import Decoding

    if accelerated():
        from tokfw._decoding.table import CompiledDecoding

        return CompiledDecoding(vocabulary, decoder)
    return Decoding(vocabulary, decoder)
