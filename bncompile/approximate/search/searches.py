"""The searches that the strategies run. Importing this loads numba."""

import math
from collections.abc import Iterator
from itertools import islice

from bncompile.approximate.search import guides
from bncompile.approximate.search.best_first import best_first
from bncompile.approximate.search.depth_first import depth_first
from bncompile.approximate.search.limits import Limits
from bncompile.approximate.search.memo import empty_memo
from bncompile.approximate.search.orders import findings_first
from bncompile.approximate.search.space import Space, space_of
from bncompile.approximate.search.tally import Tally
from bncompile.approximate.search.tree import Tree, plain_tree
from bncompile.planning.problem import Problem

FIRST_TURN = 16
"""The tallies that a search gets to show its worth. The first ten or so are of very few steps."""


def contest(problem: Problem, limits: Limits) -> Iterator[Iterator[Tally]]:
    """Turns of depth-first search. Ever better guided trees challenge the one that has left least unexplored."""
    space = _space(problem)
    least: dict[Iterator[Tally], float] = {}

    def turn(search: Iterator[Tally], length: int) -> Iterator[Tally]:
        for tally in islice(search, length):
            least[search] = min(least.get(search, math.inf), tally.unexplored)
            yield tally

    for round_number, tree in enumerate(_trees(space, limits.memory // 2)):
        challenger = depth_first(tree, empty_memo(tree, limits.memory // 4), limits.tol)
        yield turn(challenger, FIRST_TURN + 4 * round_number)
        leader = min(least, key=least.__getitem__)
        least = {leader: least[leader]}
        del challenger, tree
        yield turn(leader, 4 * round_number)
    while True:
        yield turn(leader, FIRST_TURN)


def _trees(space: Space, memory: int) -> Iterator[Tree]:
    """The cheapest to build come first."""
    order = findings_first(space)
    yield plain_tree(space, order)
    yield guides.lookahead_tree(space, order)
    if narrow := guides.narrowest(space, space.targets):
        most, _ = guides.affordable_entries(space, narrow, memory)
        for entries in sorted({min(2**bits, most) for bits in range(10, 40, 4)}):
            yield guides.bucket_tree(space, narrow, entries)


def by_queue(problem: Problem, limits: Limits) -> Iterator[Tally]:
    """Best-first search, with no guide."""
    space = _space(problem)
    return best_first(plain_tree(space, findings_first(space)), limits.memory)


def by_depth(problem: Problem, limits: Limits) -> Iterator[Tally]:
    """Depth-first search, with no guide."""
    space = _space(problem)
    tree = plain_tree(space, findings_first(space))
    return depth_first(tree, empty_memo(tree, limits.memory), limits.tol)


def _space(problem: Problem) -> Space:
    return space_of(problem, problem.targets[0])
