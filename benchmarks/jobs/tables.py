"""`f.batch` on each kind of table, for a network so small that reading the columns is most of the work."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import reference
from benchmarks.isolation import Failure, isolated
from benchmarks.questions import Question, ask, sample_table, with_rows_of
from benchmarks.report import Row, Table
from benchmarks.settings import Settings
from benchmarks.timing import MICROSECOND, checked, seconds, time_calls

FEW, MANY = 10, 10_000_000
DISTINCT_ROWS = 100_000
KINDS = (
    "pandas, categorical",
    "pandas, strings",
    "pandas, objects",
    "polars, categorical",
    "polars, strings",
    "pyarrow, dictionary",
    "pyarrow, strings",
    "dict of object arrays",
    "dict of string arrays",
    "dict of lists",
)


def run(settings: Settings) -> Iterator[Table]:
    for network in settings.chosen(["alarm"]):
        question = ask(network, "one", settings.seed)
        table = sample_table(question, DISTINCT_ROWS, settings.seed)
        expected = reference.answer(with_rows_of(question, table.head(FEW)))
        timed = partial(isolated, _time, question, table, expected)
        yield Table(
            f"tables: {network}, {len(question.inputs)} columns, µs for {FEW} rows",
            [Row(kind, timed(kind, FEW, MICROSECOND), [timed(kind, MANY, 1.0)]) for kind in KINDS],
            peers=[f"s for {MANY:,} rows"],
        )


def _time(
    question: Question, table: pd.DataFrame, expected: np.ndarray, kind: str, rows: int, unit: float
) -> float | Failure:
    """The last rows repeat the first, which the reference has answered."""
    from benchmarks.engines import ours

    (target,) = question.targets
    names = [f"P({target}={state})" for state in question.model.states[target]]
    function = ours.compile_for(ours.load(question.model), question)
    converted = _converter(kind)(table.iloc[np.r_[np.arange(rows - FEW) % len(table), :FEW]])
    function.batch(table.head(FEW))

    def last_rows(scored: Any) -> np.ndarray:
        return np.array([np.asarray(scored[name])[-FEW:] for name in names]).T

    return seconds(checked(time_calls(function.batch, [converted] * 1000, read=last_rows), expected), unit)


def _converter(kind: str) -> Callable[[pd.DataFrame], Any]:
    import polars as pl
    import pyarrow as pa

    def arrays(table: pd.DataFrame, empty: str | None = None) -> dict[str, np.ndarray]:
        return {
            name: np.array([*cells.cat.categories, empty])[cells.cat.codes] for name, cells in table.items()
        }

    def arrow(table: pd.DataFrame) -> pa.Table:
        return pa.Table.from_pandas(table, preserve_index=False)

    return {
        "pandas, categorical": lambda table: table,
        "pandas, strings": lambda table: table.astype("string"),
        "pandas, objects": lambda table: pd.DataFrame(arrays(table), dtype=object),
        "polars, categorical": pl.from_pandas,
        "polars, strings": lambda table: pl.from_pandas(table).cast(pl.String),
        "pyarrow, dictionary": arrow,
        "pyarrow, strings": lambda table: arrow(table).cast(pa.schema(dict.fromkeys(table, pa.string()))),
        "dict of object arrays": arrays,
        "dict of string arrays": partial(arrays, empty=""),
        "dict of lists": lambda table: {name: cells.tolist() for name, cells in arrays(table).items()},
    }[kind]
