"""The arithmetic in the entries of parametric BIF, by `grammar/entry.lark`."""

from collections.abc import Container

from lark import ParseTree, Token, UnexpectedInput

from bncompile.formats.grammars import load_parser
from bncompile.formats.limits import MOST_ENTRY_LENGTH, MOST_NESTING
from bncompile.formats.numbers import checked_floats, floats
from bncompile.model.building import Blame
from bncompile.model.expressions import ZERO, Expr, Op, Ref, decimal


def parse_entry(text: str, blame: Blame, parameters: Container[str]) -> Expr:
    """An expression over the declared parameters, or an exact number."""

    def convert(tree: ParseTree | Token, depth: int) -> Expr:
        if isinstance(tree, Token):
            if tree.type == "NUMBER":
                return decimal(checked_floats([tree], blame).item())
            if tree not in parameters:
                raise blame(f"{str(tree)!r} is neither a number nor a declared parameter")
            return Ref(str(tree))
        if depth > MOST_NESTING:
            raise blame(f"the brackets are nested past the limit of {MOST_NESTING}")
        # A chain such as a - b + c - d becomes (a + c) - (b + d), so that its length adds no depth.
        join, undo = ("*", "/") if tree.data == "product" else ("+", "-")
        operands: dict[str, list[Expr]] = {join: [], undo: []}
        sign = join
        for child in tree.children:
            if isinstance(child, Token) and child in operands:
                sign = child
            else:
                operands[sign].append(convert(child, depth + (tree.data in ("group", "signed"))))
        result = _joined(join, operands[join] or [ZERO])
        return Op(undo, (result, _joined(join, operands[undo]))) if operands[undo] else result

    try:
        return decimal(floats([text]).item())
    except ValueError:
        text = text.strip()
    if len(text) > MOST_ENTRY_LENGTH:
        raise blame(f"an entry is no number, and is past the limit of {MOST_ENTRY_LENGTH:,} characters")
    try:
        return convert(load_parser("entry").parse(text), 0)
    except UnexpectedInput:
        raise blame(f"syntax error: expected a number or an expression, found {text[:40]!r}") from None


def _joined(operator: str, operands: list[Expr]) -> Expr:
    return operands[0] if len(operands) == 1 else Op(operator, tuple(operands))
