"""The laws of a scanner."""

from tokfw._components.contract import checked_spans
from tokfw._discovery.registry import registry
from tokfw._storage.spec import read_component
from tokfw.testing import _samples
from tokfw.testing._components import warn_if_not_built
from tokfw.testing._hosts import host_of
from tokfw.testing._tokenizers import NO_EXCEPTION, SPANS, TWICE, kernel_laws
from tokfw.testing._trial import Trial, require, same
from tokfw.text import Scanner
from tokfw.text._regex_scanner import regex_scanner


def check(pattern: str, trial: Trial) -> None:
    __tracebackhide__ = True
    with trial.law("an installed plugin claims the pattern"):
        scanner = registry().hook.tokfw_scanner(pattern=pattern)
        require(isinstance(scanner, Scanner), f"the hook tokfw_scanner gave {scanner!r:.60}")
    warn_if_not_built(scanner)
    reference = regex_scanner(pattern)

    def scan(text: str) -> list[tuple[int, int]]:
        return list(scanner.scan(text))

    def exact(text: str) -> None:
        same("the scanner", [*map(tuple, scan(text))], "the pattern", list(reference.scan(text)))

    # A scanner's kernel runs only behind a pre-tokenizer.
    spec = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}
    laws = {
        NO_EXCEPTION: scan,
        SPANS: lambda text: list(checked_spans(scanner, scan(text), text)),
        TWICE: lambda text: same("first", scan(text), "then", scan(text)),
        "a scanner finds the matches of its pattern": exact,
        **kernel_laws(host_of(read_component("pre_tokenizer", spec, "pre_tokenizer"))),
    }
    inputs = _samples.texts(trial.texts, pattern)
    trial.enforce(laws, inputs._replace(fixed=[*inputs.fixed, *_samples.class_triples()]))
