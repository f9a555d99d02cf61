"""The whole answer by elimination, with bounds on its rounding."""

import math
from contextlib import suppress

import numpy as np

from bncompile.approximate.minibuckets import EPSILON, magnitude
from bncompile.approximate.search.space import entry_rounding
from bncompile.approximate.search.tally import NEGLIGIBLE, Tally
from bncompile.model.rules import Array
from bncompile.planning import slicing
from bncompile.planning.ordering import Hopeless, fewest_fill_edges, greedy_order, smallest_table
from bncompile.planning.plan import Plan, plan_from_order
from bncompile.planning.problem import Problem
from bncompile.program import dense
from bncompile.program.building import build_program
from bncompile.program.scaled import Scaled


def quick_plan(problem: Problem, enough: float) -> Plan | None:
    """A greedy plan, or None if all are hopeless. One that takes under `enough` seconds is not improved."""
    plans = []
    with suppress(Hopeless):
        for score in (smallest_table, fewest_fill_edges):
            plans.append(plan_from_order(problem, greedy_order(problem, score)))
            if slicing.seconds(plans[-1]) < enough:
                break
    return min(plans, key=slicing.seconds, default=None)


def exact_tally(plan: Plan) -> Tally:
    """Run the plan on dense tables, counting its roundings."""
    roundings, is_spread = 0.0, False

    def multiply(a: Scaled, b: Scaled) -> Scaled:
        nonlocal roundings
        roundings += a.shape[2] + 2
        return dense.FLOATS.multiply(a, b)

    def read(table: Scaled) -> tuple[Array, int]:
        nonlocal is_spread
        is_spread = not isinstance(table.exponent, int)
        return dense.FLOATS.read(table)

    ((values, exponent),) = dense.run(
        build_program(plan), dense.FLOATS._replace(multiply=multiply, read=read)
    )
    with np.errstate(divide="ignore"):
        logs, log_scale = np.log(np.ravel(values)), exponent * math.log(2)
    unexplored = -math.inf
    if is_spread:  # Entries that lie too far below the largest have lost their digits, or become 0.
        logs[logs < logs.max() + NEGLIGIBLE - 30] = -np.inf
        unexplored = float(logs.max()) + log_scale + NEGLIGIBLE - 1
    roundings += 2 * (magnitude(logs) + abs(log_scale))
    return Tally(logs + log_scale, unexplored, 0, entry_rounding(plan.problem) + EPSILON * roundings)
