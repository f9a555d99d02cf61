"""The most probable explanation, by elimination: first sum out what is not asked for, then maximise."""

import math
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from graphlib import TopologicalSorter

import numpy as np

from bncompile.inference.queries import ask, naming_conflicts, read_variables, weigh
from bncompile.model.evidence import Evidence
from bncompile.model.network import Network
from bncompile.model.results import Explanation
from bncompile.model.rules import Array
from bncompile.model.valuation import Params
from bncompile.planning.portfolio import Order, plan_once, read_order, too_complex
from bncompile.planning.problem import Kind, Leaf, Problem, probe
from bncompile.planning.pruning import Contradiction, connected_parts, pose, without_barren
from bncompile.planning.slicing import Memory, fit
from bncompile.program import dense, maximizing, scaled
from bncompile.program.building import build_program
from bncompile.program.executor import execute


def mpe(
    net: Network,
    evidence: Evidence | None = None,
    over: str | Iterable[str] | None = None,
    *,
    do: Evidence | None = None,
    params: Params | None = None,
    order: Order = "auto",
    memory: Memory = None,
) -> Explanation:
    """The likeliest joint state of `over`, by default all that is unobserved. The rest is summed out."""
    names = read_variables(net, net.variables if over is None else over)
    question, order = (
        ask(net, [[name] for name in names], evidence, do=do, params=params),
        read_order(net, order),
    )
    if over is None:
        settled = {
            name for name, finding in question.findings.items() if np.count_nonzero(finding.weights) == 1
        }
        names = [name for name in names if name not in settled]
    with naming_conflicts(question):
        problem = pose(question)
        numbers = problem.numbers
        tables = [leaf for leaf in problem.leaves if leaf.kind is not Kind.PROBE]
        logs = _sum_out_others(
            problem, tables, _determined_by(tables, {numbers[n] for n in names}), order, memory
        )
        plan = plan_once(_over(problem, logs), order, maximizing.SLOWNESS)
        greatest, states = maximizing.maximize(
            build_program(*fit(plan, memory, maximizing.SLOWNESS, maximizing.ENTRY_BYTES))
        )
        if greatest == -math.inf:
            raise Contradiction
        relevant = without_barren(question, tables)
        log_evidence = (
            weigh(_over(problem, relevant), order, memory, dense.FLOATS)[0].log_total if relevant else 0.0
        )
    assignment = {
        name: net.states(name)[
            problem.variables[numbers[name]].kept.nonzero()[0][states.get(numbers[name], 0)]
        ]
        for name in names
    }
    log_scale = math.fsum(finding.log_scale for finding in question.findings.values())
    return Explanation(assignment, min(greatest - log_evidence, 0.0), log_evidence + log_scale)


def _over(problem: Problem, leaves: Sequence[Leaf], kept: tuple[int, ...] = ()) -> Problem:
    return replace(problem, leaves=[*leaves, probe(kept)], targets=[kept])


def _determined_by(tables: Sequence[Leaf], asked: Set[int]) -> set[int]:
    """These variables, and those that are functions of them: over which a sum has one term, and is a maximum."""
    own = {leaf.child: leaf for leaf in tables if leaf.child in leaf.scope and leaf.child not in asked}
    determined = set(asked)
    for variable in TopologicalSorter({child: leaf.scope[:-1] for child, leaf in own.items()}).static_order():
        leaf = own.get(variable)
        if (
            leaf
            and determined.issuperset(leaf.scope[:-1])
            and np.count_nonzero(leaf.entries, axis=-1).max() <= 1
        ):
            determined.add(variable)
    return determined


def _sum_out_others(
    problem: Problem, tables: Sequence[Leaf], maximised: Set[int], order: Order, memory: Memory
) -> list[Leaf]:
    """Tables of logs over the maximised variables alone."""
    summed = {variable for leaf in tables for variable in leaf.scope} - maximised
    logs = []
    for part in connected_parts(tables, through=summed):
        border = tuple(
            dict.fromkeys(variable for leaf in part for variable in leaf.scope if variable in maximised)
        )
        if summed.isdisjoint(part[0].scope):
            logs.append(Leaf(Kind.FIXED, border, _log(part[0].entries)))
            continue
        program = build_program(*fit(plan_once(_over(problem, part, border), order), memory))
        if program.sliced:
            raise too_complex("summing out the variables that are not asked for takes more than the memory")
        lifted = {table: scaled.scaled(leaf.entries) for table, leaf in program.leaves.items()}
        (total,) = execute(program, lifted, scaled.multiply)
        logs.append(
            Leaf(Kind.FIXED, border, np.asarray(_log(total.mantissas) + total.exponent * math.log(2)))
        )
    return logs


def _log(entries: Array) -> Array:
    return np.log(entries, out=np.full(entries.shape, -math.inf), where=entries != 0, dtype=float)
