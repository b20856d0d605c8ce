"""Turns a pattern's tree into a graph of the steps that a backtracking engine could take.

A node *succeeds* at a position of a text if a match can be completed from that node and that position.
There are three kinds of node:

- A *read* succeeds if the next character is in its set, and its follower succeeds after that character.
- A *branch* goes to `yes` if its `test` node succeeds at this position, and otherwise to `no`.
- A *fact* succeeds if a lookaround that faces the other way holds here. The caller must say so.

Branches express all the rest. `a|b` is "if a succeeds then a, else b", and `(?!a)b` is "if a succeeds
then fail, else b". So once it is known which reads and facts succeed at a position, `follow` can decide
every branch there without backtracking.
"""

from collections import defaultdict
from collections.abc import Iterable
from graphlib import TopologicalSorter
from itertools import chain
from typing import NamedTuple

from tokfw.text._syntax import Atomic, Capture, Choice, Lookaround, OneOf, Repeat, Sequence, Tree

FAIL, MATCH = 0, 1

# Real patterns have about a hundred nodes.
MAX_NODES = 20_000


class TooComplex(Exception):
    """The pattern cannot be compiled to tables, or they would be too large."""


class Read(NamedTuple):
    set_number: int
    follower: int


class Branch(NamedTuple):
    test: int
    yes: int
    no: int


class Outcome(NamedTuple):
    targets: dict[int, int]
    """Where each branch and each start leads: to the read that takes the next character, MATCH or FAIL."""
    reads_before: int
    """The reads that succeed one position earlier, if they accept the character there."""


class _Way(NamedTuple):
    """A node, and the node that a branch should test before it chooses this way.

    The two differ only inside an atomic group. There, a choice must ignore what comes after the group,
    so its `test` belongs to a copy of the group that ends in MATCH.
    """

    node: int
    test: int


class Graph:
    """The nodes of some trees, which read the text to the right or, for lookbehinds, to the left.

    Nodes are numbers, and a set of nodes is an int with a bit for each.
    """

    def __init__(self, trees: Iterable[Tree], leftward: bool = False) -> None:
        self.reads: dict[int, Read] = {}
        self.facts: dict[int, Lookaround] = {}
        self.size = 2  # FAIL and MATCH
        self._leftward = leftward
        self._branches: dict[int, Branch] = {}
        self._known: dict[Read | Branch, int] = {}
        self._trees_built = 0
        self.starts = [self._start_of(tree) for tree in trees]
        # A loop always reads a character, so branches alone never form a cycle.
        order = TopologicalSorter(self._branches).static_order()
        self._ordered_branches = [(node, *self._branches[node]) for node in order if node in self._branches]
        named = {*self.starts, *chain.from_iterable(self._branches.values())}
        self._named_by_branches = named.difference(self._branches, [FAIL, MATCH])

        # A long repeat such as `\s{512}` is a chain of reads, each the same distance from its follower. One
        # shift then does for all of them what would otherwise take a step for each.
        self._reads_by_distance: dict[int, int] = defaultdict(int)
        self._reads_by_follower: dict[int, int] = defaultdict(int)
        for node, (_, follower) in self.reads.items():
            if follower in self.reads:
                self._reads_by_distance[node - follower] |= 1 << node
            else:
                self._reads_by_follower[follower] |= 1 << node
        self.cost = len(named) + len(self._branches) + len(self._reads_by_distance)
        """About how many steps `follow` takes."""

    def follow(self, succeeding: int) -> Outcome:
        """Decides every branch at a position, given the reads and facts that succeed there."""
        targets = {node: node if succeeding >> node & 1 else FAIL for node in self._named_by_branches}
        targets[FAIL], targets[MATCH] = FAIL, MATCH
        for node, test, yes, no in self._ordered_branches:
            targets[node] = targets[no if targets[test] == FAIL else yes]
        reads_before = 0
        for distance, reads in self._reads_by_distance.items():
            reads_before |= succeeding << distance & reads
        for follower, reads in self._reads_by_follower.items():
            if targets[follower] != FAIL:
                reads_before |= reads
        return Outcome(targets, reads_before)

    def reads_of(self, sets: int) -> int:
        """The reads that accept a character which is in these sets."""
        return sum(1 << node for node, (number, _) in self.reads.items() if sets >> number & 1)

    def _start_of(self, tree: Tree) -> int:
        return self._build(tree, _Way(MATCH, MATCH)).node

    def _build(self, tree: Tree, rest: _Way) -> _Way:
        """The way that matches the tree and then goes on with `rest`."""
        self._trees_built += 1
        if self._trees_built > 2 * MAX_NODES:
            raise TooComplex
        match tree:
            case OneOf(number):
                return _Way(self._node(Read(number, rest.node)), self._node(Read(number, rest.test)))
            case Sequence(parts):
                for part in parts if self._leftward else reversed(parts):
                    rest = self._build(part, rest)
                return rest
            case Choice(options):
                way = self._build(options[-1], rest)
                for option in reversed(options[:-1]):
                    way = self._either(self._build(option, rest), way)
                return way
            case Repeat():
                return self._repeat(tree, rest)
            case Atomic(body):
                copies = {node: self._build(body, _Way(node, MATCH)).node for node in {*rest}}
                return _Way(copies[rest.node], copies[rest.test])
            case Lookaround():
                return self._lookaround(tree, rest)
            case Capture(body):
                return self._build(body, rest)
        raise TooComplex  # no finite table can match a backreference

    def _repeat(self, repeat: Repeat, rest: _Way) -> _Way:
        def one_more_or_rest(after: _Way) -> _Way:
            more = self._build(repeat.body, after)
            return self._either(rest, more) if repeat.lazy else self._either(more, rest)

        if repeat.most is None:
            # The body leads back to the loop, so the loop's nodes get their numbers first.
            node = self._new_node()
            way = _Way(node, node if rest.node == rest.test else self._new_node())
            for loop, choice in zip(way, one_more_or_rest(way), strict=True):
                self._branches[loop] = Branch(MATCH, choice, FAIL)
        else:
            way = rest
            for _ in range(repeat.most - repeat.least):
                way = one_more_or_rest(way)
        for _ in range(repeat.least):
            way = self._build(repeat.body, way)
        return way

    def _lookaround(self, look: Lookaround, rest: _Way) -> _Way:
        if look.behind == self._leftward:
            test = self._start_of(look.body)
        else:
            test = self._new_node()
            self.facts[test] = look
        failure = _Way(FAIL, FAIL)
        return self._branch(test, failure, rest) if look.negated else self._branch(test, rest, failure)

    def _either(self, preferred: _Way, other: _Way) -> _Way:
        return self._branch(preferred.test, preferred, other)

    def _branch(self, test: int, yes: _Way, no: _Way) -> _Way:
        return _Way(self._node(Branch(test, yes.node, no.node)), self._node(Branch(test, yes.test, no.test)))

    def _node(self, step: Read | Branch) -> int:
        """Equal steps share one node, so options that end alike share their ends."""
        if step not in self._known:
            node = self._known[step] = self._new_node()
            if isinstance(step, Read):
                self.reads[node] = step
            else:
                self._branches[node] = step
        return self._known[step]

    def _new_node(self) -> int:
        if self.size == MAX_NODES:
            raise TooComplex
        self.size += 1
        return self.size - 1
