"""Rewrite 1 − x so that it keeps its digits where x is nearly 1."""

from collections.abc import Mapping

from bncompile.model.expressions import ONE, ZERO, Expr, Op, Ref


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
    return Op(expr.operator, tuple(stabilize(operand, lets) for operand in expr.operands))


def _complement_name(name: str) -> str:
    return f"1 - {name}"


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
