"""Variables with no finding at or below them. They cannot move the others, so every method does them last."""

from dataclasses import replace
from typing import NamedTuple

from bncompile.approximate.flat import factors, topological_order
from bncompile.model.rules import Array
from bncompile.planning.problem import Leaf, Problem, probe


class Split(NamedTuple):
    """The part of a problem that bears on the evidence, and the tables of the rest, parents first."""

    observed: Problem
    barren: list[Leaf]


def split_barren(problem: Problem) -> Split:
    """Both parts. Variables keep their numbers."""
    leaves = factors(problem)
    own = own_tables(problem)
    needed = {variable for leaf in leaves if leaf.child not in leaf.scope for variable in leaf.scope}
    for table in reversed(own):
        if table.child in needed or loses_weight(table.entries):
            needed.update(table.scope)
    kept = [leaf for leaf in leaves if leaf.child in needed or leaf.child not in leaf.scope]
    return Split(replace(problem, leaves=kept), [table for table in own if table.child not in needed])


def with_total(observed: Problem) -> Problem:
    """The problem that asks the planner for the probability of the evidence."""
    return replace(observed, leaves=[*observed.leaves, probe(())], targets=[()])


def own_tables(problem: Problem) -> list[Leaf]:
    """The conditional tables of the variables that have several states, parents first."""
    own = {leaf.child: leaf for leaf in problem.leaves if leaf.child in leaf.scope}
    return [own[variable] for variable in topological_order(problem)]


def loses_weight(entries: Array) -> bool:
    """Whether the evidence has struck some state from a conditional table, beyond what rounding hides."""
    return bool(entries.sum(axis=-1).min() < 1 - 1e-14)


def push_forward(split: Split, starts: Array, marginals: Array) -> None:
    """Fill in the barren variables' marginals, as if each one's parents were independent."""
    bounds = starts.tolist()
    for table in split.barren:
        entries = table.entries
        for parent in table.scope[:-1]:
            given = marginals[bounds[parent] : bounds[parent + 1]]
            entries = given @ entries.reshape(len(given), -1)
        marginals[bounds[table.child] : bounds[table.child + 1]] = entries / entries.sum()
