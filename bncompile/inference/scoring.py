"""Score a table in a file as a stream: read a piece, answer its rows, and write it with the answers."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple
from uuid import uuid4

import numpy as np
import polars as pl

from bncompile.display.progress import progress
from bncompile.errors import QueryError
from bncompile.formats.sheets.reading import open_sheet
from bncompile.formats.sheets.sheet import Piece, Sheet
from bncompile.formats.sheets.writing import Destination, defused, sheet_kind, write_sheet
from bncompile.inference.batches import posterior_columns
from bncompile.inference.choosing import choose_inputs
from bncompile.inference.compiled import Compiled, compile_checked
from bncompile.inference.frames import frame_of
from bncompile.model.rules import Array
from bncompile.planning.portfolio import Order
from bncompile.planning.pruning import Question
from bncompile.planning.slicing import Memory

PIECE_WORK = 2**30
"""Operations for one piece, at most: under a second, so that Ctrl-C is heard and the bar moves."""
PIECE_ANSWERS = 2**21
PIECES_AHEAD = 2


@dataclass(frozen=True)
class Job:
    """What to do with each table. The question's inputs are those that a table may have, or must if `insist`.

    Copies in other processes are equal, so that each process compiles once.
    """

    question: Question = field(compare=False)
    insist: bool = False
    order: Order = field(default="auto", compare=False)
    memory: Memory = None
    worksheet: str | None = None
    decimal: str | None = None
    kind: str | None = None
    token: str = field(default_factory=lambda: uuid4().hex)


class Scored(NamedTuple):
    """How it went with one table: what holds for its columns, and what for some of its rows."""

    rows: int
    about_columns: list[str]
    about_rows: list[str]


def score_file(job: Job, source: str | os.PathLike[str], output: Destination) -> Scored:
    """Write the table's own columns, then the posteriors, each target's likeliest state and the log-evidence."""
    kind = sheet_kind(output, job.kind)
    with open_sheet(source, job.question.valuation.net, job.worksheet) as sheet:
        added = _added_columns(job.question)
        try:
            inputs, about_columns = choose_inputs(job.question, sheet.header, job.insist)
            if taken := [name for name in added if name in sheet.header]:
                raise QueryError(f"there is already a column {taken[0]!r}; rename or remove it")
        except QueryError as error:
            raise QueryError(f"{sheet.name}: {error}") from None
        sheet = replace(sheet, decimal=job.decimal or sheet.decimal)
        compiled, rows = _compiled(job, inputs), 0

        def chunks(advance: Callable[[float], None]) -> Iterator[pl.DataFrame]:
            nonlocal rows
            for cells, numbers in _answered(compiled, sheet, is_text=kind != "parquet"):
                impossible = np.flatnonzero(cells.to_series(-1).to_numpy() == -math.inf)
                if len(impossible):
                    sheet.remarks.count(
                        "impossible rows, left empty", numbers[impossible[0]], len(impossible)
                    )
                yield cells
                rows += cells.height
                advance(cells.height)

        with progress(f"Scoring {os.path.basename(sheet.name)}", sheet.rows) as advance:
            write_sheet(chunks(advance), output, kind, [*sheet.header, *added])
    return Scored(rows, about_columns, list(sheet.remarks))


@lru_cache(maxsize=4)
def _compiled(job: Job, inputs: tuple[str, ...]) -> Compiled:
    return compile_checked(replace(job.question, inputs=inputs), job.order, job.memory)


def _added_columns(question: Question) -> list[str]:
    likeliest = (f"likeliest({name})" for (name,) in question.targets)
    return [*posterior_columns(question), *likeliest, "log_evidence"]


def _answered(compiled: Compiled, sheet: Sheet, is_text: bool) -> Iterator[Piece]:
    """The pieces with their answers, in order. Threads answer while the caller reads and writes."""
    columns = len(_added_columns(compiled.question))
    most = max(min(PIECE_WORK // (compiled.operations + 1), PIECE_ANSWERS // columns), 1)
    waiting: deque[Future[Piece]] = deque()
    pool = ThreadPoolExecutor(PIECES_AHEAD)
    try:
        for piece in sheet.pieces:
            for start in range(0, piece.cells.height or 1, most):
                waiting.append(pool.submit(_answer, compiled, sheet, piece.part(start, most), is_text))
                if len(waiting) > PIECES_AHEAD:
                    yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _answer(compiled: Compiled, sheet: Sheet, piece: Piece, is_text: bool) -> Piece:
    frame = frame_of(piece.cells)._replace(
        names=sheet.header,
        like=lambda _, answers: answers,
        place=lambda row: f"{sheet.name}, row {piece.numbers[row]}",
        decimal=sheet.decimal,
    )
    answers: Array = compiled.batch(frame)
    possible = answers[-1] > -math.inf
    columns = [pl.Series(values, nan_to_null=not possible.all()) for values in answers[:-1]]
    start = 0
    for target in compiled.targets:
        states = compiled.question.valuation.net.states(target)
        labels = pl.Series([*(map(defused, states) if is_text else states), None])
        best = _likeliest(answers[start : start + len(states)])
        best[~possible] = len(states)
        columns.append(labels.gather(best))
        start += len(states)
    columns.append(pl.Series(answers[-1]))
    named = [column.alias(name) for column, name in zip(columns, _added_columns(compiled.question))]
    return Piece(piece.cells.hstack(named), piece.numbers)


def _likeliest(posteriors: Array) -> Array:
    """The first state with the largest probability. `argmax` is slow along so short an axis."""
    highest = posteriors.max(axis=0)
    best, is_later = np.zeros(len(highest), np.uint32), np.ones(len(highest), bool)
    for probabilities in posteriors[:-1]:
        is_later &= probabilities < highest
        best += is_later
    return best
