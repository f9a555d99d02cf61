"""The size of the circuit for P(evidence), with every variable an input."""

from collections.abc import Iterator

import numpy as np

from benchmarks import corpus
from benchmarks.corpus import Model
from benchmarks.isolation import Failure, isolated
from benchmarks.questions import Evidence, sample_rows
from benchmarks.report import Table, Target, relative
from benchmarks.settings import Settings
from benchmarks.timing import mismatch

# Half the edges of Ace 3.0's circuits. Ace is not run here; barley's figure is a published one.
ACE_OPERATIONS = {
    "alarm": 1_405,
    "insurance": 49_131,
    "hailfinder": 8_202,
    "hepar2": 6_002,
    "andes": 610_000,
    "pathfinder": 18_503,
    "water": 27_396,
    "pigs": 630_000,
    "mildew": 1_170_000,
    "munin2": 2_060_000,
    "barley": 18_150_000,
    "diabetes": 7_600_000,
}
CHECKED_WORLDS = 5


def run(settings: Settings) -> Iterator[Table]:
    rows = [
        relative(network, isolated(_count, corpus.read(network), settings.seed), ACE_OPERATIONS[network])
        for network in settings.chosen(ACE_OPERATIONS)
    ]
    yield Table(
        "operations: additions and multiplications for P(evidence)",
        rows,
        each=Target("<", 1),
        mean=Target("≤", 0.7),
        peers=["Ace (recorded)"],
        ratio="Share of Ace",
    )


def _count(model: Model, seed: int) -> int | Failure:
    import bncompile as bn

    variables = list(model.states)
    function = bn.compile(bn.load(model.path), [], inputs=variables)
    worlds = sample_rows(model, variables, CHECKED_WORLDS, np.random.default_rng(seed))
    # With no evidence the circuit sums over every world, so a term lost anywhere shows.
    answers = [function(evidence).log_evidence for evidence in ({}, *worlds)]
    expected = [0.0, *(_log_probability(model, world) for world in worlds)]
    return mismatch(np.array(answers), np.array(expected)) or function.operations


def _log_probability(model: Model, world: Evidence) -> float:
    position = {variable: model.states[variable].index(state) for variable, state in world.items()}
    return np.log([model.tables[v][tuple(position[m] for m in model.family(v))] for v in world]).sum()
