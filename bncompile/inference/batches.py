"""Scoring a table: from its columns of labels, through a compiled function, to columns of posteriors."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from bncompile.backends.function import Coded, Function, InvalidParameters
from bncompile.errors import QueryError, listing
from bncompile.inference.arguments import explain_invalid, read_values
from bncompile.inference.frames import Frame, frame_of
from bncompile.model.labels import find_state, is_missing
from bncompile.model.network import Network, Node
from bncompile.model.rules import Array
from bncompile.model.valuation import Params
from bncompile.planning.pruning import Question

MISSING_MARKERS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?"})
"""What a cell may say for "unobserved", unless the variable has such a state."""


def score(question: Question, function: Function, table: Any, params: Params | None, log_scale: float) -> Any:
    """A table of the same kind, with a column for each state of each target, and the log-evidence."""
    frame, valuation = frame_of(table), question.valuation
    net, values = valuation.net, read_values(valuation, params)
    inputs = match_columns(frame.names, question.inputs, net)
    parameters = match_columns(frame.names, valuation.free, net)
    if (question.inputs or valuation.free) and not inputs and not parameters:
        raise QueryError(
            f"no column of the table is an input: it has {listing(frame.names) or 'no columns'}, "
            f"and this function takes {listing([*question.inputs, *valuation.free])}"
        )
    if both := [name for name in parameters if name in values or parameters[name] in inputs.values()]:
        raise QueryError(
            f"parameter {both[0]} is ambiguous: its column is also an input, or is also in params"
        )
    evidence = {name: _coded(frame, column, net.nodes[name]) for name, column in inputs.items()}
    varying = {
        name: _numbers(frame, column, valuation.values.get(name)) for name, column in parameters.items()
    }
    try:
        out = function.answer_rows(frame.rows, evidence, varying, values, {})
    except InvalidParameters as invalid:
        of_row = {name: float(column[invalid.row]) for name, column in varying.items() if frame.rows}
        error = explain_invalid(valuation, function.prelude, values | of_row)
        raise QueryError(f"row {invalid.row}: {error}" if of_row else str(error)) from None
    if log_scale:
        out[-1] += log_scale
    names = [f"P({name}={state})" for (name,) in question.targets for state in net.nodes[name].states]
    return frame.like([*names, "log_evidence"], out)


def match_columns(columns: Sequence[object], wanted: Collection[str], net: Network) -> dict[str, int]:
    """The position of the column for each wanted name: spelled exactly or, failing that, but for case and spaces."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for position, column in enumerate(map(str, columns)):
        if column in net.nodes or column in net.parameters:
            exact.setdefault(column, []).append(position)
        else:
            loose.setdefault(_loosely(column), []).append(position)
    found: dict[str, int] = {}
    for name in wanted:
        positions = exact.get(name) or (loose.get(_loosely(name), []) if loose else [])
        if len(positions) > 1:
            raise QueryError(f"the table has {len(positions)} columns for {name}")
        if positions:
            if name not in exact:
                alike = [
                    n
                    for n in (*net.nodes, *net.parameters)
                    if _loosely(n) == _loosely(name) and n not in exact
                ]
                if len(alike) > 1:
                    raise QueryError(f"the column {columns[positions[0]]!r} could be {' or '.join(alike)}")
            found[name] = positions[0]
    return found


def _loosely(name: str) -> str:
    return "".join(name.split()).casefold()


def _coded(frame: Frame, column: int, node: Node) -> Coded:
    labels, codes = frame.labels(column)
    states = np.full(len(labels) + 1, -1, np.int32)
    for position, label in enumerate(labels):
        try:
            states[position] = -1 if is_missing(label) else find_state(node, label, in_table=True)
        except QueryError as error:
            is_marker = str(label).strip().casefold() in MISSING_MARKERS
            # A categorical column may list labels that no row has.
            if not is_marker and (codes == position).any():
                row = np.argmax(codes == position)
                raise QueryError(f"row {row}, column {frame.names[column]!r}: {error}") from None
    return Coded(codes, states)


def _numbers(frame: Frame, column: int, default: Any) -> Array:
    """A parameter's column. An empty cell stands for its usual value."""
    try:
        numbers = np.asarray(frame.cells(column), float)
    except (TypeError, ValueError) as error:
        raise QueryError(
            f"column {frame.names[column]!r} is a parameter and must hold numbers: {error}"
        ) from None
    if default is not None and np.isnan(numbers).any():
        return np.where(np.isnan(numbers), float(default), numbers)
    return numbers
