"""Rewrite 1 − x so that it keeps its digits where x is nearly 1."""

from collections.abc import Mapping

from bncompile.model.expressions import ONE, ZERO, Expr, Op, Ref

_FEW_TRIES = 17
"""A lower power of 1 − x does not magnify its rounding much."""
_COMPLEMENT = "1\N{NO-BREAK SPACE}\N{MINUS SIGN}\N{NO-BREAK SPACE}"


def stabilize_lets(lets: Mapping[str, Expr]) -> dict[str, Expr]:
    """The lets stabilized, each followed by its complement where that has a form of its own."""
    stable: dict[str, Expr] = {}
    for name, expr in lets.items():
        stable[name] = stabilize(expr, stable)
        if (complement := _complement(expr, stable)) is not None:
            stable[_complement_name(name)] = complement
    return stable


def stabilize(expr: Expr, lets: Mapping[str, Expr]) -> Expr:
    """An equal expression that cancels less. `lets` comes from `stabilize_lets`."""
    if not isinstance(expr, Op):
        return expr
    if expr.operator == "-" and expr.operands[0] == ONE:
        complement = _complement(expr.operands[1], lets)
        if complement is not None:
            return complement
    if expr.operator == "**" and expr.operands[1] not in range(_FEW_TRIES):
        chance = _complement(expr.operands[0], lets)
        if chance is not None:
            return Op("none_of", (chance, stabilize(expr.operands[1], lets)))
    return Op(expr.operator, tuple(stabilize(operand, lets) for operand in expr.operands))


def plainly(expr: Expr) -> Expr:
    """An expression for reading: `stabilize` undone, and in the language's own operators."""
    if isinstance(expr, Ref) and is_complement(expr.name):
        return _one_minus(Ref(expr.name.removeprefix(_COMPLEMENT)))
    if not isinstance(expr, Op):
        return expr
    operands = tuple(map(plainly, expr.operands))
    match expr.operator:
        case "rest":
            return _one_minus(Op("+", operands))
        case "expm1":
            return Op("-", (Op("exp", operands), ONE))
        case "any_of":
            return _one_minus(Op("**", (_one_minus(operands[0]), operands[1])))
        case "none_of":
            return Op("**", (_one_minus(operands[0]), operands[1]))
        case "either":
            return _one_minus(Op("*", tuple(map(_one_minus, operands))))
    return Op(expr.operator, operands)


def is_complement(name: str) -> bool:
    """Whether `stabilize_lets` made this name up."""
    return name.startswith(_COMPLEMENT)


def _one_minus(expr: Expr) -> Expr:
    return Op("-", (ONE, expr))


def _complement_name(name: str) -> str:
    return _COMPLEMENT + name


def _complement(expr: Expr, lets: Mapping[str, Expr]) -> Expr | None:
    """1 − expr without that subtraction, for the shapes that chances of survival have."""
    match expr:
        case Ref(name) if _complement_name(name) in lets:
            return Ref(_complement_name(name))
        case Op("-", (first, second)) if first == ONE:
            return stabilize(second, lets)
        case Op("exp", (exponent,)):
            return Op("-", (ZERO, Op("expm1", (stabilize(exponent, lets),))))
        case Op("**", (base, tries)) if (chance := _complement(base, lets)) is not None:
            return Op("any_of", (chance, stabilize(tries, lets)))
        case Op("*", (only,)):
            return _complement(only, lets)
        case Op("*", factors) if factors:
            half = len(factors) // 2
            a, b = _complement(Op("*", factors[:half]), lets), _complement(Op("*", factors[half:]), lets)
            if a is not None and b is not None:
                return Op("either", (a, b))
    return None
