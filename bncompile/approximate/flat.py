"""A problem as flat arrays, which native loops can walk.

Variables keep the problem's numbers, and a state is a position among those that the evidence left possible.
A list of lists is one array with its `starts`: list i is `items[starts[i] : starts[i + 1]]`.
"""

from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from bncompile.model.rules import Array
from bncompile.native import helper
from bncompile.planning.problem import Kind, Leaf, Problem, Scope


class Tables(NamedTuple):
    """Tables end to end, each with its last variable fastest. One with no variables has a single entry."""

    entries: Array
    starts: Array
    scope_starts: Array
    scopes: Array
    strides: Array
    """Beside `scopes`: how far apart the entries for that variable's states lie."""


class Flat(NamedTuple):
    """The product of all the tables is a world's probability, jointly with the evidence."""

    sizes: Array
    tables: Tables
    mention_starts: Array
    mentions: Array
    """For each variable, the tables that have it."""
    mention_strides: Array
    """Beside `mentions`: the variable's stride in that table."""
    order: Array
    """The variables that have several states, parents first."""
    own: Array
    """For each variable in `order`, by its number, its conditional table; for the others, -1.

    There it has stride 1. A row sums to less than 1 where the evidence ruled states out, and may sum to 0.
    A table that is no variable's own is the likelihood of a finding.
    """


def flatten(problem: Problem) -> Flat:
    """The view of a problem that has no inputs and no free parameters. Table i is `factors(problem)[i]`."""
    leaves = factors(problem)
    tables = pack([leaf.scope for leaf in leaves], [leaf.entries for leaf in leaves])
    holders = np.repeat(np.arange(len(leaves)), np.diff(tables.scope_starts))
    by_variable = np.argsort(tables.scopes, kind="stable")
    own = np.full(len(problem.sizes), -1)
    for table, leaf in enumerate(leaves):
        if leaf.child in leaf.scope:
            own[leaf.child] = table
    return Flat(
        np.array(problem.sizes, np.int64),
        tables,
        starts_of(np.bincount(tables.scopes, minlength=len(problem.sizes))),
        holders[by_variable],
        tables.strides[by_variable],
        np.array(topological_order(problem), np.int64),
        own,
    )


def factors(problem: Problem) -> list[Leaf]:
    """The problem's leaves, without its probes."""
    return [leaf for leaf in problem.leaves if leaf.kind is not Kind.PROBE]


def topological_order(problem: Problem) -> list[int]:
    """The variables that have several states, parents first."""
    parents = {leaf.child: leaf.scope[:-1] for leaf in problem.leaves if leaf.child in leaf.scope}
    return list(TopologicalSorter(parents).static_order())


def pack(scopes: Sequence[Scope], arrays: Sequence[Array]) -> Tables:
    """Any tables, each with an axis for each variable of its scope, as floats end to end."""
    strides = []
    for array in arrays:
        stride = array.size
        for size in array.shape:
            stride //= size
            strides.append(stride)
    return Tables(
        np.concatenate([np.zeros(0), *(array.ravel() for array in arrays)], dtype=float),
        starts_of(array.size for array in arrays),
        starts_of(map(len, scopes)),
        np.array([variable for scope in scopes for variable in scope], np.int64),
        np.array(strides, np.int64),
    )


def starts_of(lengths: Iterable[int]) -> Array:
    """Where lists of these lengths start when laid end to end, and where the last one ends."""
    return np.cumsum([0, *lengths], dtype=np.int64)


@helper
def locate(tables: Tables, table: int, states: Array) -> int:
    """The position in `tables.entries` of a table's entry, given each variable's state."""
    position = tables.starts[table]
    for axis in range(tables.scope_starts[table], tables.scope_starts[table + 1]):
        position += tables.strides[axis] * states[tables.scopes[axis]]
    return position
