"""Pairs of bounds: their midpoint, and their digits, rounded apart so that the printed bounds hold too."""

import math
from decimal import MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal

DIGITS = 6


def log_midpoint(lower: float, upper: float) -> float:
    """The log of the midpoint, given the logs of the bounds."""
    return upper + math.log1p(math.expm1(lower - upper) / 2)


def outward(lower: float | Decimal, upper: float | Decimal) -> tuple[str, str]:
    """The bounds as text."""
    return _rounded(lower, ROUND_FLOOR), _rounded(upper, ROUND_CEILING)


def outward_from_logs(lower: float, upper: float) -> tuple[str, str]:
    """The bounds that have these logs, as text, even where they are too small for floats."""
    exp = Context(30, Emin=MIN_EMIN).exp
    return outward(exp(Decimal(lower)), exp(Decimal(upper)))


def _rounded(value: float | Decimal, rounding: str) -> str:
    digits = Context(DIGITS, rounding, Emin=MIN_EMIN).create_decimal(value)
    return f"{digits:g}" if 0 < abs(digits) < 1e-300 else f"{float(digits):.{DIGITS}g}"
