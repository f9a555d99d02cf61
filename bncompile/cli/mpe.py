"""`bncompile mpe`."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import bncompile as bn
from bncompile.cli import options
from bncompile.display.tables import text_table
from bncompile.errors import QueryError

if TYPE_CHECKING:
    from bncompile.approximate.search.world import World


def mpe(
    net: options.NetFile,
    question: options.QuestionText = "P(*)",
    over: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="The variables to explain by. [default: the question's targets]"),
    ] = None,
    top: Annotated[
        int | None,
        Option(min=1, max=10**9, metavar="K", help="List the K likeliest, by their departures from normal."),
    ] = None,
    seconds: Annotated[float, Option(metavar="S", help="How long to search for each explanation.")] = 60,
    as_json: options.Json = False,
    param: options.ParamTexts = None,
    const: options.ConstTexts = None,
    evidence: options.EvidenceFile = None,
    memory: Annotated[str | None, Option(metavar="SIZE", help="For example 2GB.")] = None,
) -> None:
    """Print the most probable explanation of the evidence, as in "P(* | Alarm)"."""
    asked = options.read_question(options.read_network(net, const), question, evidence, param)
    if asked.states:
        raise QueryError(f"mpe chooses the state of {next(iter(asked.states))}, so give its name alone")
    if over and asked.targets:
        raise QueryError("name the variables either in the question or with --over, not in both")
    arguments = asked.net, asked.evidence, options.read_names(over) if over else asked.targets
    keywords: dict[str, Any] = {"do": asked.do, "params": asked.params, "seconds": seconds, "memory": memory}
    if top is None:
        best = bn.mpe(*arguments, **keywords)
        print(json.dumps(_as_json(best), ensure_ascii=False) if as_json else best)
    else:
        _print_ranking(islice(bn.worlds(*arguments, **keywords), top), as_json)


def _print_ranking(worlds: Iterator["World"], as_json: bool) -> None:
    """If the search gives up or is interrupted, what it has proved is still printed."""
    proved: list[World] = []
    try:
        proved.extend(worlds)
    finally:
        if proved and as_json:
            print(json.dumps({"worlds": [_as_json(world) for world in proved]}, ensure_ascii=False))
        elif proved:
            rows = [[str(rank), w.probability_text(), _diagnosis(w)] for rank, w in enumerate(proved, 1)]
            print(text_table(["rank", "probability", "departures from normal"], rows))


def _diagnosis(world: "World") -> str:
    return ", ".join(f"{name}={state}" for name, state, _ in world.departures) or "none"


def _as_json(world: "World") -> dict[str, Any]:
    return {
        "assignment": world.assignment,
        "departures": {name: state for name, state, _ in world.departures},
        "probability": world.probability if world.is_precise else None,
        "log_probability": world.log_probability if world.is_precise else None,
        "probability_bounds": world.probability_bounds,
    }
