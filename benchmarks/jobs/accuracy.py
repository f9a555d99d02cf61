"""The mean error over all marginals, for the time spent."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import corpus, posteriors
from benchmarks.engines import PYAGRUM
from benchmarks.isolation import Failure, deadline, isolated
from benchmarks.posteriors import Case
from benchmarks.report import Cell, Figure, Row, Table, Target
from benchmarks.settings import Settings
from benchmarks.timing import timed

SMALL_TABLES = 2**8
SAMPLERS = ("WeightedSampling", "ImportanceSampling", "GibbsSampling", "MonteCarloSampling")
PEER_SAMPLERS = (*SAMPLERS, *(f"Loopy{name}" for name in SAMPLERS))
PEER_PATIENCE = 5
"""Seconds. Some samplers never read the clock while they look for a first sample."""
COMPARED = ("Pedigree_11", "Promedus_11")
RUNS: dict[str, dict[str, Any]] = {
    "importance, 0.1 s": {"seconds": 0.1},
    "importance, 1 s": {"seconds": 1},
    "importance, 10 s": {"seconds": 10},
    **{
        f"{method}, 1 s": {"method": method, "seconds": 1}
        for method in ("likelihood-weighting", "rejection", "gibbs")
    },
    **{method: {"method": method} for method in ("loopy", "mean-field")},
}


def run(settings: Settings) -> Iterator[Table]:
    cases = [
        posteriors.half_the_leaves(network, settings.seed)[0]
        for network in settings.chosen(("andes", "pigs"))
    ]
    yield Table(
        "accuracy: one second, a proposal of tables of 2⁸ entries, mean error",
        [_against_pyagrum(settings, case) for case in cases],
        each=Target("≤", 0.2),
        peers=["pyAgrum's best", "Which"],
        ratio="Share of the peer's",
        note=settings.reuse_note(),
    )
    instances = posteriors.competition()
    yield Table(
        "accuracy: ten seconds, a proposal of tables of 2⁸ entries, mean error",
        [Row(case.name, isolated(_limited, case, 10, settings.seed)) for case in instances],
        ceiling=Target("<", 0.01),
    )
    for case in (*cases, *(case for case in instances if case.name in COMPARED)):
        rows = isolated(_approaches, case, settings.seed)
        rows = [Row("all", rows, [None])] if isinstance(rows, Failure) else rows
        yield Table(f"accuracy: the four approaches on {case.name}, mean error", rows, peers=["Seconds"])


def _against_pyagrum(settings: Settings, case: Case) -> Row:
    ours = isolated(_limited, case, 1, settings.seed)
    errors = settings.kept(
        f"accuracy-{case.name}", lambda: {name: isolated(_pyagrum, case, name) for name in PEER_SAMPLERS}
    )
    usable = {name: error for name, error in errors.items() if isinstance(error, float) and error < 1}
    if not usable:
        return Row(case.name, ours, ["no answer", None])
    best = min(usable, key=usable.__getitem__)
    return Row(
        case.name, ours, [usable[best], best], None if isinstance(ours, Failure) else ours / usable[best]
    )


def _pyagrum(case: Case, sampler: str) -> Figure:
    import pyagrum

    engine = getattr(pyagrum, sampler)(PYAGRUM.module().load(corpus.read(case.name)))
    engine.setEvidence(case.evidence)
    # Only the clock is to stop it.
    engine.setEpsilon(1e-300)
    engine.setMinEpsilonRate(1e-300)
    engine.setMaxIter(10**9)
    engine.setMaxTime(1)
    with deadline(PEER_PATIENCE):
        engine.makeInference()
    return case.mean_error(np.concatenate([engine.posterior(target).toarray() for target in case.targets]))


def _load(case: Case) -> Any:
    import bncompile as bn

    with warnings.catch_warnings(action="ignore", category=bn.FormatWarning):
        return bn.load(case.path)


def _limited(case: Case, seconds: float, seed: int) -> Figure:
    import bncompile as bn

    network = _load(case)
    bn.estimate(
        network, case.targets, case.evidence, table_entries=SMALL_TABLES, samples=200_000
    )  # Loads the kernels.
    estimates = bn.estimate(
        network, case.targets, case.evidence, table_entries=SMALL_TABLES, seconds=seconds, seed=seed
    )
    return case.mean_error(estimates.array)


def _approaches(case: Case, seed: int) -> list[Row]:
    import bncompile as bn

    network = _load(case)

    def estimate(keywords: dict[str, Any]) -> Cell:
        try:
            return case.mean_error(
                bn.estimate(network, case.targets, case.evidence, seed=seed, **keywords).array
            )
        except (bn.Unreliable, bn.TooComplex):
            return "refuses"

    # These first calls load the native kernels.
    for keywords in RUNS.values():
        estimate({**keywords, "seconds": 0.05})
    seconds, exact = timed(lambda: bn.marginals(network, case.evidence, targets=case.targets))
    rows = [Row("elimination", case.mean_error(exact.array), [seconds])]
    hardest = min(case.targets, key=lambda target: exact[target].values.max())
    bn.bounds(network, hardest, case.evidence, seconds=0.1)
    seconds, bounds = timed(lambda: bn.bounds(network, hardest, case.evidence, seconds=1))
    rows.append(
        Row("search, 1 s: the guaranteed error of the least certain variable", bounds.error, [seconds])
    )
    for name, keywords in RUNS.items():
        seconds, error = timed(estimate, keywords)
        rows.append(Row(name, error, [seconds]))
    return rows
