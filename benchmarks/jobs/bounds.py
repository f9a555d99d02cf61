"""How quickly guaranteed bounds narrow: on diagnosis problems, beside the theory, and where search does badly."""

import json
import math
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.corpus import EXAMPLES
from benchmarks.isolation import Failure, isolated
from benchmarks.report import Cell, Figure, Row, Table, Target
from benchmarks.settings import Settings

STRATEGIES = ("auto", "depth-first", "best-first")
TOL = 1e-3
SEEDS = 10
PATIENCE = 10
VARIABLES, FAULT_CHANCE, MOST_FAULTS = 50, 0.002, 5
GRID = """
param p
for i in 1..30 { X[i, 0] ~ 0.5; X[0, i] ~ 0.5 }
for i in 1..30 { for j in 1..30 {
  X[i, j] | X[i - 1, j], X[i, j - 1] { true, true -> p; false, false -> 1 - p; _, _ -> 0.5 }
} }
"""
WRONG = Failure("wrong", "the bounds miss the right answer")


def run(settings: Settings) -> Iterator[Table]:
    generator = Path(os.environ["BNCOMPILE_CORPUS"], "cases", "make_circuit.py")
    if generator.exists():
        for gates, count, ceiling in ((600, SEEDS, Target("≤", 5)), (2000, 2, None)):
            seeds = range(settings.seed * SEEDS, settings.seed * SEEDS + count)
            yield Table(
                f"bounds: a circuit of {gates:,} gates with one fault, seconds to a width of {TOL:g}",
                [_row(f"seed {seed}", _circuit, generator, gates, seed) for seed in seeds],
                ceiling=ceiling,
                peers=[*STRATEGIES[1:], "auto, to 1e-06", "ten likeliest worlds"],
            )
    for bits, limit in ((100, 1), (3000, 30)):
        yield Table(
            f"bounds: an adder with two wrong sums, seconds to a width of {TOL:g} by depth-first search",
            [_row(f"{bits:,} bits", _adder, bits, settings.seed)],
            ceiling=Target("≤", limit),
        )
    yield Table(
        f"bounds: P_Q once best-first search has passed δᵏ/k!, with n = {VARIABLES} and f = {FAULT_CHANCE}",
        [_row(f"k = {k}", _convergence, k, settings.seed) for k in range(1, MOST_FAULTS + 1)],
        peers=["δᵏ/k!", "worlds", "worlds of fewer than k faults", "ms", "depth-first, ms"],
    )
    yield Table(
        f"bounds: a grid of 30 × 30 that is not skewed, width after {PATIENCE} s",
        [_row(f"p = {p}", _grid, p) for p in (0.8, 0.98)],
        peers=STRATEGIES[1:],
    )


def _row(name: str, measure: Callable[..., list[Cell]], *arguments: object) -> Row:
    cells = isolated(measure, *arguments)
    if isinstance(cells, Failure):
        return Row(name, cells)
    return Row(name, WRONG if WRONG in cells else cells[0], cells[1:])


def _warmed() -> Any:
    """bncompile, with its kernels loaded."""
    import bncompile as bn

    net = bn.load(EXAMPLES / "lecture_search.bn")
    for strategy in STRATEGIES:
        bn.bounds(net, "X3", strategy=strategy)
    next(bn.worlds(net))
    return bn


def _seconds(search: Callable[[], Any], state: str, least: float, most: float) -> Figure:
    """The time of a whole call, whose bounds must overlap the given ones."""
    started = time.perf_counter()
    bounds = search()
    seconds, (lower, upper) = time.perf_counter() - started, bounds[state]
    if upper < least or lower > most:
        return WRONG
    return seconds if bounds.converged else Failure(f"stops at {upper - lower:.2g}")


def _circuit(generator: Path, gates: int, seed: int) -> list[Cell]:
    case = json.loads(subprocess.check_output([sys.executable, generator, str(gates), str(seed)]))
    bn = _warmed()
    net, evidence = bn.parse(case["network"]), case["evidence"]

    def timed(strategy: str, tol: float = TOL) -> Figure:
        keywords = {"strategy": strategy, "tol": tol, "seconds": PATIENCE}
        return _seconds(lambda: bn.bounds(net, case["target"], evidence, **keywords), "ok", *case["ok"])

    cells: list[Cell] = [*map(timed, STRATEGIES), timed("auto", 1e-6)]
    started = time.perf_counter()
    ranked = list(islice(bn.worlds(net, evidence), 10))
    seconds = time.perf_counter() - started
    # The planted fault is one of the single faults that explain the evidence, and those come first.
    return [*cells, seconds if len(ranked[0].departures) == 1 else WRONG]


def _adder(bits: int, seed: int) -> list[Cell]:
    bn, rng = _warmed(), random.Random(seed)
    net = bn.load(EXAMPLES / "adder.bn", const={"N": bits})
    a, b, wrong = rng.getrandbits(bits), rng.getrandbits(bits), rng.sample(range(bits), 2)
    numbers = {"A": a, "B": b, "Sum": (a + b) ^ 1 << wrong[0] ^ 1 << wrong[1]}
    evidence = {
        f"{name}[{i + 1}]": bool(value >> i & 1) for name, value in numbers.items() for i in range(bits)
    }
    question = net, f"Gate[{wrong[0] + 1},2]", evidence
    exact = bn.query(*question)["ok"]
    return [_seconds(lambda: bn.bounds(*question, strategy="depth-first"), "ok", exact, exact)]


def _convergence(k: int, seed: int) -> list[Cell]:
    """Each variable is normally the xor of the last and of another before it."""
    bn, rng, f = _warmed(), random.Random(seed), FAULT_CHANCE
    lines = [f"X0 ~ {f}", f"X1 ~ cases {{ X0 -> {1 - f}; else -> {f} }}"]
    for i in range(2, VARIABLES):
        lines.append(f"X{i} ~ cases {{ X{i - 1} xor X{rng.randrange(i - 1)} -> {1 - f}; else -> {f} }}")
    question = bn.parse("\n".join(lines)), f"X{VARIABLES - 1}"
    promised, exact = (VARIABLES * f) ** k / math.factorial(k), bn.query(*question)["true"]
    queue, deep = (
        bn.bounds(*question, tol=promised, strategy=name) for name in ("best-first", "depth-first")
    )
    if not all(
        bounds.converged and bounds["true"][0] <= exact <= bounds["true"][1] for bounds in (queue, deep)
    ):
        return [WRONG]
    fewer = sum(math.comb(VARIABLES, faults) for faults in range(k))
    return [
        math.exp(queue.log_unexplored),
        promised,
        queue.worlds,
        fewer,
        1e3 * queue.seconds,
        1e3 * deep.seconds,
    ]


def _grid(p: float) -> list[Cell]:
    """Where its parents agree, a variable follows them with chance p. By symmetry, every prior is 1/2."""
    bn = _warmed()
    pairs = [
        bn.bounds(bn.parse(GRID), "X[30,30]", params={"p": p}, strategy=strategy, seconds=PATIENCE)["true"]
        for strategy in STRATEGIES
    ]
    return [upper - lower if lower <= 0.5 <= upper else WRONG for lower, upper in pairs]
