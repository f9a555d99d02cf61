"""A `Proposal`: how to draw a world one variable at a time, and what the draw then weighs.

Forward sampling, likelihood weighting, importance sampling and exact draws from the posterior differ in their
proposal, not in the loop that runs it.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bncompile.approximate.flat import Tables, factors, pack, starts_of, topological_order
from bncompile.approximate.minibuckets import eliminate, log_tables
from bncompile.model.rules import Array
from bncompile.planning.problem import Leaf, Problem, Scope
from bncompile.planning.pruning import Contradiction

NOTHING = -1
"""The variable of a step that only weighs."""


class Step(NamedTuple):
    """Draw the variable in proportion to the product of these tables' rows, and weigh by that product's sum.

    Each table has the variable last, and otherwise only variables that were drawn before.
    """

    variable: int
    tables: Sequence[tuple[Scope, Array]]


class Proposal(NamedTuple):
    """Steps as flat arrays. No weight is above 1, and their mean times `exp(log_bound)` is P(evidence)."""

    sizes: Array
    variables: Array
    weighs: Array
    """For each step, whether any of its sums differs from 1."""
    table_starts: Array
    tables: Tables
    """A step's only table holds running sums along its rows."""
    log_bound: float


def from_prior(problem: Problem) -> Proposal:
    """Likelihood weighting: draw each variable given its parents, and weigh by the findings."""
    findings = [leaf for leaf in factors(problem) if leaf.child not in leaf.scope]
    steps = forward_steps(problem, topological_order(problem))
    return assemble(problem, steps + [Step(NOTHING, [(leaf.scope, leaf.entries)]) for leaf in findings])


def from_minibuckets(
    observed: Problem, barren: Sequence[Step], order: Sequence[int], most_entries: int
) -> Proposal:
    """Draw the findings' ancestors back through their elimination, and then the rest forward.

    If no table of the elimination needs more than `most_entries`, this is the posterior and all weights are 1.
    """
    buckets = eliminate(log_tables(observed), observed.sizes, order, most_entries)
    if buckets.log_bound == -math.inf:
        raise Contradiction
    steps = [
        Step(variable, [(part.scope, np.exp(part.logs)) for part in parts])
        for variable, parts in reversed(buckets.parts.items())
    ]
    # Where a bucket is whole, a row that does not sum to 1 is never reached by a draw with any weight.
    weighs = [len(step.tables) > 1 for step in steps] + [False] * len(barren)
    return assemble(observed, [*steps, *barren], weighs, buckets.log_bound)


def split_barren(problem: Problem) -> tuple[Problem, list[Step]]:
    """The part of a problem that bears on the evidence, and the other variables, parents first."""
    leaves = factors(problem)
    own = {leaf.child: leaf for leaf in leaves if leaf.child in leaf.scope}
    needed = {variable for leaf in leaves if leaf.child not in leaf.scope for variable in leaf.scope}
    order = topological_order(problem)
    for variable in reversed(order):
        if variable in needed or _loses_weight(own[variable].entries):
            needed.update(own[variable].scope)
    kept = [leaf for leaf in leaves if leaf.child in needed or leaf.child not in leaf.scope]
    return replace(problem, leaves=kept), forward_steps(problem, [v for v in order if v not in needed])


def forward_steps(problem: Problem, variables: Sequence[int]) -> list[Step]:
    """Draw each of these variables from its own table."""
    own: dict[int, Leaf] = {leaf.child: leaf for leaf in problem.leaves if leaf.child in leaf.scope}
    return [Step(variable, [(own[variable].scope, own[variable].entries)]) for variable in variables]


def assemble(
    problem: Problem, steps: Sequence[Step], weighs: Sequence[bool] | None = None, log_bound: float = 0.0
) -> Proposal:
    """The steps, laid out for the native loop."""
    if weighs is None:
        weighs = [variable == NOTHING or _loses_weight(tables[0][1]) for variable, tables in steps]
    scopes, arrays = [], []
    for variable, tables in steps:
        for scope, entries in tables:
            scopes.append(scope)
            is_alone = variable != NOTHING and len(tables) == 1
            arrays.append(entries.cumsum(axis=-1) if is_alone else np.asarray(entries))
    return Proposal(
        np.array(problem.sizes, np.int64),
        np.array([step.variable for step in steps], np.int64),
        np.array(weighs, bool),
        starts_of(len(step.tables) for step in steps),
        pack(scopes, arrays),
        log_bound,
    )


def _loses_weight(entries: Array) -> bool:
    """Whether the evidence has struck some state from a conditional table, beyond what rounding hides."""
    return bool(entries.sum(axis=-1).min() < 1 - 1e-14)
