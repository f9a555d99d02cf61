"""Time calls, keep their answers, and check them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.isolation import Failure

TOLERANCE = 1e-9
MILLISECOND = 1e-3
MICROSECOND = 1e-6


@dataclass(frozen=True)
class Timing:
    seconds: float
    """The median call."""
    answers: np.ndarray
    """One for each call."""
    preparation_seconds: float | None = None


def timed[T](function: Callable[..., T], *arguments: object) -> tuple[float, T]:
    start = perf_counter()
    result = function(*arguments)
    return perf_counter() - start, result


def time_calls[T](
    call: Callable[[T], Any],
    arguments: Iterable[T],
    *,
    budget: float = 1.0,
    at_least: int = 3,
    read: Callable[[Any], np.ndarray] = np.array,
) -> Timing:
    """Call on each argument until the budget of seconds is spent. `read` copies an answer, off the clock."""
    times, answers = [], []
    stop = perf_counter() + budget
    for argument in arguments:
        start = perf_counter()
        answer = call(argument)
        end = perf_counter()
        times.append(end - start)
        answers.append(read(answer))
        if end > stop and len(times) >= at_least:
            break
    return Timing(median(times), np.array(answers))


def mismatch(answers: np.ndarray, expected: np.ndarray, tolerance: float = TOLERANCE) -> Failure | None:
    if answers.shape != expected.shape:
        return Failure("wrong answer", f"shape {answers.shape}, expected {expected.shape}")
    error = np.abs(answers - expected).max()
    # Written so that NaN fails.
    return None if error <= tolerance else Failure("wrong answer", f"off by {error:.1e}")


def checked_by_row(
    timing: Timing | Failure, expected: np.ndarray, tolerance: float = TOLERANCE
) -> Timing | Failure:
    """The timing, if each call gave the expected answer of the same number."""
    if isinstance(timing, Failure):
        return timing
    return mismatch(timing.answers, expected[: len(timing.answers)], tolerance) or timing


def checked(timing: Timing | Failure, expected: np.ndarray, tolerance: float = TOLERANCE) -> Timing | Failure:
    """The timing, if every call gave the one expected answer."""
    if isinstance(timing, Failure):
        return timing
    return checked_by_row(timing, np.array([expected] * len(timing.answers)), tolerance)


def seconds(timing: Timing | Failure, unit: float = 1.0) -> float | Failure:
    """The median call, as a multiple of the unit."""
    return timing if isinstance(timing, Failure) else timing.seconds / unit
