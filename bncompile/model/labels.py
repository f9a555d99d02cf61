"""Which state a user's label means."""

import math
import numbers
from decimal import Decimal, InvalidOperation
from typing import Protocol
from unicodedata import normalize

import numpy as np

from bncompile.errors import QueryError, listing, suggestion
from bncompile.model.network import true_state


class Labelled(Protocol):
    """Anything with a name and states."""

    @property
    def name(self) -> str: ...
    @property
    def states(self) -> tuple[str, ...]: ...


def is_missing(label: object) -> bool:
    """Whether the label means "unobserved": None, NaN, or pandas' NA."""
    if isinstance(label, float | np.floating):
        return math.isnan(label)
    return label is None or type(label).__name__ in ("NAType", "NaTType")


def find_state(node: Labelled, label: object, *, in_table: bool = False) -> int:
    """The position of the state with this label, or with its one unambiguous spelling."""
    if isinstance(label, np.generic):
        label = float(str(label)) if isinstance(label, np.floating) else label.item()
    if isinstance(label, str) and label in node.states:
        return node.states.index(label)
    if isinstance(label, str | numbers.Number):
        if str(label) in node.states:
            return node.states.index(str(label))
        spelling = _spelling(label)
        matches = [position for position, state in enumerate(node.states) if _spelling(state) == spelling]
        if len(matches) == 1:
            return matches[0]
        if matches:
            either = " or ".join(repr(node.states[position]) for position in matches)
            raise QueryError(f"{label!r} is ambiguous for {node.name}: it could be {either}")
        true = true_state(node.states)
        if true is not None and spelling in (0, 1):
            if in_table:
                return true if spelling == 1 else 1 - true
            raise QueryError(
                f"{node.name} has no state {label!r}; write True or False, as a number could mean a position"
            )
    hint = suggestion(label, node.states) or "."
    raise QueryError(f"{node.name} has no state {label!r}{hint} Its states are {listing(node.states, 12)}")


def _spelling(label: object) -> str | Decimal:
    """What is left of a label when case, outer spaces and the form of a number or an accent do not count."""
    text = normalize("NFC", str(label).strip().casefold())
    try:
        # Decimal would read the state 1_5, which files use for 1.5, as fifteen.
        number = Decimal(text.replace("_", "?"))
    except InvalidOperation:
        return text
    return number if number.is_finite() else text
