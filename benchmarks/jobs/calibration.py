"""How often the exact answer lies within two standard errors of a sampled one."""

from collections.abc import Iterator

import numpy as np

from benchmarks import posteriors
from benchmarks.isolation import Failure, isolated
from benchmarks.posteriors import Case
from benchmarks.report import Row, Table, Target
from benchmarks.settings import Settings

NETWORKS = ("asia", "alarm", "hepar2", "andes", "pathfinder", "pigs")
METHODS = {
    "importance": {},
    "importance, tables of 2⁴": {"table_entries": 2**4},
    "likelihood-weighting": {"method": "likelihood-weighting"},
    "rejection": {"method": "rejection"},
    "gibbs": {"method": "gibbs"},
}
CASES, RUNS, SAMPLES = 10, 100, 20_000
COMMON = 0.01
"""A rarer state is often not drawn at all, and then lies within its allowance nearly always."""


def run(settings: Settings) -> Iterator[Table]:
    rows = []
    for network in settings.chosen(NETWORKS):
        cases = posteriors.half_the_leaves(network, settings.seed, CASES)
        for method in METHODS:
            row = isolated(_coverage, cases, method, settings.seed)
            rows.append(Row(f"{network}, {method}", row, [None] * 3) if isinstance(row, Failure) else row)
    yield Table(
        f"calibration: states within two standard errors, %, over {RUNS} seeds of {SAMPLES:,} samples",
        [row for row in rows if row],
        ceiling=Target("≥", 93),
        peers=[f"Those from {COMMON} to {1 - COMMON}", "Beyond four", "Runs that answered"],
        note="A method that refused every run on a network has no row.",
    )


def _coverage(cases: list[Case], method: str, seed: int) -> Row | None:
    import bncompile as bn

    network = bn.load(cases[0].path)
    misses, exact = [], []
    for number in range(RUNS):
        case = cases[number % len(cases)]
        try:
            estimates = bn.estimate(
                network,
                case.targets,
                case.evidence,
                samples=SAMPLES,
                seed=seed * RUNS + number,
                **METHODS[method],
            )
        except bn.Unreliable:
            continue
        errors, is_open = np.abs(estimates.array - case.exact), estimates.stderr > 0
        if errors[~is_open].max(initial=0) > 1e-9:
            raise ValueError("a state with no standard error is wrong")
        misses.append(errors[is_open] / estimates.stderr[is_open])
        exact.append(case.exact[is_open])
    if not misses:
        return None
    miss, is_common = np.concatenate(misses), np.abs(np.concatenate(exact) - 0.5) <= 0.5 - COMMON
    within, common, far = (100 * flags.mean() for flags in (miss <= 2, miss[is_common] <= 2, miss > 4))
    return Row(f"{cases[0].name}, {method}", within, [common, far, len(misses)])
