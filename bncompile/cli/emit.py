"""`bncompile emit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import bncompile as bn
from bncompile.cli import options
from bncompile.errors import QueryError

_LANGUAGES = {".c": "c", ".h": "c", ".js": "js", ".mjs": "js", ".py": "python", ".html": "html"}


def emit(
    net: options.NetFile,
    lang: Annotated[
        str | None,
        Option("--lang", metavar="LANG", help="c, js, python or html. [default: by FILE's suffix]"),
    ] = None,
    targets: Annotated[
        list[str] | None, Option("--target", metavar="NAMES", help="The posteriors to give. [default: all]")
    ] = None,
    inputs: options.InputNames = None,
    free: options.FreeNames = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The prefix of C's identifiers, or a page's title.")
    ] = None,
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE", help="Where to write.")] = None,
    param: options.ParamTexts = None,
    const: options.ConstTexts = None,
    evidence: options.EvidenceFile = None,
    order: options.OrderText = "auto",
    memory: options.MemoryText = None,
) -> None:
    """Write C, JavaScript, Python or a live HTML page that computes posteriors without bncompile."""
    from bncompile.formats.evidence import read_evidence
    from bncompile.formats.output import atomic_output
    from bncompile.inference.emitting import check_language

    lang = lang or (_LANGUAGES.get(output.suffix.lower()) if output else None)
    if lang is None:
        raise QueryError("say which language to write: --lang c, js, python or html")
    lang = check_language(lang)
    network = options.read_network(net, const)
    function = bn.compile(
        network,
        None if targets is None else options.read_names(targets),
        None if inputs is None else options.read_names(inputs),
        evidence=read_evidence(evidence, network) if evidence else None,
        params=options.read_numbers(param, "--param"),
        free=options.read_names(free),
        order=options.read_order(order),
        memory=memory,
    )
    text = function.emit(lang, net.name if name is None and lang == "html" else name)
    if output is None:
        print(text, end="")
        return
    with atomic_output(output) as file:
        file.write(text.encode())
