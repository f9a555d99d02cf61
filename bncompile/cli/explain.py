"""`bncompile explain`."""

from typing import Annotated

from typer import Option

import bncompile as bn
from bncompile.cli import options
from bncompile.errors import QueryError


def explain(
    net: options.NetFile,
    question: options.QuestionText,
    order: options.OrderText = "auto",
    tables: Annotated[bool, Option("--tables", help="Print each factor's table.")] = False,
    latex: options.Latex = False,
    exact: options.Exact = False,
    param: options.ParamTexts = None,
    const: options.ConstTexts = None,
    evidence: options.EvidenceFile = None,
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
