"""The arguments that commands share, and how their text is read."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import bncompile as bn
from bncompile.errors import QueryError
from bncompile.model.network import Network

NetFile = Annotated[
    Path, Argument(metavar="NET", help="A network: .bn, BIF or another format, also gzipped.")
]
QuestionText = Annotated[
    str, Argument(metavar="QUESTION", help='For example "P(Valve | Alarm, Season=winter, do(Grid=false))".')
]
ParamTexts = Annotated[
    list[str] | None, Option("--param", metavar="NAME=VALUE", help="Set a parameter. May be repeated.")
]
ConstTexts = Annotated[
    list[str] | None, Option("--const", metavar="NAME=INTEGER", help="Set a const. May be repeated.")
]
EvidenceFile = Annotated[
    Path | None, Option("--evidence", metavar="FILE", help="More findings: JSON or UAI.")
]
FreeNames = Annotated[
    list[str] | None, Option("--free", metavar="NAMES", help="The parameters to keep open, between commas.")
]
InputNames = Annotated[
    list[str] | None, Option("--input", metavar="NAMES", help="The variables whose findings stay open.")
]
OrderText = Annotated[
    str, Option("--order", metavar="ORDER", help="auto, min-fill, min-degree, or variables between commas.")
]
MemoryText = Annotated[
    str | None,
    Option("--memory", metavar="SIZE", help="For example 2GB. [default: a quarter of the machine's]"),
]
Exact = Annotated[bool, Option("--exact", help="Work in fractions.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Latex = Annotated[bool, Option("--latex", help="Print LaTeX.")]


@dataclass(frozen=True)
class Asked:
    """A question from the command line. `net` has a variable for each proposition in it.

    `targets` is None for `*`. `states` holds the state asked for, of each target written as X=x.
    """

    net: Network
    targets: tuple[str, ...] | None
    states: dict[str, str]
    evidence: dict[str, Any]
    do: dict[str, str]
    params: dict[str, Fraction]


def read_network(path: Path, consts: list[str] | None) -> Network:
    """The network, with its consts set."""
    values = read_numbers(consts, "--const")
    if fractional := [name for name, value in values.items() if value.denominator != 1]:
        raise QueryError(f"--const {fractional[0]} must be an integer")
    return bn.load(path, const={name: int(value) for name, value in values.items()} or None)


def read_question(
    net: Network, text: str, evidence_file: Path | None = None, params: list[str] | None = None
) -> Asked:
    """The question, together with the findings in a file."""
    from bncompile.formats.language import parse_question

    parsed = parse_question(text, net)
    evidence: dict[str, Any] = dict(parsed.evidence)
    if evidence_file:
        from bncompile.formats.evidence import read_evidence

        for name, finding in read_evidence(evidence_file, net).items():
            if net.node(name).name in evidence:
                raise QueryError(f"{name} is observed both in the question and in {evidence_file}")
            evidence[name] = finding
    return Asked(
        parsed.net, parsed.targets, parsed.states, evidence, parsed.do, read_numbers(params, "--param")
    )


def read_names(texts: Iterable[str] | None) -> list[str]:
    """Names between commas. A comma inside brackets or double quotes belongs to the name."""
    parts = (
        part.strip() for text in texts or () for part in re.findall(r'(?:"[^"]*"|\[[^\[\]]*\]|[^,])+', text)
    )
    return [part[1:-1] if len(part) > 1 and part[0] == part[-1] == '"' else part for part in parts if part]


def read_order(text: str) -> str | list[str]:
    """A heuristic's name, or a list of variables."""
    from bncompile.planning.portfolio import HEURISTICS

    return text if text in HEURISTICS else read_names([text])


def read_numbers(texts: list[str] | None, option: str) -> dict[str, Fraction]:
    """Pairs such as q=0.02 or q=1/3."""
    numbers = {}
    for text in read_names(texts):
        pair = re.fullmatch(
            r"(.+?)\s*=\s*([-+]?(?:\d+/0*[1-9]\d*|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?))", text
        )
        if not pair:
            raise QueryError(f"{option} takes NAME=NUMBER, with a point for decimals, not {text!r}")
        numbers[pair[1]] = Fraction(pair[2])
    return numbers
