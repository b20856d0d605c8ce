r"""Compiles a pattern to three tables, which find its matches in three passes over a text.

A backtracking engine tries one option, and comes back if it fails further on. An automaton that starts
again after each match may also read the same text many times. Here the text is read from the right
before any match is begun, so each choice is made once, already knowing which options will succeed.

1. From the left, `behind` gives each position a *context*: the reads that accept its character, and
   the lookbehinds that hold there. (`_graph` explains reads, and what it means to succeed.)
2. From the right, `ahead` gives each position an *outlook*: the reads that succeed there. That depends
   only on the position's context and on the outlook of the next position.
3. From the left, `walk` goes through the graph. At each branch it takes the first option that the
   outlook allows, and it notes where each match starts and ends.

Take `\s+(?!\S)|\s+` on "a   b". Pass 2 finds that the `\s` of the first option succeeds at 1 and 2,
but not at 3, which a letter follows. So pass 3 takes that option at 1 and ends it at 3, and there takes
the second option. Each pass costs one look-up for each character, whatever the pattern and the text.
"""

from collections.abc import Hashable, Iterator
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

from tokfw.text._graph import FAIL, MATCH, Graph, TooComplex
from tokfw.text._syntax import Lookaround, OneOf, Syntax, symbols_of

# The place of the walk while it is between matches. Each other place is the follower of a read.
IDLE = 0

# A table may need exponentially many rows, as for `[ab]{30}a`. These limits end the attempt within a few
# tenths of a second. The pattern of GPT-4o needs 78 rows.
MAX_ROWS = 10_000
MAX_CELLS = 1_000_000

_T = TypeVar("_T", bound=Hashable)


class Step(NamedTuple):
    """What the walk does at one position."""

    place: int
    boundaries: int
    """How many matches start or end here. Starts and ends alternate, so the number says it all."""


class Automaton:
    """The tables of a pattern. Raises `TooComplex` if no tables can hold it."""

    def __init__(self, syntax: Syntax) -> None:
        graph = Graph([syntax.tree])
        symbols = symbols_of(syntax.sets)
        if symbols is None:
            raise TooComplex
        self.symbols = symbols.of_code_point
        # The end of the text is one more symbol, which is in no set.
        self.end_symbol = len(symbols.sets)
        self.behind, contexts = _behind_table(graph, [*symbols.sets, 0])
        self.ahead, self.walk = _ahead_and_walk_tables(graph, contexts)

    def scan(self, text: str) -> list[tuple[int, int]]:
        """The start and the end of each match."""
        behind, ahead, walk = self.behind, self.ahead, self.walk
        contexts, state = [], 0
        for symbol in [*text.translate(self.symbols).encode("latin-1"), self.end_symbol]:
            state, context = behind[state][symbol]
            contexts.append(context)

        outlooks = [*accumulate(reversed(contexts), lambda after, context: ahead[after][context], initial=0)]

        boundaries: list[int] = []
        place = IDLE
        for position in range(len(text) + 1):
            place, count = walk[outlooks.pop()][place]
            if count:
                boundaries += [position] * count
        return list(zip(boundaries[::2], boundaries[1::2], strict=True))

    def kernel(self) -> object:
        from tokfw.text._automaton_kernel import AutomatonKernel

        return AutomatonKernel(self)


class _Numbering(Generic[_T]):
    """Numbers values as they are first seen. A loop over it also meets the values that the loop adds."""

    def __init__(self, *values: _T) -> None:
        self._numbers: dict[_T, int] = {}
        self._values: list[_T] = []
        for value in values:
            self.number_of(value)

    def number_of(self, value: _T) -> int:
        number = self._numbers.setdefault(value, len(self._values))
        if number == len(self._values):
            self._values.append(value)
        return number

    def __iter__(self) -> Iterator[_T]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def _check_size(rows: int, cells_per_row: int) -> None:
    if rows > MAX_ROWS or rows * cells_per_row > MAX_CELLS:
        raise TooComplex


def _behind_table(graph: Graph, symbol_sets: list[int]) -> tuple[list[list[tuple[int, int]]], list[int]]:
    """Returns `behind[state][symbol] = (next state, context)`, and the nodes of each context.

    A lookbehind is a pattern that reads to the left, so this is the mirror image of `ahead`: a state is
    the set of the lookbehinds' reads that succeed. A pattern with no lookbehind has one state.
    """
    _check_size(len(symbol_sets), graph.size)
    mirror = Graph([look.body for look in graph.facts.values()], leftward=True)
    lookbehinds = list(zip(graph.facts, mirror.starts, strict=True))
    columns = [(graph.reads_of(sets), mirror.reads_of(sets), _facts_at(mirror, sets)) for sets in symbol_sets]
    states, contexts, table = _Numbering(0), _Numbering[int](), []
    for state in states:
        outcomes = {}
        for facts in {facts for _, _, facts in columns}:
            targets = mirror.follow(state | facts)
            holding = sum(1 << fact for fact, start in lookbehinds if targets[start] != FAIL)
            outcomes[facts] = mirror.reads_before(targets), holding
        row = []
        for reads, mirror_reads, facts in columns:
            reads_before, holding = outcomes[facts]
            row.append((states.number_of(reads_before & mirror_reads), contexts.number_of(reads | holding)))
        table.append(row)
        _check_size(len(states), len(outcomes) * (mirror.size + len(lookbehinds)) + len(row))
        _check_size(len(contexts), 1)
    return table, list(contexts)


def _facts_at(mirror: Graph, sets: int) -> int:
    """The lookaheads inside lookbehinds that hold before a character which is in these sets."""

    def holds(look: Lookaround) -> bool:
        assert isinstance(look.body, OneOf)
        return bool(sets >> look.body.number & 1)

    return sum(1 << fact for fact, look in mirror.facts.items() if holds(look))


def _ahead_and_walk_tables(graph: Graph, contexts: list[int]) -> tuple[list[list[int]], list[list[Step]]]:
    """Returns `ahead[next position's outlook][context] = outlook`, and `walk[outlook][place] = step`."""
    facts = sum(1 << fact for fact in graph.facts)
    places = _Numbering[int | None](None)  # IDLE has no node
    place_after = {node: places.number_of(read.follower) for node, read in graph.reads.items()}
    followers = [node for node in places if node is not None]
    # The step inside a match, by where the place leads. No walk ever reaches a place that leads to FAIL.
    steps = {FAIL: Step(IDLE, 0)} | {read: Step(place, 0) for read, place in place_after.items()}

    outlooks, ahead, walk = _Numbering(0), [], []
    for outlook in outlooks:
        targets = graph.follow(outlook)
        possible = graph.reads_before(targets) | facts
        ahead.append([outlooks.number_of(possible & context) for context in contexts])

        first = targets[graph.starts[0]]
        if first in place_after:  # a match starts here, also if another one ends here
            when_idle, steps[MATCH] = Step(place_after[first], 1), Step(place_after[first], 2)
        else:  # an empty match counts only if no other one ends here
            when_idle, steps[MATCH] = Step(IDLE, 2 if first == MATCH else 0), Step(IDLE, 1)
        walk.append([when_idle, *[steps[targets[follower]] for follower in followers]])
        _check_size(len(outlooks), graph.size + len(contexts))
    return ahead, walk
