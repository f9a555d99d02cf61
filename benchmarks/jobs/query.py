"""One posterior from a freshly loaded network, with nothing prepared."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from benchmarks import corpus, reference
from benchmarks.engines import OURS, PGMPY, PYAGRUM, Engine
from benchmarks.isolation import Failure
from benchmarks.questions import Question
from benchmarks.report import Figure, Table, Target, speedup
from benchmarks.settings import Settings
from benchmarks.timing import MILLISECOND, Timing, checked_by_row, seconds, time_calls
from benchmarks.trials import measure

CALLS = 15
SLOW_MILLISECONDS = 20


def run(settings: Settings) -> Iterator[Table]:
    against_pgmpy, against_pyagrum = [], []
    for network in settings.chosen(corpus.NETWORKS):
        ours, pgmpy, pyagrum = (_milliseconds(settings, network, e) for e in (OURS, PGMPY, PYAGRUM))
        against_pgmpy.append(speedup(network, ours, pgmpy))
        row = speedup(network, ours, pyagrum)
        is_slow = isinstance(pyagrum, Failure) or pyagrum > SLOW_MILLISECONDS
        against_pyagrum.append(row if is_slow else replace(row, ratio=None))

    for peer, rows, target, where in (
        (PGMPY, against_pgmpy, Target("≥", 2), ""),
        (PYAGRUM, against_pyagrum, Target(">", 1), f", where it takes over {SLOW_MILLISECONDS} ms"),
    ):
        yield Table(
            f"query: unprepared, against {peer.name}, ms",
            rows,
            each=target,
            peers=[peer.name],
            ratio=f"Times the peer{where}",
            note=settings.reuse_note(),
        )


def _milliseconds(settings: Settings, network: str, engine: Engine) -> Figure:
    question, expected = reference.solved(settings, network, "one")
    timing = measure(settings, f"query-{network}", engine, _time_queries, question.first(CALLS))
    return seconds(checked_by_row(timing, expected, engine.tolerance), MILLISECOND)


def _time_queries(engine: Engine, question: Question) -> Timing:
    module = engine.module()
    # Lazy, so that each call gets a network of its own, loaded off the clock.
    queries = (partial(module.query, module.load(question.model), question, row) for row in question.rows)
    return time_calls(operator.call, queries)
