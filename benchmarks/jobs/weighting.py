"""Likelihood weighting, with half the leaves observed."""

from collections.abc import Iterator

import numpy as np

from benchmarks import corpus, posteriors
from benchmarks.engines import OURS, PGMPY
from benchmarks.isolation import isolated
from benchmarks.posteriors import Case
from benchmarks.report import Figure, Table, Target, speedup
from benchmarks.settings import Settings
from benchmarks.timing import MICROSECOND, time_calls

SAMPLES = 100_000
PEER_SAMPLES = 20_000


def run(settings: Settings) -> Iterator[Table]:
    rows = []
    for network in settings.chosen(posteriors.TIMED):
        (case,) = posteriors.half_the_leaves(network, settings.seed)
        peer = settings.kept(f"weighting-{network}", lambda case=case: isolated(_pgmpy, case))
        rows.append(speedup(network, isolated(_ours, case), peer))
    yield Table(
        f"weighting: {SAMPLES:,} samples, µs a sample",
        rows,
        each=Target("≥", 50),
        peers=[PGMPY.name],
        ratio="Times the peer",
        note=settings.reuse_note(),
    )


def _ours(case: Case) -> Figure:
    """The whole call: preparing, drawing, and every marginal with its error."""
    import bncompile as bn

    network = OURS.module().read(case.path)

    def call(seed: int) -> bn.Estimates:
        return bn.estimate(
            network, case.targets, case.evidence, method="likelihood-weighting", samples=SAMPLES, seed=seed
        )

    first = call(0)
    timing = time_calls(call, range(1, 100), read=lambda estimates: estimates.array)
    return _checked(case, first.array, first.diagnostics["effective_samples"], timing.seconds / SAMPLES)


def _pgmpy(case: Case) -> Figure:
    """Only the drawing is timed, and not adding up the marginals."""
    import pandas as pd
    from pgmpy.sampling import BayesianModelSampling

    model = corpus.read(case.name)
    sampler = BayesianModelSampling(PGMPY.module().load(model))

    def call(seed: int) -> pd.DataFrame:
        return sampler.likelihood_weighted_sample(
            list(case.evidence.items()), PEER_SAMPLES, seed=seed, show_progress=False
        )

    table = call(0)
    weights = table["_weight"].to_numpy(float) / table["_weight"].sum()
    shares = np.array([weights[table[v] == state].sum() for v in case.targets for state in model.states[v]])
    timing = time_calls(call, range(1, 100), at_least=2, read=lambda _: np.zeros(0))
    return _checked(case, shares, 1 / (weights**2).sum(), timing.seconds / PEER_SAMPLES)


def _checked(case: Case, answer: np.ndarray, effective: float, seconds: float) -> Figure:
    # A state that the prior makes rare has far fewer effective draws than the whole.
    return case.checked(answer, effective / 10) or seconds / MICROSECOND
