"""What every engine is asked: inputs, targets and evidence, all drawn from a seed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import networkx as nx
import numpy as np
import pandas as pd

from benchmarks import corpus
from benchmarks.corpus import Model

type Evidence = dict[str, str]
type Scope = Literal["one", "all", "inner", "every"]

MOST_CALLS = 1000
EMPTY_SHARE = 0.2


@dataclass(frozen=True)
class Question:
    model: Model
    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    rows: tuple[Evidence, ...]

    def first(self, count: int) -> "Question":
        return replace(self, rows=self.rows[:count])


@cache
def ask(network: str, scope: Scope, seed: int) -> Question:
    """Half the leaves are inputs. The targets are one root above them, or all the other variables.

    "inner" and "every" have that root as their target, and other inputs.
    """
    if scope == "all":
        question = ask(network, "one", seed)
        others = tuple(variable for variable in question.model.states if variable not in question.inputs)
        return replace(question, targets=others)

    model = corpus.read(network)
    graph = model.graph()
    rng = np.random.default_rng(seed)
    if scope != "one":
        targets = ask(network, "one", seed).targets
        inputs = tuple(variable for variable in model.states if variable not in targets)
        if scope == "inner":
            inner = [v for v in inputs if graph.in_degree(v) and graph.out_degree(v)]
            inputs = tuple(rng.permutation(inner)[: max(2, len(inner) // 5)].tolist())
        return Question(model, inputs, targets, sample_rows(model, inputs, MOST_CALLS, rng))

    leaves = [variable for variable in model.states if not graph.out_degree(variable)]
    inputs = tuple(rng.permutation(leaves)[: max(2, len(leaves) // 2)].tolist())
    roots = [v for v in model.ancestry(inputs) if not model.parents[v] and v not in inputs]
    target = max(roots, key=lambda root: len(nx.descendants(graph, root)))
    return Question(model, inputs, (target,), sample_rows(model, inputs, MOST_CALLS, rng))


def sample_rows(
    model: Model, variables: Sequence[str], count: int, rng: np.random.Generator
) -> tuple[Evidence, ...]:
    drawn = _forward_sample(model, variables, count, rng)
    return tuple({v: model.states[v][drawn[v][row]] for v in variables} for row in range(count))


def sample_table(question: Question, count: int, seed: int) -> pd.DataFrame:
    """Categorical columns for the inputs, with some of the cells empty."""
    rng = np.random.default_rng(seed)
    drawn = _forward_sample(question.model, question.inputs, count, rng)
    columns = {}
    for variable in question.inputs:
        codes = np.where(rng.random(count) < EMPTY_SHARE, -1, drawn[variable])
        columns[variable] = pd.Categorical.from_codes(codes, question.model.states[variable])
    return pd.DataFrame(columns)


def with_rows_of(question: Question, table: pd.DataFrame) -> Question:
    return replace(question, rows=tuple(row.dropna().to_dict() for _, row in table.iterrows()))


def _forward_sample(
    model: Model, variables: Sequence[str], count: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    drawn: dict[str, np.ndarray] = {}
    for variable in model.ancestry(variables):
        thresholds = model.tables[variable].cumsum(axis=-1)
        thresholds /= thresholds[..., -1:]  # Rounding must leave no room for a trailing impossible state.
        given = tuple(drawn[parent] for parent in model.parents[variable])
        drawn[variable] = (rng.random((count, 1)) >= thresholds[given]).sum(axis=1, dtype=np.int16)
    return drawn
