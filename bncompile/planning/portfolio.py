"""Choose a plan, with an effort that follows the work at stake. Effort is counted in steps, so plans repeat."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from bncompile.errors import QueryError, TooComplex
from bncompile.model.network import Network
from bncompile.planning import ordering
from bncompile.planning.cost import FOLDED_SHARE
from bncompile.planning.ordering import Hopeless, greedy_order
from bncompile.planning.plan import Plan, plan_from_order
from bncompile.planning.problem import Problem

Order = str | Sequence[str]
HEURISTICS = ("auto", "min-fill", "min-degree")

# Work is in the units of `Plan.cost`, about a tenth of a nanosecond each.
GREEDY_WORK = 300_000
"""What a greedy order costs for each factor."""
NATIVE_WORK = 4e9
"""What loading the native annealer costs."""
MOVE_WORK = 1_000
"""What one move of the annealer costs."""
MOST_MOVES = 12_000_000
NETWORKX_VARIABLES = 150
"""networkx's min-fill is quadratic, and joins the portfolio only up to this size."""


def read_order(net: Network, order: Order) -> Order:
    """The order as a user gave it, checked."""
    if isinstance(order, str):
        if order not in HEURISTICS:
            raise QueryError(
                f"order must be a list of variables or one of {', '.join(HEURISTICS)}, not {order!r}"
            )
        return order
    names = [net.node(name).name for name in order]
    if len(set(names)) < len(names):
        raise QueryError(f"the order names {next(n for n in names if names.count(n) > 1)} twice")
    return names


def plan_once(problem: Problem, order: Order = "auto", slowness: float = 1) -> Plan:
    """A plan for running once on dense tables, in an arithmetic this many times slower than floats."""
    if order != "auto":
        return _plan_as_told(problem, order)

    def work(plan: Plan) -> float:
        return plan.cost() / FOLDED_SHARE * slowness

    plans = []
    for plan in _greedy_plans(problem):
        plans.append(plan)
        if min(map(work, plans)) < 2 * GREEDY_WORK * len(problem.leaves):
            break
    best = min(plans or _give_up(), key=work)
    if work(best) > NATIVE_WORK:
        from bncompile.planning.annealing import anneal

        for seed, moves in enumerate((MOST_MOVES // 8, MOST_MOVES // 4, MOST_MOVES)):
            if work(best) > 2 * moves * MOVE_WORK:
                best = min(best, anneal(best, moves, 0.3, seed), key=work)
    return best


def plan_calls(problem: Problem, order: Order = "auto", dense: bool = False) -> Plan:
    """A plan for running many times, after all that does not vary has been folded."""
    if order != "auto":
        return _plan_as_told(problem, order)
    from bncompile.planning.annealing import anneal

    def cost(plan: Plan) -> float:
        return plan.cost(dense)

    plans = []
    with suppress(Hopeless):
        plans.append(plan_from_order(problem, greedy_order(problem, ordering.smallest_table, fold=True)))
    for plan in _greedy_plans(problem):
        plans.append(plan)
        if min(map(cost, plans)) < 100 * len(problem.leaves):
            break
    plans = sorted(plans or _give_up(), key=cost)
    if len(problem.leaves) < 4:
        return plans[0]
    moves = int(min(max(cost(plans[0]) * 30, 100 * len(problem.leaves)), MOST_MOVES / 4))
    annealed = [anneal(plan, moves // 2, 0.3, seed, dense) for seed, plan in enumerate(plans[:2])]
    return min(plans[0], *annealed, key=cost)


def _greedy_plans(problem: Problem) -> Iterator[Plan]:
    """The cheapest to find come first."""
    for score in (ordering.smallest_table, ordering.fewest_fill_edges, ordering.lightest_fill_edges):
        with suppress(Hopeless):
            yield plan_from_order(problem, greedy_order(problem, score))


def _plan_as_told(problem: Problem, order: Order) -> Plan:
    if isinstance(order, str):
        return plan_from_order(problem, ordering.networkx_order(problem, order))
    numbers = problem.numbers
    first = [numbers[name] for name in order if name in numbers]
    try:
        return plan_from_order(problem, greedy_order(problem, ordering.fewest_fill_edges, first))
    except Hopeless:
        raise too_complex(
            f"this order needs a table of more than 2^{ordering.HOPELESS_DEGREE} entries"
        ) from None


def _give_up() -> list[Plan]:
    raise too_complex(f"every order tried needs a table of more than 2^{ordering.HOPELESS_DEGREE} entries")


def too_complex(cost: str) -> TooComplex:
    """The error for a question that is out of reach, with its cost and what to try."""
    return TooComplex(
        f"the exact answer is out of reach: {cost}. Ask about fewer variables, or observe or fix (with do) "
        "some that tie the network together."
    )
