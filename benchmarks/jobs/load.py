"""Reading a large BIF file."""

from collections.abc import Iterator
from functools import partial

from benchmarks import corpus, reference
from benchmarks.engines import OURS, PYAGRUM, Engine
from benchmarks.questions import Question
from benchmarks.report import Figure, Table, Target, speedup
from benchmarks.settings import Settings
from benchmarks.timing import MILLISECOND, Timing, checked, seconds, time_calls
from benchmarks.trials import measure

LARGE_BYTES = 1_000_000
REPEATS = 5


def run(settings: Settings) -> Iterator[Table]:
    large = [network for network, path in corpus.files().items() if len(corpus.unpack(path)) > LARGE_BYTES]
    rows = [
        speedup(network, *(_milliseconds(settings, network, engine) for engine in (OURS, PYAGRUM)))
        for network in settings.chosen(large)
    ]
    yield Table(
        "load: an unpacked file over 1 MB, ms",
        rows,
        each=Target("≥", 2),
        peers=[PYAGRUM.name],
        ratio="Times the peer",
        note=settings.reuse_note(),
    )


def _milliseconds(settings: Settings, network: str, engine: Engine) -> Figure:
    question, expected = reference.solved(settings, network, "one")
    timing = measure(settings, f"load-{network}", engine, _time_loads, question)
    return seconds(checked(timing, expected[0], engine.tolerance), MILLISECOND)


def _time_loads(engine: Engine, question: Question) -> Timing:
    """Each loaded network is checked by a query, off the clock."""
    module = engine.module()
    query = partial(module.query, question=question, row=question.rows[0])
    with corpus.unpacked(question.model.path) as path:
        return time_calls(module.read, [path] * REPEATS, read=query)
