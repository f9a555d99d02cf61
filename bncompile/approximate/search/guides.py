"""Trees whose weights also bound the findings still to come, by mini-bucket elimination."""

from collections.abc import Collection, Sequence

from bncompile.approximate.minibuckets import eliminate
from bncompile.approximate.search.space import Space
from bncompile.approximate.search.tree import Tree, guided_tree
from bncompile.planning.ordering import Hopeless, fewest_fill_edges, greedy_order
from bncompile.planning.plan import plan_from_order

GUIDE_ENTRY_BYTES = 96
"""What an entry of a guide costs at the peak: in logs, as a wide number, and in the copies between."""
LOOKAHEAD_ENTRIES = 2**8


def lookahead_tree(
    space: Space, order: Sequence[int], maximised: Collection[int] = (), most_entries: int = LOOKAHEAD_ENTRIES
) -> Tree:
    """The tree of an order that has parents first, with mini-buckets to bound the findings ahead."""
    buckets = eliminate(
        space.tables, space.sizes, order[::-1], most_entries, weighted=False, maximised=maximised
    )
    return guided_tree(space, buckets, maximised)


def bucket_tree(
    space: Space, order: Sequence[int], most_entries: int, maximised: Collection[int] = ()
) -> Tree:
    """The tree that runs against an order of elimination, and ends where that is exact."""
    buckets = eliminate(space.tables, space.sizes, order, most_entries, maximised=maximised)
    return guided_tree(space, buckets, maximised)


def narrowest(space: Space, last: Collection[int]) -> list[int] | None:
    """An order of elimination that ends with these variables, or None if it is hopelessly wide."""
    problem = space.as_problem()
    try:
        order = greedy_order(problem, fewest_fill_edges)
        first = [variable for variable in order if variable not in last]
        return (
            greedy_order(problem, fewest_fill_edges, first)
            if first and len(last) > 1
            else _moved(order, last)
        )
    except Hopeless:
        return None


def affordable_entries(space: Space, order: Sequence[int], memory: int) -> tuple[int, bool]:
    """The largest limit on a mini-bucket at which a guide fits in memory, and whether it is then exact."""
    products = plan_from_order(space.as_problem(), order).products
    limit = max(products, default=1)
    while limit > 1 and sum(min(size, limit) for size in products) * GUIDE_ENTRY_BYTES > memory:
        limit //= 2
    return limit, limit == max(products, default=1)


def _moved(order: Sequence[int], last: Collection[int]) -> list[int]:
    return sorted(order, key=last.__contains__)
