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
from typing import Generic, TypeVar

from tokfw.text._graph import FAIL, MATCH, Graph, TooComplex
from tokfw.text._syntax import Lookaround, OneOf, Syntax, symbols_of

# The place of the walk while it is between matches. Each other place is the follower of a read.
IDLE = 0

# A table may need exponentially many rows, as for `[ab]{30}a`. These limits end the attempt within about
# half a second. The pattern of GPT-4o needs 78 rows.
MAX_ROWS = 10_000
MAX_COST = 2_000_000  # cells of the tables, and steps to work them out

_T = TypeVar("_T", bound=Hashable)

Step = tuple[int, int]
"""What the walk does at one position: its next place, and how many matches start or end here.

Starts and ends alternate, so the number says it all.
"""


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


def _check_size(rows: int, cost: int) -> None:
    if rows > MAX_ROWS or cost > MAX_COST:
        raise TooComplex


def _behind_table(graph: Graph, symbol_sets: list[int]) -> tuple[list[list[tuple[int, int]]], list[int]]:
    """Returns `behind[state][symbol] = (next state, context)`, and the nodes of each context.

    A lookbehind is a pattern that reads to the left, so this is the mirror image of `ahead`: a state is
    the set of the lookbehinds' reads that succeed. A pattern with no lookbehind has one state.
    """
    _check_size(0, len(symbol_sets) * graph.size)
    mirror = Graph([look.body for look in graph.facts.values()], leftward=True)
    lookbehinds = list(zip(graph.facts, mirror.starts, strict=True))
    columns = [(graph.reads_of(sets), mirror.reads_of(sets), _facts_at(mirror, sets)) for sets in symbol_sets]
    states, contexts, table = _Numbering(0), _Numbering[int](), []
    for state in states:
        outcomes = {}
        for facts in {facts for _, _, facts in columns}:
            targets, reads_before = mirror.follow(state | facts)
            holding = sum(1 << fact for fact, start in lookbehinds if targets[start] != FAIL)
            outcomes[facts] = reads_before, holding
        row = []
        for reads, mirror_reads, facts in columns:
            reads_before, holding = outcomes[facts]
            row.append((states.number_of(reads_before & mirror_reads), contexts.number_of(reads | holding)))
        table.append(row)
        cost = len(outcomes) * (mirror.cost + len(lookbehinds)) + len(row)
        _check_size(max(len(states), len(contexts)), len(states) * cost)
    return table, list(contexts)


def _facts_at(mirror: Graph, sets: int) -> int:
    """The lookaheads inside lookbehinds that hold before a character which is in these sets."""

    def holds(look: Lookaround) -> bool:
        assert isinstance(look.body, OneOf)
        return bool(sets >> look.body.number & 1)

    return sum(1 << fact for fact, look in mirror.facts.items() if holds(look))


def _ahead_and_walk_tables(graph: Graph, contexts: list[int]) -> tuple[list[list[int]], list[list[Step]]]:
    """Returns `ahead[next position's outlook][context] = outlook`, and `walk[outlook][place] = step`.

    Outlooks that decide every branch alike share one row of `walk`.
    """
    facts = sum(1 << fact for fact in graph.facts)
    places = _Numbering(FAIL)  # that is IDLE; each other place is known by its node
    place_after = {node: places.number_of(read.follower) for node, read in graph.reads.items()}
    deciding = [node for node in places if node not in graph.reads]

    outlooks, ahead, walk = _Numbering(0), [], []
    rows: dict[tuple[int, ...], list[Step]] = {}
    for outlook in outlooks:
        targets, reads_before = graph.follow(outlook)
        ahead.append([outlooks.number_of((reads_before | facts) & context) for context in contexts])
        first, decisions = targets[graph.starts[0]], {node: targets[node] for node in deciding}
        key = (first, *decisions.values())
        if key not in rows:
            rows[key] = _walk_row(first, [decisions.get(node, node) for node in places], place_after)
        walk.append(rows[key])
        _check_size(len(outlooks), len(outlooks) * (graph.cost + len(contexts)) + len(rows) * len(places))
    return ahead, walk


def _walk_row(first: int, targets: list[int], place_after: dict[int, int]) -> list[Step]:
    """The step for each place, given where it leads. `first` is where a new match would lead."""
    if first in place_after:  # a match starts here, also if another one ends here
        when_idle, at_match = (place_after[first], 1), (place_after[first], 2)
    else:  # an empty match counts only if no other one ends here
        when_idle, at_match = (IDLE, 2 if first == MATCH else 0), (IDLE, 1)
    # No walk ever reaches a place that leads to FAIL, so its step does not matter.
    inside = [at_match if target == MATCH else (place_after.get(target, IDLE), 0) for target in targets[1:]]
    return [when_idle, *inside]
