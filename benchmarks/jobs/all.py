"""The posterior of every unobserved variable from a prepared engine."""

from collections.abc import Iterator

from benchmarks.report import Table, Target
from benchmarks.settings import Settings
from benchmarks.trials import call_table


def run(settings: Settings) -> Iterator[Table]:
    yield call_table(settings, "all", "all: every posterior", mean=Target("≥", 30), each=Target("≥", 5))
