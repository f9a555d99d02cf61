"""What one junction of a plan costs. Plain arithmetic, so that native code can use it too.

A junction joins three sides of the tree. It sends a table toward each side that holds a probe, made from the
other two sides, and must do so on every call if either of those varies.
"""

FOLDED_SHARE = 2e-6
"""The weight of work done once, when compiling, beside work done on every call."""
TRAFFIC = 16.0
"""In dense tables, moving one entry costs as much as this many multiply-adds."""


def junction_cost(products: float, entries: float, probes: int, varying: int, dense: bool) -> float:
    """`probes` and `varying` have a bit for each side; `entries` counts the tables on all three."""
    once = (products + TRAFFIC * entries) * FOLDED_SHARE
    each_call = products + TRAFFIC * entries if dense else products
    cost = 0.0
    for side in (1, 2, 4):
        if probes & side:
            cost += each_call if varying & ~side else once
    return cost


def sides(left: int, right: int, total: int) -> int:
    """A bit for each side that holds any of `total` leaves, given how many are on the left and the right."""
    return (left > 0) | (right > 0) << 1 | (total > left + right) << 2
