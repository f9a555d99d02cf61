"""Loopy belief propagation, in logs. It is exact where the tables form no loop."""

import math
from typing import NamedTuple

import numpy as np

from bncompile.approximate.barren import push_forward
from bncompile.approximate.estimates import Diagnostics, Summary, Task
from bncompile.approximate.flat import Tables, pack, starts_of
from bncompile.model.rules import Array
from bncompile.native import helper, kernel
from bncompile.planning.problem import Leaf, Problem
from bncompile.planning.pruning import Contradiction

DAMPING = 0.3
UNDAMPED_SWEEPS = 4
"""These settle a tree exactly, and most of a network whose loops are weak."""
TOLERANCE = 1e-6
"""Propagation has converged when a sweep moves no probability further."""
ROUND_ENTRIES = 500_000
"""What is worked through before the clock is read."""
FAR_BELOW = -600.0
"""Entries this far below their table's largest would underflow, and are summed on a scale of their own."""


class _Graph(NamedTuple):
    tables: Tables
    """Their logs."""
    sizes: Array
    starts: Array
    """Where each variable's belief starts."""
    message_starts: Array
    """Beside `tables.scopes`: where the table's message to that variable starts."""
    floor: float
    """No message of a tree is lower. Around a loop, logs can double in every sweep."""


class _State(NamedTuple):
    """Logs, but for `marginals`. A belief is the sum of the messages to its variable."""

    messages: Array
    beliefs: Array
    marginals: Array


def loopy(task: Task, damping: float = DAMPING) -> Summary:
    """Sweep until the beliefs settle. A message keeps the share `damping` of its last value."""
    graph, budget = _graph(task.split.observed, task.columns.starts), task.budget
    state = _State(np.zeros(graph.message_starts[-1]), np.zeros(graph.starts[-1]), np.zeros(graph.starts[-1]))
    scratch = np.zeros((2, np.diff(graph.tables.starts).max(initial=1)))
    stride = max(ROUND_ENTRIES // (len(graph.tables.entries) + 1), 1)
    sweeps, change, log_evidence = 0, math.inf, 0.0
    while change > TOLERANCE and sweeps < budget.most and not (sweeps and budget.is_overdue):
        until = min(sweeps + stride, budget.most)
        sweeps, change, log_evidence = _propagate(graph, state, scratch, damping, sweeps, until)
        if log_evidence == -math.inf:
            raise Contradiction
    push_forward(task.split, graph.starts, state.marginals)
    diagnostics = Diagnostics(sweeps=sweeps, converged=change <= TOLERANCE, damping=damping)
    return Summary(state.marginals, None, log_evidence, diagnostics)


def _graph(problem: Problem, starts: Array) -> _Graph:
    leaves = _breadth_first(problem)
    tables = pack([leaf.scope for leaf in leaves], [np.asarray(leaf.entries) for leaf in leaves])
    with np.errstate(divide="ignore"):
        logs = np.log(tables.entries)
    sizes = np.diff(starts)
    floor = len(leaves) * (logs.min(initial=0, where=logs > -np.inf) - math.log(sizes.max()))
    return _Graph(
        tables._replace(entries=logs), sizes, starts, starts_of(sizes[tables.scopes].tolist()), float(floor)
    )


def _breadth_first(problem: Problem) -> list[Leaf]:
    """The tables outward from a root. On a tree, going in and then out again settles every message."""
    mentions: dict[int, list[int]] = {}
    for position, leaf in enumerate(problem.leaves):
        for variable in leaf.scope:
            mentions.setdefault(variable, []).append(position)
    found: dict[int, Leaf] = {}
    for root in range(len(problem.leaves)):
        waiting = [root]
        for position in waiting:
            if position not in found:
                found[position] = problem.leaves[position]
                for variable in found[position].scope:
                    waiting += mentions.pop(variable, ())
    return list(found.values())


@kernel
def _propagate(
    graph: _Graph, state: _State, scratch: Array, damping: float, sweeps: int, until: int
) -> tuple[int, float, float]:
    """Gives the sweeps so far, what the last one changed, and Bethe's estimate of the log-evidence."""
    count, change, log_evidence = len(graph.tables.starts) - 1, math.inf, 0.0
    while sweeps < until and change > TOLERANCE:
        kept = damping if sweeps >= UNDAMPED_SWEEPS else 0.0
        for turn in range(1 - count, count):
            if not _send(graph, state, scratch, abs(turn), kept):
                return sweeps, change, -math.inf
        sweeps, change = sweeps + 1, 0.0
        for variable in range(len(graph.sizes)):
            total = _log_sum(state.beliefs, graph.starts[variable], graph.starts[variable + 1])
            for place in range(graph.starts[variable], graph.starts[variable + 1]):
                marginal = math.exp(state.beliefs[place] - total)
                change = max(change, abs(marginal - state.marginals[place]))
                state.marginals[place] = marginal
    counted = np.zeros(len(graph.sizes), np.bool_)
    for table in range(count):
        log_evidence += _log_sum(scratch[0], 0, _weigh(graph, state, scratch[0], table))
    for variable in graph.tables.scopes:
        if counted[variable]:
            log_evidence -= _log_sum(state.beliefs, graph.starts[variable], graph.starts[variable + 1])
        counted[variable] = True
    return sweeps, change, log_evidence


@helper
def _weigh(graph: _Graph, state: _State, logs: Array, table: int) -> int:
    """The table, times what all the others say of its variables. Gives its number of entries."""
    tables = graph.tables
    entries = tables.starts[table + 1] - tables.starts[table]
    for entry in range(entries):
        logs[entry] = tables.entries[tables.starts[table] + entry]
    for axis in range(tables.scope_starts[table], tables.scope_starts[table + 1]):
        variable, stride = tables.scopes[axis], tables.strides[axis]
        for own in range(graph.sizes[variable]):
            others = _others(graph, state, axis, own)
            for run in range(own * stride, entries, stride * graph.sizes[variable]):
                for entry in range(np.uint64(run), np.uint64(run + stride)):
                    logs[entry] += others
    return entries


@helper
def _send(graph: _Graph, state: _State, scratch: Array, table: int, damping: float) -> bool:
    """Update a table's messages. False if nothing is left of it, which proves the evidence impossible."""
    logs, products, tables = scratch[0], scratch[1], graph.tables
    entries, peak = _weigh(graph, state, logs, table), -math.inf
    for entry in range(entries):
        peak = max(peak, logs[entry])
    if peak == -math.inf:
        return False
    for entry in range(entries):
        products[entry] = math.exp(logs[entry] - peak)
    for axis in range(tables.scope_starts[table], tables.scope_starts[table + 1]):
        variable, stride = tables.scopes[axis], tables.strides[axis]
        size, first, highest = graph.sizes[variable], graph.message_starts[axis], -math.inf
        for own in range(size):
            others = _others(graph, state, axis, own)
            total = _log_slice(logs, products, peak, own * stride, stride, stride * size, entries)
            message = total - others if total > -math.inf else total
            if damping > 0:
                message = (1 - damping) * message + damping * state.messages[first + own]
            state.messages[first + own], highest = message, max(highest, message)
            state.beliefs[graph.starts[variable] + own] = others
        for own in range(size):
            message = state.messages[first + own] - highest
            state.messages[first + own] = max(message, graph.floor) if message > -math.inf else message
            state.beliefs[graph.starts[variable] + own] += state.messages[first + own]
    return True


@helper
def _others(graph: _Graph, state: _State, axis: int, own: int) -> float:
    """A state's belief, less one table's message. A state that is ruled out stays so."""
    belief = state.beliefs[graph.starts[graph.tables.scopes[axis]] + own]
    return belief - state.messages[graph.message_starts[axis] + own] if belief > -math.inf else belief


@helper
def _log_slice(
    logs: Array, products: Array, peak: float, first: int, length: int, step: int, end: int
) -> float:
    """The log of the sum of runs of entries. `products` holds them divided by `exp(peak)`."""
    total, top = 0.0, -math.inf
    for run in range(first, end, step):
        for entry in range(np.uint64(run), np.uint64(run + length)):
            total, top = total + products[entry], max(top, logs[entry])
    if top - peak > FAR_BELOW or top == -math.inf:
        return peak + math.log(total)
    total = 0.0
    for run in range(first, end, step):
        for entry in range(np.uint64(run), np.uint64(run + length)):
            total += math.exp(logs[entry] - top)
    return top + math.log(total)


@helper
def _log_sum(logs: Array, first: int, last: int) -> float:
    peak, total = -math.inf, 0.0
    for place in range(first, last):
        peak = max(peak, logs[place])
    for place in range(first, last):
        total += math.exp(logs[place] - peak)
    return peak + math.log(total) if peak > -math.inf else peak
