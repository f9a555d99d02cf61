"""Arithmetic over parameters: what a table's entries are written in."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias, TypeVar, cast

ROW_TOLERANCE = 1e-5
"""How far from 1 the sum of a row may lie."""
ROUNDING = 4.5e-16
"""What is left of 1 by floats that were meant to sum to it."""
MOST_EXACT_BITS = 100_000
"""Longer fractions become floats, so that no expression takes long to work out."""


class _Open:
    """An expression whose value is not known yet. It adds, so that arrays of entries can be summed."""

    __slots__ = ()

    def __add__(self, other: "Expr") -> "Expr":
        return Op("+", (cast("Expr", self), other))

    __radd__ = __add__


@dataclass(frozen=True, slots=True)
class Ref(_Open):
    """A `param` or a `let`, by name."""

    name: str


@dataclass(frozen=True, slots=True)
class Op(_Open):
    """An operator of `OPERATORS`, applied. `+`, `*` and `rest` take any number of operands."""

    operator: str
    operands: tuple["Expr", ...]


Number: TypeAlias = Fraction | float
"""A fraction is exact. A float is the result of something irrational."""
Expr: TypeAlias = Number | Ref | Op
T = TypeVar("T")

ZERO = Fraction(0)
ONE = Fraction(1)


def decimal(value: float | Fraction) -> Fraction:
    """A number as the fraction that it spells: 0.1 is 1/10."""
    return Fraction(str(value)) if isinstance(value, float) else Fraction(value)


def rest(*others: Expr) -> Expr:
    """What the other entries of a row leave of 1."""
    return Op("-", (ONE, others[0])) if len(others) == 1 else Op("rest", others)


def names_in(expr: Expr) -> Iterator[str]:
    """The names that an expression mentions."""
    if isinstance(expr, Ref):
        yield expr.name
    elif isinstance(expr, Op):
        for operand in expr.operands:
            yield from names_in(operand)


def fold(expr: Expr, number: Callable[[Number], T], names: Mapping[str, T], apply: Callable[..., T]) -> T:
    """Interpret an expression from its leaves up; `apply` takes an operator and its interpreted operands."""
    if isinstance(expr, Ref):
        return names[expr.name]
    if isinstance(expr, Op):
        return apply(expr.operator, *(fold(operand, number, names, apply) for operand in expr.operands))
    return number(expr)


def evaluate(expr: Expr, names: Mapping[str, Expr]) -> Expr:
    """Put in the names and work out all that is then known. Raises `ArithmeticError` with the cause."""
    return fold(expr, lambda number: number, names, apply)


def apply(name: str, *operands: Expr) -> Expr:
    """One operation: a number if its operands are, exact where it can be."""
    if any(isinstance(operand, Ref | Op) for operand in operands):
        return Op(name, operands)
    try:
        result = OPERATORS[name](*operands)
        if isinstance(result, complex) or not math.isfinite(result):
            raise ValueError
    except ZeroDivisionError:
        raise ArithmeticError("division by zero") from None
    except OverflowError:
        raise ArithmeticError("a number is too large") from None
    except ValueError:
        raise ArithmeticError(f"{name} has no finite real value here") from None
    return result if isinstance(result, float) or _bits(result) <= MOST_EXACT_BITS else float(result)


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length()) - 1


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        root = _rational_root(base, exponent.denominator)
        if root is not None and _bits(root) * abs(exponent.numerator) <= MOST_EXACT_BITS:
            return root**exponent.numerator
    if 0.5 < base < 1.5:
        return math.exp(exponent * math.log1p(base - 1))
    return float(base) ** float(exponent)


def _rational_root(value: Fraction, degree: int) -> Fraction | None:
    if degree == 1:
        return value
    if value < 0 or degree > 64 or _bits(value) > 1000:
        return None
    root = Fraction(round(value.numerator ** (1 / degree)), round(value.denominator ** (1 / degree)))
    return root if root**degree == value else None


def _rest(*others: Number) -> Number:
    remainder = ONE - sum(others)
    noise = ROUNDING if isinstance(remainder, float) else 0
    return ZERO if -ROW_TOLERANCE <= remainder <= noise else remainder


def _none_of(chance: Number, tries: Number) -> Number:
    """(1 − chance) ** tries, with all its digits."""
    if isinstance(chance, float) and chance < 1:
        return math.exp(tries * math.log1p(-chance))
    return _power(1 - chance, tries)


def _any_of(chance: Number, tries: Number) -> Number:
    """1 − (1 − chance) ** tries, with all its digits."""
    missed = _none_of(chance, tries)
    if isinstance(missed, Fraction) or chance >= 1:
        return 1 - missed
    return -math.expm1(tries * math.log1p(-chance))


OPERATORS: Mapping[str, Callable[..., Number]] = {
    "+": lambda *terms: sum(terms, ZERO),
    "-": operator.sub,
    "*": lambda *factors: math.prod(factors, start=ONE),
    "/": operator.truediv,
    "**": _power,
    "exp": lambda x: math.exp(x) if x else ONE,
    "log": lambda x: ZERO if x == 1 else math.log1p(x - 1) if 0.5 < x < 1.5 else math.log(x),
    "sqrt": lambda x: _power(x, Fraction(1, 2)),
    "rest": _rest,
    # The language has no words for these: `precision.stabilize` brings them in.
    "expm1": lambda x: math.expm1(x) if x else ZERO,
    "either": lambda a, b: a + (1 - a) * b,
    "any_of": _any_of,
    "none_of": _none_of,
}
