"""`bncompile score` on a large CSV file, against polars merely reading and writing it."""

import resource
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import reference
from benchmarks.isolation import Failure, isolated
from benchmarks.questions import Question, ask, sample_table, with_rows_of
from benchmarks.report import Row, Table, Target, relative
from benchmarks.settings import Settings
from benchmarks.timing import mismatch, timed

ROWS = 10_000_000
DISTINCT_ROWS = 100_000
VERIFIED_ROWS = 10
REPEATS = 3
COPY = "import sys, polars; polars.read_csv(sys.argv[1], infer_schema=False).write_csv(sys.argv[2])"


def run(settings: Settings) -> Iterator[Table]:
    times, peaks = [], []
    for network in settings.chosen(["alarm", "hepar2"]):
        question = ask(network, "one", settings.seed)
        name = f"{network}, {len(question.inputs) + 1} columns"
        with TemporaryDirectory() as folder:
            time, peak = _rows(name, question, Path(folder), settings.seed)
        times.append(time)
        peaks.append(peak)
    yield Table(
        f"score: {ROWS:,} rows of CSV, whole process, s",
        times,
        each=Target("≤", 2),
        peers=["polars"],
        ratio="Multiple",
    )
    yield Table("score: peak memory, GB", peaks, ceiling=Target("<", 1))


def _rows(name: str, question: Question, folder: Path, seed: int) -> tuple[Row, Row]:
    source, scored, copy = (folder / f"{stem}.csv" for stem in ("rows", "scored", "copy"))
    table = sample_table(question, DISTINCT_ROWS, seed)
    lines = table.to_csv(header=False, index=False).splitlines(keepends=True)
    with source.open("w") as file:
        file.write(",".join(["id", *table.columns]) + "\n")
        file.writelines(f"{number},{lines[number % DISTINCT_ROWS]}" for number in range(ROWS))
    program = Path(sys.executable).with_name("bncompile")
    score = [program, "score", question.model.path, source, "--target", *question.targets, "-o", scored]
    ours = isolated(_time_process, score, scored)
    if not isinstance(ours, Failure):
        expected = reference.answer(with_rows_of(question, table.head(VERIFIED_ROWS)))
        ours = isolated(_check, scored, expected) or ours
    if isinstance(ours, Failure):
        return Row(name, ours, [None]), Row(name, ours)
    plain = isolated(_time_process, [sys.executable, "-c", COPY, source, copy], copy)
    return relative(name, ours[0], plain if isinstance(plain, Failure) else plain[0]), Row(name, ours[1])


def _time_process(command: list[str | Path], output: Path) -> tuple[float, float]:
    """The median time in seconds, and the peak memory in GB."""
    times = []
    for _ in range(REPEATS):
        output.unlink(missing_ok=True)
        times.append(timed(lambda: subprocess.run(command, check=True, stderr=subprocess.DEVNULL))[0])
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return median(times), peak / 1e9


def _check(scored: Path, expected: np.ndarray) -> Failure | None:
    """The rows are in order, the first ones agree with the reference, and each repeat agrees with those."""
    import polars as pl

    table = pl.scan_csv(scored).select("id", r"^P\(.*$").collect()
    if not np.array_equal(table["id"], np.arange(ROWS)):
        return Failure("wrong answer", "rows are missing or out of order")
    repeats = table.drop("id").to_numpy(order="c").reshape(ROWS // DISTINCT_ROWS, DISTINCT_ROWS, -1)
    return mismatch(repeats[0, :VERIFIED_ROWS], expected) or mismatch(
        repeats, np.broadcast_to(repeats[0], repeats.shape)
    )
