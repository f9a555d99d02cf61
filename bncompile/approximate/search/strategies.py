"""The strategies. Each turns a problem with one probe into tallies, which tend to tighten."""

from collections.abc import Callable, Iterator
from itertools import count

from bncompile.approximate.search import elimination
from bncompile.approximate.search.limits import Limits
from bncompile.approximate.search.tally import Tally
from bncompile.errors import QueryError, suggestion
from bncompile.planning import slicing
from bncompile.planning.plan import Plan
from bncompile.planning.portfolio import plan_once
from bncompile.planning.problem import Problem

Strategy = Callable[[Problem, Limits], Iterator[Tally]]

CHEAP_SECONDS = 1.0
"""Elimination that is estimated to take no longer is done at once, without a search."""
ANNEALING_SECONDS = 10
"""With this much time left, a stalled search stops to look for a better plan of elimination."""
ANNEALING_GAIN = 1000


def read_strategy(name: str) -> Strategy:
    """The strategy that a user names."""
    strategies = {"auto": auto, "best-first": _best_first, "depth-first": _depth_first}
    if not isinstance(name, str) or name not in strategies:
        hint = suggestion(name, strategies)
        raise QueryError(f"strategy must be one of {', '.join(strategies)}, not {name!r}{hint}")
    return strategies[name]


def auto(problem: Problem, limits: Limits) -> Iterator[Tally]:
    """Elimination if it is cheap, or once search has taken as long as it would; till then, a contest of trees."""
    plan = elimination.quick_plan(problem, CHEAP_SECONDS / 10)
    contest = _contest(problem, limits)
    for turn in count():
        if turn == 3 and plan and _is_worth_annealing(plan, limits):
            plan = min(plan, plan_once(problem), key=slicing.seconds)
        if plan and _is_affordable(plan, limits):
            yield elimination.exact_tally(plan)
            return
        for tally in next(contest):
            yield tally
            if tally.is_complete:
                return


def _is_affordable(plan: Plan, limits: Limits) -> bool:
    # Time that goes on the number of tables, and not on their size, a search would spend as well.
    seconds = slicing.seconds(plan) - slicing.STEP_SECONDS * len(plan.merges)
    patience = min(max(CHEAP_SECONDS, limits.elapsed), max(limits.remaining / 2, 0.01))
    return seconds <= patience and 8 * slicing.peak_entries(plan) <= limits.memory


def _is_worth_annealing(plan: Plan, limits: Limits) -> bool:
    return limits.remaining > ANNEALING_SECONDS and slicing.seconds(plan) < ANNEALING_GAIN * CHEAP_SECONDS


def _contest(problem: Problem, limits: Limits) -> Iterator[Iterator[Tally]]:
    from bncompile.approximate.search.searches import contest

    yield from contest(problem, limits)


def _best_first(problem: Problem, limits: Limits) -> Iterator[Tally]:
    from bncompile.approximate.search.searches import by_queue

    return by_queue(problem, limits)


def _depth_first(problem: Problem, limits: Limits) -> Iterator[Tally]:
    from bncompile.approximate.search.searches import by_depth

    return by_depth(problem, limits)
