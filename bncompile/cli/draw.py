"""`bncompile draw`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from bncompile.cli import options


def draw(
    net: options.NetFile,
    question: options.QuestionText = "P(*)",
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE", help="Where to write.")] = None,
    file_format: Annotated[
        str | None,
        Option(
            "--format", metavar="FORMAT", help="svg, png, pdf or dot. [default: by FILE's suffix, or svg]"
        ),
    ] = None,
    no_bars: Annotated[bool, Option("--no-bars", help="Draw the graph alone, with no inference.")] = False,
    param: options.ParamTexts = None,
    const: options.ConstTexts = None,
    evidence: options.EvidenceFile = None,
) -> None:
    """Draw the graph, with bars for the question's targets and its evidence marked."""
    from bncompile.analysis.drawing import cards_of, check_format, render
    from bncompile.formats.output import atomic_output

    file_format = check_format(file_format or (output and output.suffix) or "svg")
    asked = options.read_question(options.read_network(net, const), question, evidence, param)
    targets = () if no_bars else asked.targets
    cards = cards_of(asked.net, asked.evidence, targets=targets, do=asked.do, params=asked.params)
    picture = render(cards, file_format)
    if output is None:
        sys.stdout.buffer.write(picture)
        return
    with atomic_output(output) as file:
        file.write(picture)
