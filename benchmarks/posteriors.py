"""Evidence with every exact marginal, for judging the approximate methods."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks import corpus, reference
from benchmarks.isolation import Failure
from benchmarks.questions import Evidence, ask

TIMED = ("alarm", "hepar2", "andes")
"""The networks on which sampling and loopy propagation are timed."""


@dataclass(frozen=True)
class Case:
    """`exact` holds the posteriors of the targets, which are all the unobserved variables, end to end."""

    name: str
    path: Path
    evidence: Evidence
    targets: tuple[str, ...]
    exact: np.ndarray

    def mean_error(self, answer: np.ndarray | Failure) -> float | Failure:
        return answer if isinstance(answer, Failure) else float(np.abs(answer - self.exact).mean())

    def checked(self, answer: np.ndarray, draws: float) -> Failure | None:
        """A failure, unless the answer is as near as so many independent draws would come."""
        limit = 6 * np.sqrt(self.exact * (1 - self.exact).clip(0) / draws) + 10 / draws
        error = np.abs(answer - self.exact)
        return None if (error <= limit).all() else Failure("wrong answer", f"off by {error.max():.1e}")


def half_the_leaves(network: str, seed: int, count: int = 1) -> list[Case]:
    """Cases that observe the same leaves, in different states."""
    question = ask(network, "all", seed).first(count)
    answers = reference.answer(question)
    return [
        Case(network, question.model.path, row, question.targets, exact)
        for row, exact in zip(question.rows, answers)
    ]


def no_evidence(network: str) -> Case:
    model = corpus.read(network)
    question = replace(ask(network, "all", 0), inputs=(), targets=tuple(model.states), rows=({},))
    return Case(network, model.path, {}, question.targets, reference.answer(question)[0])


def competition() -> list[Case]:
    """The corpus's UAI instances, with the organisers' marginals. Variables and states are named by number."""
    return [
        _instance(path) for path in sorted(Path(os.environ["BNCOMPILE_CORPUS"], "competition").glob("*.uai"))
    ]


def _instance(path: Path) -> Case:
    findings = Path(f"{path}.evid").read_text().split()[1:]
    evidence = dict(zip(findings[::2], findings[1::2]))
    _, count, *rest = Path(f"{path}.MAR").read_text().split()
    words = iter(rest)
    marginals = {str(v): [float(next(words)) for _ in range(int(next(words)))] for v in range(int(count))}
    targets = tuple(variable for variable in marginals if variable not in evidence)
    return Case(path.stem, path, evidence, targets, np.concatenate([marginals[target] for target in targets]))
