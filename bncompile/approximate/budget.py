"""How much work an estimate may take."""

import math
import numbers
import time
from typing import NamedTuple

from bncompile.errors import QueryError

UNLIMITED = 2**62


class Budget(NamedTuple):
    """Work ends at so many draws (or sweeps) or at a time of `time.monotonic`, whichever comes first."""

    most: int
    seconds: float = math.inf
    deadline: float = math.inf

    @property
    def is_overdue(self) -> bool:
        """Whether the time is up."""
        return time.monotonic() >= self.deadline

    def after_preparing(self) -> "Budget":
        """The same budget, with at least half of its seconds left, however long the preparations took."""
        return self._replace(deadline=max(self.deadline, time.monotonic() + self.seconds / 2))

    def share(self, fraction: float) -> "Budget":
        """This fraction of the draws, and of the time that is left."""
        now = time.monotonic()
        seconds = max(self.deadline - now, 0) * fraction
        return Budget(math.ceil(self.most * fraction), seconds, now + seconds)

    def spent(self, count: int) -> float:
        """The share that is used up, after this many draws."""
        left = (self.deadline - time.monotonic()) / self.seconds if 0 < self.seconds < math.inf else 1
        return min(max(count / self.most, 1 - left), 1)


def read_budget(samples: float | None, seconds: float | None, default: int) -> Budget:
    """A user's limits, checked. The clock starts now."""
    if seconds is None:
        return Budget(default if samples is None else read_count(samples, "samples"))
    if isinstance(seconds, bool) or not isinstance(seconds, numbers.Real) or not 0 < seconds < math.inf:
        raise QueryError(f"seconds must be a positive number, not {seconds!r}")
    count = UNLIMITED if samples is None else read_count(samples, "samples")
    return Budget(count, float(seconds), time.monotonic() + float(seconds))


def read_count(value: float, name: str, least: int = 1) -> int:
    """A whole number, which may be written as 1e6."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or not least <= value <= UNLIMITED or value != int(value):
        raise QueryError(f"{name} must be a whole number from {least} up, not {value!r}")
    return int(value)
