"""`bounds` and `iter_bounds`."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from bncompile.approximate.minibuckets import EPSILON
from bncompile.approximate.search.limits import Limits, read_limits
from bncompile.approximate.search.results import Bounds
from bncompile.approximate.search.strategies import Strategy, read_strategy
from bncompile.approximate.search.tally import NEGLIGIBLE, Tally
from bncompile.errors import TooComplex
from bncompile.inference.queries import MOST_AXES, ask, naming_conflicts, read_variables
from bncompile.model.evidence import Evidence
from bncompile.model.network import Network
from bncompile.model.results import Axis
from bncompile.model.valuation import Params
from bncompile.planning.problem import Problem
from bncompile.planning.pruning import Contradiction, Question, pose
from bncompile.planning.slicing import Memory
from bncompile.program.dense import over_all_states

MOST_OUTCOMES = 2**16


def bounds(
    net: Network,
    target: str | Sequence[str],
    evidence: Evidence | None = None,
    *,
    tol: float = 1e-3,
    seconds: float | None = 60,
    strategy: str = "auto",
    do: Evidence | None = None,
    params: Params | None = None,
    memory: Memory = None,
) -> Bounds:
    """Guaranteed bounds on the posterior of a variable, or on the joint of a list; with `[]`, on P(evidence).

    It stops when the bounds are `tol` apart, after `seconds`, or at Ctrl-C, and returns the best so far.
    `strategy` is "auto", "best-first" or "depth-first". `memory` caps the search, by default at 512 MiB.
    """
    keywords = {
        "tol": tol,
        "seconds": seconds,
        "strategy": strategy,
        "do": do,
        "params": params,
        "memory": memory,
    }
    last: deque[Bounds] = deque(maxlen=1)
    try:
        last.extend(iter_bounds(net, target, evidence, **keywords))  # type: ignore[arg-type]
    except KeyboardInterrupt:
        if not last:
            raise
    return last[0]


def iter_bounds(
    net: Network,
    target: str | Sequence[str],
    evidence: Evidence | None = None,
    *,
    tol: float = 1e-3,
    seconds: float | None = 60,
    strategy: str = "auto",
    do: Evidence | None = None,
    params: Params | None = None,
    memory: Memory = None,
) -> Iterator[Bounds]:
    """`Bounds` as they tighten, many times a second. The last is what `bounds` would return."""
    limits, search = read_limits(tol, seconds, memory), read_strategy(strategy)
    names = read_variables(net, target)
    if len(names) > MOST_AXES or math.prod(len(net.states(name)) for name in names) > MOST_OUTCOMES:
        raise TooComplex(f"the joint of {len(names)} variables is too large to bound; ask about each alone")
    return tighten(ask(net, [names], evidence, do=do, params=params), search, limits)


def tighten(question: Question, strategy: Strategy, limits: Limits) -> Iterator[Bounds]:
    """The best bounds so far, for a question with one group of targets. There is always at least one."""
    limits = limits.restarted()
    best, shown = _knowing_nothing(question), None
    with suppress(KeyboardInterrupt), naming_conflicts(question):
        problem = pose(question)
        for tally in strategy(problem, limits):
            if tally.is_complete and tally.total == -math.inf:
                raise Contradiction
            best = _narrowed(best, tally, question, problem, limits)
            yield (shown := best)
            if best.converged or limits.remaining <= 0:
                break
    if shown is not best:
        yield best


def _knowing_nothing(question: Question) -> Bounds:
    axes = tuple(Axis(name, question.valuation.net.states(name)) for name in question.targets[0])
    shape = [len(axis.states) for axis in axes]
    _, most = as_given(question, 0.0, 0.0)
    return Bounds(axes, np.zeros(shape), np.ones(shape), (-math.inf, most), most, 0, False, 0.0)


def _narrowed(best: Bounds, tally: Tally, question: Question, problem: Problem, limits: Limits) -> Bounds:
    """Passes and trees differ in what they have explored, and the bounds of each hold."""
    lower, upper = (over_all_states(problem, problem.targets[0], side) for side in tally.posterior_bounds())
    lower, upper = np.asarray(np.maximum(best.lower, lower)), np.asarray(np.minimum(best.upper, upper))
    least, most = as_given(question, *tally.evidence_bounds())
    least, most = max(best.log_evidence_bounds[0], least), min(best.log_evidence_bounds[1], most)
    _, unexplored = as_given(question, tally.unexplored, tally.unexplored)
    width = (upper - lower).max() if best.axes else -math.expm1(least - most)
    return Bounds(
        best.axes,
        lower,
        upper,
        (least, most),
        min(best.log_unexplored, unexplored),
        max(best.worlds, tally.worlds),
        # Until some world is found, the evidence may yet prove impossible.
        least > -math.inf and bool(width <= limits.tol or tally.shortfall < NEGLIGIBLE),
        limits.elapsed,
    )


def as_given(question: Question, lower: float, upper: float) -> tuple[float, float]:
    """Bounds on a log weight, with soft evidence put back on the scale on which it was given."""
    scales = [finding.log_scale for finding in question.findings.values() if finding.weights.dtype != bool]
    scale, slack = math.fsum(scales), 4 * EPSILON * sum(abs(scale) + 1 for scale in scales)
    return lower + scale - slack, upper + scale + slack
