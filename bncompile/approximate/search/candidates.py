"""Explanations in order of weight, where some variables are maximised and the others summed."""

import heapq
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from bncompile.approximate.minibuckets import EPSILON
from bncompile.approximate.search import guides
from bncompile.approximate.search.depth_first import depth_first
from bncompile.approximate.search.memo import empty_memo
from bncompile.approximate.search.orders import findings_first
from bncompile.approximate.search.ranking import TIE, Ranked, ranked
from bncompile.approximate.search.space import CHEAP_ENTRIES, Space, space_of
from bncompile.approximate.search.tally import Tally
from bncompile.approximate.search.tree import Tree
from bncompile.model.rules import Array
from bncompile.planning.problem import Problem

TURN = 30
"""Stretches of work that one tree gets before the other's turn."""
PRECISION = 1e-13
POLISH = 24
"""Tallies spent on the weight of an explanation, even once its rank is certain."""


class Found(NamedTuple):
    """The states of the maximised variables, and bounds on the log of their weight."""

    states: dict[int, int]
    lower: float
    upper: float


@dataclass(order=True)
class _Candidate:
    """An explanation whose weight is being summed. They sort with the highest upper bound first."""

    minus_upper: float
    minus_lower: float
    states: Array = field(compare=False)
    tallies: Iterator[Tally] = field(compare=False)
    polish: int = field(default=POLISH, compare=False)
    is_settled: bool = field(default=False, compare=False)


def explanations(problem: Problem, over: Collection[int], memory: int) -> Iterator[Found | None]:
    """All that have any weight, heaviest first. A None comes between stretches of work."""
    space = space_of(problem, keep=over, most_entries=CHEAP_ENTRIES)
    maximised = _with_their_functions(space, over)

    def by_lookahead() -> Iterator[Found | None]:
        order = sorted(findings_first(space), key=lambda variable: variable not in maximised)
        yield from _in_order(guides.lookahead_tree(space, order, maximised), len(maximised), memory // 4)

    def by_buckets(order: Sequence[int], entries: int) -> Iterator[Found | None]:
        tree = guides.bucket_tree(space, order, entries, maximised)
        yield from _in_order(tree, len(maximised), memory // 4)

    searches = [by_lookahead()]
    if narrow := guides.narrowest(space, maximised):
        entries, is_exact = guides.affordable_entries(space, narrow, memory // 2)
        searches = [*([] if is_exact else searches), by_buckets(narrow, entries)]
    return _first_to_answer(searches)


def _with_their_functions(space: Space, variables: Collection[int]) -> set[int]:
    """A variable that these determine has one state in each explanation, so its sum is its maximum."""
    maximised = {variable for variable in variables if variable in space.own}
    for variable, table in space.own.items():
        if maximised.issuperset(table.scope[:-1]) and (table.logs > -np.inf).sum(axis=-1).max() <= 1:
            maximised.add(variable)
    return maximised


def _first_to_answer(searches: Sequence[Iterator[Found | None]]) -> Iterator[Found | None]:
    for search in cycle(searches):
        stretches = 0
        for found in islice(search, TURN):
            yield found
            if found:
                yield from search
                return
            stretches += 1
        if stretches < TURN:
            return


def _in_order(tree: Tree, end: int, memory: int) -> Iterator[Found | None]:
    variables, nodes = tree.variables[:end].tolist(), ranked(tree, end, memory)

    def found(states: Array, lower: float, upper: float) -> Found:
        slack = tree.rounding + 8 * EPSILON * abs(upper)
        return Found(dict(zip(variables, states.tolist())), lower - slack, upper + slack)

    if end == len(tree.sizes):
        for node in nodes:
            yield node and found(node.states, node.log_weight, node.log_weight)
    else:
        for best in _summed(tree, nodes, memory):
            yield found(best.states, -best.minus_lower, -best.minus_upper) if best else None


def _summed(tree: Tree, nodes: Iterator[Ranked | None], memory: int) -> Iterator[_Candidate | None]:
    """The nodes' weights are only upper bounds. Sum below the highest until it is clear of all the others."""
    memo = empty_memo(tree, memory)
    waiting: list[_Candidate] = []
    unseen = math.inf  # No node still to come weighs more.
    while waiting or unseen > -math.inf:
        yield None
        if not waiting or -waiting[0].minus_upper < unseen - TIE:
            if node := next(nodes, Ranked(np.zeros(0), -math.inf)):
                unseen = node.log_weight
                if unseen > -math.inf:
                    tallies = depth_first(tree, memo, PRECISION, node.states.tolist())
                    heapq.heappush(waiting, _Candidate(-unseen, math.inf, node.states, tallies))
            continue
        best = heapq.heappop(waiting)
        rival = max(unseen, -waiting[0].minus_upper if waiting else -math.inf)
        if best.is_settled or (best.polish <= 0 and -best.minus_lower > rival):
            yield best
            continue
        tally = next(best.tallies)
        best.minus_lower, best.polish = min(best.minus_lower, -tally.total), best.polish - 1
        best.minus_upper = max(best.minus_upper, -float(np.logaddexp(tally.total, tally.unexplored)))
        if tally.shortfall < math.log(PRECISION):
            best.tallies, best.is_settled = iter(()), True
        if best.minus_upper < math.inf:
            heapq.heappush(waiting, best)
