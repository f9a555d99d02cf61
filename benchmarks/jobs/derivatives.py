"""A posterior's derivatives by every table entry, against one evaluation; and `solve` over many parameters."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import corpus, reference
from benchmarks.corpus import Model
from benchmarks.isolation import Failure, isolated
from benchmarks.questions import Question, ask
from benchmarks.report import Row, Table, Target, relative
from benchmarks.settings import Settings
from benchmarks.timing import MICROSECOND, mismatch, time_calls, timed

STEP = 1e-4
DIFFERENCE_TOLERANCE = 1e-7
TURNS = 3


def run(settings: Settings) -> Iterator[Table]:
    yield Table(
        "derivatives: by every table entry, compiled, µs a call",
        [_row(settings, network) for network in settings.chosen(corpus.NETWORKS)],
        each=Target("≤", 5),
        peers=["One evaluation", "Entries"],
        ratio="Multiple",
    )
    path = Path(os.environ["BNCOMPILE_CORPUS"], "formats/pbif/hepar2_all.bif")
    if path.exists() and "hepar2" in settings.networks:
        row = Row("hepar2", isolated(_time_solve, path, settings.seed))
        yield Table("derivatives: `solve` over 677 parameters, for a tenth of the posterior, s", [row])


def _row(settings: Settings, network: str) -> Row:
    """All the derivatives are checked at once, along a random direction, by differences of the reference."""
    question = ask(network, "one", settings.seed)
    rng = np.random.default_rng(settings.seed)
    direction = {variable: rng.normal(size=table.shape) for variable, table in question.model.tables.items()}
    found = isolated(_time_ours, question, direction)
    if isinstance(found, Failure):
        return Row(network, found)
    derivatives, evaluation, slope = found
    higher, lower = (
        reference.answer(replace(question.first(1), model=_moved(question.model, direction, step)))[0, 0]
        for step in (STEP, -STEP)
    )
    wrong = mismatch(np.array(slope), np.array((higher - lower) / (2 * STEP)), DIFFERENCE_TOLERANCE)
    row = relative(network, wrong or derivatives / MICROSECOND, evaluation / MICROSECOND)
    return replace(row, peers=[*row.peers, sum(table.size for table in direction.values())])


def _moved(model: Model, direction: dict[str, np.ndarray], step: float) -> Model:
    """To first order, each entry's log-odds move by its share of the step, and its row follows in proportion."""
    weights = {
        variable: table * np.exp(step * direction[variable]) for variable, table in model.tables.items()
    }
    return replace(
        model, tables={variable: w / w.sum(axis=-1, keepdims=True) for variable, w in weights.items()}
    )


def _time_ours(question: Question, direction: dict[str, np.ndarray]) -> tuple[float, float, float]:
    """Seconds for the derivatives and for an evaluation, and the first row's slope along the direction."""
    import bncompile as bn

    model, (target,) = question.model, question.targets
    function = bn.differentiate(
        bn.load(model.path), {target: model.states[target][0]}, inputs=question.inputs
    )
    by_name, slope = dict(zip(function.names, function(question.rows[0]).derivatives)), 0.0
    for variable, table in model.tables.items():
        keys = product(
            *([f"{parent}={s}" for s in model.states[parent]] for parent in model.parents[variable])
        )
        givens = ["|" * bool(key) + ",".join(key) for key in keys]
        slopes = [by_name[f"P({variable}={s}{given})"] for given in givens for s in model.states[variable]]
        slope += np.dot(slopes, (table * (1 - table) * direction[variable]).ravel())
    turns = [
        [
            time_calls(call, question.rows, budget=0.2, read=bool).seconds
            for call in (function, function.probability)
        ]
        for _ in range(TURNS)
    ]
    derivatives, evaluation = np.median(turns, axis=0).tolist()
    return derivatives, evaluation, slope


def _time_solve(path: Path, seed: int) -> float | Failure:
    """The file gives its parameters no values, so they are drawn. Every leaf is observed."""
    import bncompile as bn

    net, rng = bn.load(path), np.random.default_rng(seed)
    start = {name: rng.uniform(0.2, 0.8) for name in net.params}
    parents = {parent for name in net.variables for parent in net.parents(name)}
    evidence = {name: str(rng.choice(net.states(name))) for name in net.variables if name not in parents}
    target, state = "Cirrhosis", "decompensate"
    limit = bn.query(net, target, evidence, params=start)[state] / 10
    bn.solve(bn.parse("param p = 0.5\nA ~ p"), {"A": True}, at_most=0.1)  # Brings in the kernels.
    elapsed, found = timed(lambda: bn.solve(net, {target: state}, evidence, at_most=limit, params=start))
    return (
        mismatch(np.array(bn.query(net, target, evidence, params=found)[state] / limit), np.array(1))
        or elapsed
    )
