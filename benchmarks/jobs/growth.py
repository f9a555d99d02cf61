"""What ten times the variables, or ten times the rows, cost in time and memory."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import baseline
from benchmarks.corpus import EXAMPLES
from benchmarks.isolation import Failure, isolated
from benchmarks.questions import Evidence, ask, sample_table
from benchmarks.report import Figure, Table, Target, relative
from benchmarks.settings import Settings
from benchmarks.timing import MILLISECOND, checked, seconds, time_calls

type Costs = tuple[Figure, Figure]
"""Milliseconds and megabytes."""

type Problem = tuple[Path, str, Evidence, np.ndarray]
"""A file, a target, evidence, and the right posterior."""

CHAIN = Path(__file__).with_name("chain.bn")
CHAIN_PRIOR = np.array([0.3, 0.7])
CHAIN_STEP = np.array([[0.9999, 0.0001], [0.0002, 0.9998]])
GATE_PRIOR = np.array([5e-6, 5e-6, 1 - 1e-5])  # Stuck at 0, stuck at 1, working.
MEGABYTE = 1e6


def run(settings: Settings) -> Iterator[Table]:
    cases = {
        "chain of 1,000, query": (partial(_variables, _chain, compiled=False), 1000),
        "chain of 1,000, compile and call": (partial(_variables, _chain, compiled=True), 1000),
        "adder of 100 bits, query": (partial(_variables, _adder, compiled=False), 100),
        "adder of 100 bits, compile and call": (partial(_variables, _adder, compiled=True), 100),
        "batch of 100,000 rows on alarm": (partial(_rows, settings.seed), 100_000),
    }
    costs = {name: (_costs(case, 10 * size), _costs(case, size)) for name, (case, size) in cases.items()}
    for position, unit in enumerate(["ms", "peak MB"]):
        yield Table(
            f"growth: ten times the size, {unit}",
            [relative(name, large[position], small[position]) for name, (large, small) in costs.items()],
            each=Target("≤", 15),
            peers=["At the size named"],
            ratio="Multiple",
        )


def _costs(case: Callable[[int], Costs], size: int) -> Costs:
    costs = isolated(case, size)
    return (costs, costs) if isinstance(costs, Failure) else costs


def _variables(problem: Callable[[int], Problem], size: int, compiled: bool) -> Costs:
    import bncompile as bn

    def solve(size: int, path: Path, target: str, evidence: Evidence) -> np.ndarray:
        network = bn.load(path, const={"N": size})
        if compiled:
            return bn.compile(network, [target], inputs=list(evidence))(evidence)[target].values
        return bn.query(network, target, evidence).values

    *question, expected = problem(size)
    return _measure(partial(solve, size, *question), expected)


def _rows(seed: int, count: int) -> Costs:
    from benchmarks.engines import ours

    question = ask("alarm", "one", seed)
    table = sample_table(question, count, seed)
    function = ours.compile_for(ours.load(question.model), question)
    score, _ = baseline.prepare(question, table)
    return _measure(lambda: ours.posteriors(function.batch(table), question), score(table))


def _measure(work: Callable[[], np.ndarray], expected: np.ndarray) -> Costs:
    work()  # Imports and kernels are a fixed cost, which would flatter the ratio.
    timing = checked(time_calls(lambda _: work(), range(5), at_least=1), expected)
    if isinstance(timing, Failure):
        return timing, timing
    # Allocations, since the process's peak is mostly its libraries. Tracing is slow, so it gets its own run.
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    return seconds(timing, MILLISECOND), peak / MEGABYTE


def _chain(length: int) -> Problem:
    joint = CHAIN_PRIOR * np.linalg.matrix_power(CHAIN_STEP, length)[:, 0]
    return CHAIN, "X[0]", {f"X[{length}]": "true"}, joint / joint.sum()


def _adder(bits: int) -> Problem:
    """Every bit adds 1 and 0, and the last sum alone is wrong. Is its second gate to blame?"""
    stage = _adder_stage()
    evidence = {}
    carry = np.array([1.0, 0.0])
    for bit in range(1, bits + 1):
        total = int(bit < bits)
        evidence |= {f"A[{bit}]": "true", f"B[{bit}]": "false", f"Sum[{bit}]": "true" if total else "false"}
        gate_and_carry = np.tensordot(carry, stage[:, total], axes=1)
        gate_and_carry /= gate_and_carry.sum()
        carry = gate_and_carry.sum(axis=0)
    return EXAMPLES / "adder.bn", f"Gate[{bits},2]", evidence, gate_and_carry.sum(axis=1)


def _adder_stage() -> np.ndarray:
    """P(sum, second gate, carry out | carry in) for one bit that adds 1 and 0, by enumeration."""

    def output(gate: int, working: int) -> int:
        return (0, 1, working)[gate]

    stage = np.zeros((2, 2, 3, 2))
    for carry, *gates in product(range(2), *[range(3)] * 5):
        half = output(gates[0], 1)
        total = output(gates[1], half ^ carry)
        carry_out = output(gates[4], output(gates[2], 0) | output(gates[3], half & carry))
        stage[carry, total, gates[1], carry_out] += GATE_PRIOR[gates].prod()
    return stage
