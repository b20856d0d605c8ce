"""The compiled copy of `_pipeline`. docs/architecture.md explains it."""

from tokfw._components import Model
from tokfw._pipeline.pipeline import Pipeline
from tokfw._pipeline.steps import Step
from tokfw._pipeline.vocabulary import Vocabulary
from tokfw.kernel import accelerated


def pipeline_of(
    vocabulary: Vocabulary, normalizers: list[Step], pre_tokenizers: list[Step], model: Model
) -> Pipeline:
    if accelerated():
        from tokfw._engine.pipeline import MOST_STEPS, CompiledPipeline

        if len(normalizers) + len(pre_tokenizers) <= MOST_STEPS:
            return CompiledPipeline(vocabulary, normalizers, pre_tokenizers, model)
    return Pipeline(vocabulary, normalizers, pre_tokenizers, model)
