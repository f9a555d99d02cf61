"""Loopy belief propagation to convergence, with half the leaves observed and nothing prepared."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks import corpus, posteriors
from benchmarks.engines import OURS, PYAGRUM
from benchmarks.isolation import Failure, isolated
from benchmarks.posteriors import Case
from benchmarks.report import Row, Table, Target, speedup
from benchmarks.settings import Settings
from benchmarks.timing import MILLISECOND, Timing, seconds, time_calls

MOST_MEAN_ERROR = 0.03
"""The method is approximate, but an answer further off than this is a fault."""


def run(settings: Settings) -> Iterator[Table]:
    times, errors = [], []
    for network in settings.chosen(posteriors.TIMED):
        (case,) = posteriors.half_the_leaves(network, settings.seed)
        peer = settings.kept(f"loopy-{network}", lambda case=case: isolated(_pyagrum, case))
        both = isolated(_ours, case), peer
        times.append(speedup(network, *(seconds(timing, MILLISECOND) for timing in both)))
        ours, theirs = (t if isinstance(t, Failure) else case.mean_error(t.answers[0]) for t in both)
        errors.append(Row(network, ours, [theirs]))
    peers = [PYAGRUM.name]
    yield Table(
        "loopy: every marginal, ms",
        times,
        Target("≥", 10),
        peers=peers,
        ratio="Times the peer",
        note=settings.reuse_note(),
    )
    yield Table("loopy: mean error", errors, peers=peers)


def _ours(case: Case) -> Timing | Failure:
    import bncompile as bn

    network = OURS.module().read(case.path)
    return _timed(case, lambda: bn.estimate(network, case.targets, case.evidence, method="loopy").array)


def _pyagrum(case: Case) -> Timing | Failure:
    import pyagrum

    network = PYAGRUM.module().load(corpus.read(case.name))

    def call() -> np.ndarray:
        engine = pyagrum.LoopyBeliefPropagation(network)
        engine.setEvidence(case.evidence)
        engine.makeInference()
        return np.concatenate([engine.posterior(target).toarray() for target in case.targets])

    return _timed(case, call)


def _timed(case: Case, call: Callable[[], np.ndarray]) -> Timing | Failure:
    if not (error := case.mean_error(call())) <= MOST_MEAN_ERROR:
        return Failure("wrong answer", f"off by {error:.1e} on average")
    return time_calls(lambda _: call(), range(1000))
