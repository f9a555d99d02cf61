"""One posterior for each row of a table with empty cells."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from benchmarks import baseline, corpus, reference
from benchmarks.isolation import isolated, required
from benchmarks.questions import Question, ask, sample_table, with_rows_of
from benchmarks.report import Row, Table, Target, speedup
from benchmarks.settings import Settings
from benchmarks.timing import MICROSECOND, Timing, checked, mismatch, seconds, time_calls

MOST_ROWS = 100_000
BASELINE_SECONDS = 2.0
REPEATS = 7
VERIFIED_ROWS = 10


def run(settings: Settings) -> Iterator[Table]:
    yield Table(
        "batch: a table with empty cells, µs a row",
        [_row(settings, network) for network in settings.chosen(corpus.NETWORKS)],
        each=Target("≥", 2),
        mean=Target("≥", 10),
        peers=["einsum", "Rows"],
        ratio="Times einsum",
        note=settings.reuse_note(),
    )


def _row(settings: Settings, network: str) -> Row:
    question = ask(network, "one", settings.seed)
    table, theirs = settings.kept(f"batch-{network}", partial(_verified_baseline, question, settings.seed))
    ours = checked(isolated(_time_ours, question, table), theirs.answers[0])
    unit = MICROSECOND * len(table)
    row = speedup(network, seconds(ours, unit), seconds(theirs, unit))
    return replace(row, peers=[*row.peers, len(table)])


def _verified_baseline(question: Question, seed: int) -> tuple[pd.DataFrame, Timing]:
    """The baseline is the reference for a whole table, once the row-by-row reference agrees with it."""
    table = sample_table(question, MOST_ROWS, seed)
    timing = required(isolated(_time_baseline, question, table), "the einsum baseline")
    (posteriors,) = timing.answers
    expected = reference.answer(with_rows_of(question, table.head(VERIFIED_ROWS)))
    required(mismatch(posteriors[: len(expected)], expected), "the einsum baseline")
    return table.head(len(posteriors)), timing


def _time_baseline(question: Question, table: pd.DataFrame) -> Timing:
    """Times as many of the table's first rows as the budget allows."""
    score, seconds_per_row = baseline.prepare(question, table)
    table = table.head(round(BASELINE_SECONDS / seconds_per_row))
    timing = time_calls(score, [table] * REPEATS, at_least=2)
    return replace(timing, answers=timing.answers[:1])


def _time_ours(question: Question, table: pd.DataFrame) -> Timing:
    from benchmarks.engines import ours

    function = ours.compile_for(ours.load(question.model), question)
    function.batch(table)
    return time_calls(function.batch, [table] * REPEATS, read=partial(ours.posteriors, question=question))
