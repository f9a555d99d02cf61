"""Forward sampling into a table."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from benchmarks import corpus, posteriors
from benchmarks.engines import OURS, PYAGRUM
from benchmarks.isolation import isolated
from benchmarks.posteriors import Case
from benchmarks.report import Figure, Table, Target, speedup
from benchmarks.settings import Settings
from benchmarks.timing import MICROSECOND, time_calls

ROWS = 100_000
PEER_ROWS = 20_000


def run(settings: Settings) -> Iterator[Table]:
    rows = []
    for network in settings.chosen(posteriors.TIMED):
        case = posteriors.no_evidence(network)
        peer = settings.kept(f"sample-{network}", lambda case=case: isolated(_pyagrum, case))
        rows.append(speedup(network, isolated(_ours, case), peer))
    yield Table(
        f"sample: {ROWS:,} rows without evidence, µs a row",
        rows,
        each=Target("≥", 20),
        peers=[PYAGRUM.name],
        ratio="Times the peer",
        note=settings.reuse_note(),
    )


def _ours(case: Case) -> Figure:
    import bncompile as bn

    network = OURS.module().read(case.path)
    return _microseconds(
        case, lambda seed: bn.sample(network, ROWS, seed=seed), bn.sample(network, ROWS, seed=0)
    )


def _pyagrum(case: Case) -> Figure:
    """Only the drawing is timed, and not making a table of the draws."""
    import pyagrum

    network = PYAGRUM.module().load(corpus.read(case.name))
    generator = pyagrum.BNDatabaseGenerator(network)
    generator.drawSamples(PEER_ROWS)
    return _microseconds(case, lambda _: generator.drawSamples(PEER_ROWS), generator.to_pandas())


def _microseconds(case: Case, call: Callable[[int], object], table: pd.DataFrame) -> Figure:
    states = corpus.read(case.name).states
    shares = np.array([(table[v] == state).mean() for v in case.targets for state in states[v]])
    timing = time_calls(call, range(1, 100), read=lambda _: np.zeros(0))
    return case.checked(shares, len(table)) or timing.seconds / len(table) / MICROSECOND
