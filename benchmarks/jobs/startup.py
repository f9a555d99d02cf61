"""A query from the command line, against merely importing what it cannot do without."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import reference
from benchmarks.isolation import isolated
from benchmarks.questions import Question
from benchmarks.report import Row, Table, Target, relative
from benchmarks.settings import Settings
from benchmarks.timing import MILLISECOND, Timing, checked, seconds, time_calls

IMPORTS = "import numpy, networkx"
REPEATS = 11


def run(settings: Settings) -> Iterator[Table]:
    yield Table(
        "startup: `bncompile query`, whole process, ms",
        [_row(settings, network) for network in settings.chosen(["alarm"])],
        each=Target("≤", 1.5),
        peers=[f"`{IMPORTS}`"],
        ratio="Multiple",
    )


def _row(settings: Settings, network: str) -> Row:
    question, expected = reference.solved(settings, network, "one")
    ours = checked(isolated(_time_query, question), expected[0])
    return relative(network, seconds(ours, MILLISECOND), seconds(isolated(_time_imports), MILLISECOND))


def _time_query(question: Question) -> Timing:
    (target,) = question.targets
    findings = ", ".join(f"{variable}={state}" for variable, state in question.rows[0].items())
    program = Path(sys.executable).with_name("bncompile")

    def posterior(printed: str) -> np.ndarray:
        by_state = json.loads(printed)["posteriors"][target]
        return np.array([by_state[state] for state in question.model.states[target]])

    command = [program, "query", question.model.path, f"P({target} | {findings})", "--json"]
    return time_calls(_output, [command] * REPEATS, at_least=REPEATS, read=posterior)


def _time_imports() -> Timing:
    return time_calls(_output, [[sys.executable, "-c", IMPORTS]] * REPEATS, at_least=REPEATS)


def _output(command: list[str | Path]) -> str:
    process = subprocess.run(command, capture_output=True, text=True, timeout=30)
    if process.returncode:
        raise RuntimeError(process.stderr.strip().rpartition("\n")[-1])
    return process.stdout
