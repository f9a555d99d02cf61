"""`bncompile explain`."""

from pathlib import Path

import click

import bncompile as bn
from bncompile.cli import options
from bncompile.errors import QueryError


@click.command()
@options.net
@options.question
@options.order
@click.option("--tables", is_flag=True, help="Print each factor's table.")
@options.latex
@options.exact
@options.param
@options.const
@options.evidence
def explain(
    net: Path,
    question: str,
    order: str,
    tables: bool,
    latex: bool,
    exact: bool,
    param: options.Texts,
    const: options.Texts,
    evidence: Path | None,
) -> None:
    """Show how variable elimination finds a posterior, step by step."""
    asked = options.read_question(options.read_network(net, const), question, evidence, param)
    if asked.targets is None:
        raise QueryError("a derivation needs a target: name a variable in place of *")
    derivation = bn.explain(
        asked.net,
        asked.targets,
        asked.evidence,
        order=options.read_order(order),
        do=asked.do,
        params=asked.params,
        exact=exact,
    )
    print(derivation.latex(tables) if latex else derivation.text(tables))
