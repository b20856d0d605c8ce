"""Plans the compiled stages of a pipeline. A component that has no kernel slows its own stage only."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokfw._components import Model, Normalizer, Place, PreTokenizer
from tokfw._engine.adapters import Alphabet, PythonRewriter, PythonSplitter, WordNumbers
from tokfw._engine.batches import chunks_of
from tokfw._engine.lists import Lists
from tokfw._engine.matcher import Matcher
from tokfw._engine.runner import Runner
from tokfw._engine.stages import Stages
from tokfw._errors import PluginError
from tokfw._pipeline import matcher
from tokfw._pipeline.pipeline import Pipeline
from tokfw._pipeline.steps import Step, overrides
from tokfw._pipeline.vocabulary import Vocabulary
from tokfw.kernel import kernel_of
from tokfw.kernel.base import ModelKernel, PreTokenizerKernel, Rewriter, Splitter

# Each step takes room on the C stack. Real pipelines have fewer than ten.
MOST_STEPS = 64


class Plan(NamedTuple):
    """The kernels of one stage. `rewriters`, `splitters` and `differs` have an item for each `Place`."""

    matcher: Matcher | None = None
    rewriters: Sequence[Rewriter | None] = (None,) * len(Place)
    splitters: Sequence[Splitter | None] = (None,) * len(Place)
    differs: Sequence[bool] = (False,) * len(Place)
    """Whether the stage treats text at that place differently from text at `Place.INSIDE`."""
    cuts: bool = False
    """Whether it hands on pieces, whose offsets count from their own starts."""
    keeps_start: bool = False
    compiled: bool = True


def _checked_kernel(component: object, kind: type) -> object:
    kernel = kernel_of(component)
    if kernel is not None and not isinstance(kernel, kind):
        raise PluginError(
            f"{type(component).__name__}.kernel() must give a {kind.__name__}, not {kernel!r:.60}"
        )
    return kernel


def _parts_of(component: Normalizer | PreTokenizer | None) -> tuple[Rewriter | None, Splitter | None, bool]:
    """A component's rewriter and splitter, and whether they are compiled. If not, they call it in Python."""
    if component is None:
        return None, None, True
    kernel = _checked_kernel(component, Rewriter if isinstance(component, Normalizer) else PreTokenizerKernel)
    if isinstance(kernel, Rewriter):
        return kernel, None, True
    if isinstance(kernel, PreTokenizerKernel):
        return kernel.rewriter, kernel.splitter, True
    if isinstance(component, Normalizer):
        return PythonRewriter(component), None, False
    rewriter = PythonRewriter(component) if overrides(component, "rewrite") else None
    return rewriter, PythonSplitter(component), False


def _plans_of(stage: matcher.Matcher | Step) -> Iterator[Plan]:
    if isinstance(stage, matcher.Matcher):
        yield from [Plan(Matcher(stage.tokens), cuts=True)] if stage.tokens else []
        return
    inside = stage.at[Place.INSIDE]
    usual, differs = _parts_of(inside), [stage.at[place] != inside for place in Place]
    parts = [
        _parts_of(stage.at[place]) if other else usual for place, other in zip(Place, differs, strict=True)
    ]
    rewriters, splitters, compiled = zip(*parts, strict=True)
    cuts = isinstance(stage.component, PreTokenizer)
    yield Plan(None, rewriters, splitters, differs, cuts, stage.keeps_start, all(compiled))
    if stage.byte_level:
        yield Plan(rewriters=[Alphabet()] * len(Place))


class CompiledPipeline(Pipeline):
    """A pipeline whose calls run in the engine. `is_compiled` says whether none of its stages is Python."""

    def __init__(
        self, vocabulary: Vocabulary, normalizers: list[Step], pre_tokenizers: list[Step], model: Model
    ) -> None:
        super().__init__(vocabulary, normalizers, pre_tokenizers, model)
        self._plans = [plan for stage in self.stages for plan in _plans_of(stage)]
        kernel = _checked_kernel(model, ModelKernel)
        self.is_compiled = kernel is not None and all(plan.compiled for plan in self._plans)
        self.lists = lists = Lists(vocabulary)
        stages = self._stages_for(kernel if isinstance(kernel, ModelKernel) else ModelKernel())
        self.runner = Runner(stages, lists, self.is_compiled)
        # A method that passed the call on would take as long as encoding a word does.
        self.ids, self.trace = self.runner.ids, self.runner.trace  # type: ignore[method-assign]

    def _stages_for(self, kernel: ModelKernel) -> Stages:
        plans = self._plans
        # A model that can take raw bytes spares the last stage, which spells them in the byte alphabet.
        ends_in_bytes = self.pre_tokenizers and self.pre_tokenizers[-1].byte_level
        if ends_in_bytes and (direct := kernel.before_alphabet()):
            plans, kernel = plans[:-1], direct
        cutting = [Plan(splitters=[kernel.cutter] * len(Place), cuts=True)] if kernel.cutter else []
        # The word cache stands behind the normalizers, so it does no harm to a random one.
        cacheable = self.model.cacheable and all(step.component.cacheable for step in self.pre_tokenizers)
        return Stages(plans + cutting, len(plans), kernel, self.tokenize, cacheable)

    def count_words(self, texts: list[str]) -> dict[str, int]:
        """Numbers the words in the place of the model, and counts those numbers."""
        first = self.vocabulary.id_limit  # the ids below it are those of added tokens
        words, counts = WordNumbers(first), array("Q")
        runner = Runner(Stages(self._plans, len(self._plans), words, None, True), None, False)

        def grown() -> "array[int]":
            counts.frombytes(bytes(counts.itemsize * (first + len(words.numbers) - len(counts))))
            return counts

        for chunk in chunks_of(texts, len):
            runner.tally(chunk, grown)
        return Counter(dict(zip(words.numbers, counts[first:], strict=True)))
