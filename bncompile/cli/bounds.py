"""`bncompile bounds`."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import bncompile as bn
from bncompile.cli import options
from bncompile.cli.query import _nested
from bncompile.errors import Error, QueryError

if TYPE_CHECKING:
    from bncompile.approximate.search.results import Bounds

PLOT_FORMATS = ("png", "svg", "pdf")
SPACING = 1.02
"""The bounds that are kept for a plot lie this factor apart in time, so that even a long search keeps few."""


def bounds(
    net: options.NetFile,
    question: Annotated[
        str | None,
        Argument(metavar="[QUESTION]", help='For example "P(Valve | Alarm)". [default: P(evidence) alone]'),
    ] = None,
    tol: Annotated[float, Option(metavar="WIDTH", help="Stop when the bounds are this far apart.")] = 1e-3,
    seconds: Annotated[float, Option(metavar="S", help="Stop after this long; inf for no limit.")] = 60,
    strategy: Annotated[str, Option(metavar="NAME", help="auto, best-first or depth-first.")] = "auto",
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the bounds against time: PNG, SVG or PDF.")
    ] = None,
    as_json: options.Json = False,
    param: options.ParamTexts = None,
    const: options.ConstTexts = None,
    evidence: options.EvidenceFile = None,
    memory: Annotated[str | None, Option(metavar="SIZE", help="For example 2GB. [default: 512MiB]")] = None,
) -> None:
    """Print guaranteed bounds on a posterior, even where no exact answer is in reach. Ctrl-C stops early."""
    from bncompile.formats.output import atomic_output, check_not_input

    asked = options.read_question(options.read_network(net, const), question or "P(*)", evidence, param)
    if asked.targets is None and (question or not evidence):
        raise QueryError(
            'bounds needs a target, as in "P(X | Y=y)"; or --evidence alone, to bound P(evidence)'
        )
    steps = bn.iter_bounds(
        asked.net,
        asked.targets or [],
        asked.evidence,
        tol=tol,
        seconds=seconds,
        strategy=strategy,
        do=asked.do,
        params=asked.params,
        memory=memory,
    )
    title = question.strip() if question else "P(evidence)"
    outcome = (
        tuple(asked.states.values()) if asked.targets and len(asked.states) == len(asked.targets) else None
    )
    with ExitStack() as outputs:
        if plot:  # Whatever is wrong with the picture should show before the search, not after it.
            check_not_input(plot, net, evidence)
            draw, file = _drawer(plot), outputs.enter_context(atomic_output(plot))
        history = _follow(steps, lambda best: _text(best, title, outcome, repr))
        print(_json(history[-1]) if as_json else _text(history[-1], title, outcome, str))
        if plot:
            file.write(draw(history, title))


def _follow(steps: Iterator["Bounds"], text: Callable[["Bounds"], str]) -> list["Bounds"]:
    """Some of the steps, and the last. A terminal shows them as they come."""
    from bncompile.approximate.search.live import live

    history = [next(steps)]
    with (
        suppress(KeyboardInterrupt),
        live(lambda: f"{text(history[-1])}\n{history[-1].seconds:.1f} s") as refresh,
    ):
        for best in steps:
            is_crowded = len(history) > 1 and history[-1].seconds < SPACING * history[-2].seconds
            history[len(history) - is_crowded :] = [best]
            refresh()
    return history


def _drawer(path: Path) -> Callable[[list["Bounds"], str], bytes]:
    file_format = path.suffix.lower().removeprefix(".")
    if file_format not in PLOT_FORMATS:
        raise QueryError(f"cannot plot to {path}; end its name in .{', .'.join(PLOT_FORMATS)}")
    try:
        from bncompile.approximate.search.plot import picture
    except ModuleNotFoundError as error:
        raise Error(f"--plot needs {error.name}: install bncompile's extra `plot`") from None
    return lambda history, title: picture(history, title, file_format)


def _text(
    best: "Bounds", title: str, outcome: tuple[str, ...] | None, table: Callable[["Bounds"], str]
) -> str:
    from bncompile.approximate.search.intervals import outward

    if outcome is None:
        return table(best)
    return "{} is in [{}, {}].\n{}".format(title, *outward(*best[outcome]), best.summary())


def _json(best: "Bounds") -> str:
    def finite(log: float) -> float | None:
        return log if log > -math.inf else None

    answer = {
        "bounds": {", ".join(best.variables): _nested(best.to_dict())} if best.variables else {},
        "error": best.error,
        "log_evidence_bounds": [finite(log) for log in best.log_evidence_bounds],
        "log_unexplored": finite(best.log_unexplored),
        "worlds": best.worlds,
        "converged": best.converged,
        "seconds": best.seconds,
    }
    return json.dumps(answer, ensure_ascii=False)
