"""A lambdified formula over a million values of every parameter, against the same formula by hand."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.corpus import EXAMPLES
from benchmarks.isolation import isolated, required
from benchmarks.report import Table, Target, relative
from benchmarks.settings import Settings
from benchmarks.timing import MILLISECOND, Timing, checked, seconds, time_calls

PARAMETERS = ("grid", "diesel", "q", "valve", "hit", "vib", "background")
VALUES = 1_000_000
REPEATS = 7


def run(settings: Settings) -> Iterator[Table]:
    by_hand = required(isolated(_time, _valve_given_alarm, settings.seed), "the hand-written formula")
    ours = checked(isolated(_time_ours, settings.seed), by_hand.answers[0])
    yield Table(
        "lambdify: P(Valve | Alarm) for a million parameter values, ms",
        [relative("pump", seconds(ours, MILLISECOND), seconds(by_hand, MILLISECOND))],
        each=Target("≤", 2),
        peers=["numpy by hand"],
        ratio="Multiple",
    )


def _valve_given_alarm(
    grid: np.ndarray,
    diesel: np.ndarray,
    q: np.ndarray,
    valve: np.ndarray,
    hit: np.ndarray,
    vib: np.ndarray,
    background: np.ndarray,
) -> np.ndarray:
    no_background, miss, a_works = 1 - background, 1 - hit, 1 - q
    a_fails_quietly = q * (1 - vib)
    power_is_quiet = 1 - hit * grid * diesel
    quiet_if_stuck = miss * (a_works + a_fails_quietly)
    quiet_if_open = a_works * power_is_quiet + a_fails_quietly * (q * miss + a_works * power_is_quiet)
    stuck = valve * (1 - no_background * quiet_if_stuck)
    return stuck / (stuck + (1 - valve) * (1 - no_background * quiet_if_open))


def _time_ours(seed: int) -> Timing:
    import bncompile as bn

    formula = bn.symbolic(bn.load(EXAMPLES / "pump.bn"), "Valve", {"Alarm": True}).lambdify()
    return _time(lambda **values: formula(**values)["true"], seed)


def _time(formula: Callable[..., np.ndarray], seed: int) -> Timing:
    rng = np.random.default_rng(seed)
    values = {name: rng.uniform(0.001, 0.999, VALUES) for name in PARAMETERS}
    return time_calls(lambda arrays: formula(**arrays), [values] * REPEATS)
