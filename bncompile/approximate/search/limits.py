"""What a search may spend."""

import math
import numbers
import time
from typing import NamedTuple

from bncompile.errors import QueryError
from bncompile.planning.slicing import Memory, _bytes

DEFAULT_MEMORY = 2**29


class Limits(NamedTuple):
    """A search may stop once its bounds are `tol` apart, and must stop after `seconds`."""

    tol: float
    seconds: float
    memory: int
    started: float

    @property
    def elapsed(self) -> float:
        """The seconds since the start."""
        return time.monotonic() - self.started

    @property
    def remaining(self) -> float:
        """The seconds that are left."""
        return self.seconds - self.elapsed

    def restarted(self) -> "Limits":
        """The same limits, with the clock at 0."""
        return self._replace(started=time.monotonic())


def read_limits(tol: float, seconds: float | None, memory: Memory) -> Limits:
    """A user's limits, checked. The clock starts now."""
    seconds = math.inf if seconds is None else seconds
    for name, value in (("tol", tol), ("seconds", seconds)):
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not float(value) >= 0:
            raise QueryError(f"{name} must be a number from 0 up, not {value!r}")
    size = DEFAULT_MEMORY if memory is None else _bytes(memory, 0)
    return Limits(float(tol), float(seconds), size, time.monotonic())
