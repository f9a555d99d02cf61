"""The public networks as plain arrays, read without bncompile so that they can judge it."""

import gzip
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np

EXAMPLES = Path(__file__).parent.parent / "examples"
NETWORKS = (
    "asia", "alarm", "insurance", "hailfinder", "hepar2", "andes", "pathfinder",
    "water", "pigs", "mildew", "munin2", "barley", "diabetes",
)  # fmt: skip

# The corpus is machine-written in one dialect of BIF, which these patterns cover.
VARIABLE = re.compile(r"variable (\S+) \{\s*type discrete \[ \d+ \] \{([^}]*)\}")
TABLE = re.compile(r"probability \( (\S+) (?:\|([^)]*))?\) \{([^}]*)\}")
ROW = re.compile(r"(?:table|\((.*)\))([^;]*);")


@dataclass(frozen=True)
class Model:
    """A table's axes are the variable's parents, then the variable. Each row sums to 1 in float64."""

    path: Path
    states: Mapping[str, tuple[str, ...]]
    parents: Mapping[str, tuple[str, ...]]
    tables: Mapping[str, np.ndarray]

    def family(self, variable: str) -> tuple[str, ...]:
        return (*self.parents[variable], variable)

    def graph(self) -> nx.DiGraph:
        return nx.DiGraph(dict(self.parents)).reverse()

    def ancestry(self, variables: Iterable[str]) -> list[str]:
        """The variables and all their ancestors, parents first."""
        graph = self.graph()
        wanted = set(variables)
        for variable in reversed(order := list(nx.topological_sort(graph))):
            if variable in wanted:
                wanted.update(self.parents[variable])
        return [variable for variable in order if variable in wanted]


def files() -> dict[str, Path]:
    """Every network of the corpus, by name. Empty if BNCOMPILE_CORPUS does not lead to one."""
    corpus = os.environ.get("BNCOMPILE_CORPUS")
    paths = sorted(Path(corpus, "networks").glob("*.bif.gz")) if corpus else []
    return {path.name.removesuffix(".bif.gz"): path for path in paths}


def unpack(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes())


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        plain = Path(folder, path.stem)
        plain.write_bytes(unpack(path))
        yield plain


@cache
def read(network: str) -> Model:
    path = files()[network]
    text = unpack(path).decode()
    states = {variable: _items(labels) for variable, labels in VARIABLE.findall(text)}
    parents, tables = {}, {}
    for variable, given, rows in TABLE.findall(text):
        parents[variable] = _items(given)
        table = np.full([len(states[member]) for member in (*parents[variable], variable)], np.nan)
        for labels, entries in ROW.findall(rows):
            key = tuple(states[p].index(label) for p, label in zip(parents[variable], _items(labels)))
            table[key] = entries.split(",")
        tables[variable] = table / table.sum(axis=-1, keepdims=True)
    return Model(path, states, parents, tables)


def _items(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())
