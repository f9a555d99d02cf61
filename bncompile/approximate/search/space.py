"""The worlds to search: a problem's tables in logs, less the variables that are not worth branching on."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np

from bncompile.approximate.minibuckets import EPSILON, LogTable, log_tables, magnitude, multiply, power_sum
from bncompile.model.expressions import ROUNDING
from bncompile.planning.problem import Kind, Leaf, Problem, Scope

NEARLY_ONE = 8 * EPSILON
"""A row whose sum is this close to 1 has lost nothing to the evidence, and the rounding allowed covers it."""


@dataclass(frozen=True)
class Space:
    """Still a Bayesian network with findings, so a partial world's weight bounds that of its completions."""

    sizes: Sequence[int]
    own: dict[int, LogTable]
    """Each variable's conditional table, parents first."""
    likelihoods: list[LogTable]
    targets: Scope
    rounding: float
    """The most by which rounding has moved the log of any world's weight."""

    @property
    def tables(self) -> list[LogTable]:
        """All the factors."""
        return [*self.own.values(), *self.likelihoods]

    @cached_property
    def checks(self) -> list[LogTable]:
        """The share of a world's weight that each finding leaves it, given the variables that decide that."""
        checks = list(self.likelihoods)
        for table in self.own.values():
            if (sums := power_sum(table.logs)).min() < -NEARLY_ONE:
                checks.append(LogTable(table.scope, np.broadcast_to(sums[..., None], table.logs.shape)))
        return checks

    def as_problem(self) -> Problem:
        """The same scopes, for the planner to order."""
        leaves = [Leaf(Kind.FIXED, table.scope, table.logs, child=table.child) for table in self.tables]
        return Problem((), self.sizes, leaves, ())


def space_of(problem: Problem, targets: Scope = (), keep: Collection[int] = ()) -> Space:
    """The problem, with each private cause summed into its child unless it is a target or to be kept."""
    tables = dict(enumerate(log_tables(problem)))
    rounding = entry_rounding(problem) + 2 * EPSILON * sum(magnitude(table.logs) for table in tables.values())
    holders = defaultdict(list)
    for position, table in tables.items():
        for variable in table.scope:
            holders[variable].append(position)
    roots = {table.child: position for position, table in tables.items() if table.scope == (table.child,)}
    for root, position in roots.items():
        if len(holders[root]) == 2 and root not in targets and root not in keep:
            (other,) = set(holders[root]) - {position}
            prior, table = tables.pop(position), tables[other]
            tables[other] = _summed_out(prior, table)
            rounding += EPSILON * (4 * (magnitude(prior.logs) + magnitude(table.logs)) + prior.logs.size + 4)
    own = {table.child: table for table in tables.values() if table.child in table.scope}
    order = TopologicalSorter({variable: table.scope[:-1] for variable, table in own.items()}).static_order()
    return Space(
        problem.sizes,
        {variable: own[variable] for variable in order},
        [table for table in tables.values() if table.child not in table.scope],
        tuple(target for target in targets if problem.sizes[target] > 1),
        rounding,
    )


def entry_rounding(problem: Problem) -> float:
    """How far a world's weight can lie from its exact value, as a share, once the entries are floats."""
    # A table that rounded to a lone 1 is gone from the problem, so count by variables.
    states = sum(len(variable.kept) for variable in problem.variables)
    per_table = 2 * ROUNDING + NEARLY_ONE
    return math.fsum([EPSILON * states, per_table * max(len(problem.variables), len(problem.leaves))])


def _summed_out(prior: LogTable, table: LogTable) -> LogTable:
    product = multiply([prior, table], prior.child)
    scope = tuple(variable for variable in table.scope if variable != prior.child)
    logs = np.transpose(power_sum(product.logs), [product.scope.index(variable) for variable in scope])
    return LogTable(scope, logs, table.child)
