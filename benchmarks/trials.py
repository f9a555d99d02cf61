"""Measure an engine on a question, and check its answers against the reference."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from benchmarks import corpus, reference
from benchmarks.engines import COMPILED_KNOWLEDGE, OURS, PGMPY, PYAGRUM, Engine
from benchmarks.isolation import TIMED_OUT, Failure, deadline, isolated
from benchmarks.questions import Question, Scope
from benchmarks.report import Table, Target, speedup
from benchmarks.settings import Settings
from benchmarks.timing import MICROSECOND, Timing, checked_by_row, seconds, time_calls, timed

PEERS = (COMPILED_KNOWLEDGE, PYAGRUM, PGMPY)


def measure(
    settings: Settings, name: str, engine: Engine, function: Callable[..., Timing], *arguments: object
) -> Timing | Failure:
    """Run `function(engine, *arguments)` in isolation. A peer's result is kept under the name."""
    run = partial(isolated, function, engine, *arguments)
    return run() if engine == OURS else settings.kept(f"{name}-{engine.module_name}", run)


@cache
def prepared_calls(settings: Settings, network: str, scope: Scope, engine: Engine) -> Timing | Failure:
    # A peer that could not finish the easiest question will not finish another.
    if scope != "one" and engine != OURS and prepared_calls(settings, network, "one", engine) == TIMED_OUT:
        return Failure("skipped")
    question, expected = reference.solved(settings, network, scope)
    timing = measure(settings, f"{scope}-{network}", engine, _prepare_and_call, question)
    return checked_by_row(timing, expected, engine.tolerance)


def call_table(
    settings: Settings, scope: Scope, title: str, mean: Target | None = None, each: Target | None = None
) -> Table:
    rows = []
    for network in settings.chosen(corpus.NETWORKS):
        timings = [prepared_calls(settings, network, scope, engine) for engine in (OURS, *PEERS)]
        rows.append(speedup(network, *(seconds(timing, MICROSECOND) for timing in timings)))
    return Table(
        f"{title}, µs a call",
        rows,
        each,
        mean,
        peers=[peer.name for peer in PEERS],
        ratio="Times the best peer",
        note=settings.reuse_note(),
    )


def _prepare_and_call(engine: Engine, question: Question) -> Timing:
    module = engine.module()
    if engine == OURS:
        module.warm_up()
    network = module.load(question.model)
    with deadline(engine.seconds_to_prepare):
        preparation, call = timed(module.prepare, network, question)
    with deadline(engine.seconds_for_first_call):
        call(question.rows[-1])
    return replace(time_calls(call, question.rows), preparation_seconds=preparation)
