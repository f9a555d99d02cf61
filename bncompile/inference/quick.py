"""The quick path of a compiled function, for hard evidence. Python's overhead is most of such a call.

It raises no error of its own: it gives NaN, and the general path then answers, or says what is wrong.
"""

import math
import struct
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from bncompile.backends import kernels
from bncompile.backends.function import Function, InvalidParameters
from bncompile.errors import QueryError
from bncompile.model.labels import find_state, is_missing
from bncompile.model.network import Node
from bncompile.model.rules import Array

MOST_TABULATED = 2**22
"""The floats in a function's table of answers."""
ROW_OVERHEAD = 40


def table_rows(function: Function) -> int:
    """How many answers to keep: one for every pattern of evidence if those are few, and otherwise none."""
    patterns = math.prod(len(span) + 1 for span in function.prelude.inputs.values())
    return patterns if patterns * (function.engine.columns + ROW_OVERHEAD) <= MOST_TABULATED else 0


class Codes(dict[tuple[str, object], bytes]):
    """(variable, label) → the finding as the kernel takes it, worked out when first seen."""

    MOST = 100_000

    def __init__(self, inputs: Mapping[str, Node], leaves: Mapping[str, range]) -> None:
        self.inputs, self.leaves = inputs, leaves
        self.by_type: dict[tuple[str, object, type], bytes] = {}

    def __missing__(self, item: tuple[str, object]) -> bytes:
        name, label = item
        # True, 1 and 1.0 are one key to a dict, but not one label.
        code = self.by_type.get((name, label, type(label)))
        if code is None:
            if name not in self.inputs:
                raise QueryError
            if is_missing(label) and label is not None:
                return b""
            span = self.leaves[name]
            code = b""
            if label is not None:
                state = span[find_state(self.inputs[name], label)]
                code = struct.pack(kernels.FINDING, span.start, span.stop, state)
            if isinstance(label, str | None) and len(self) < self.MOST:
                self[item] = code
            elif len(self.by_type) < self.MOST:
                self.by_type[name, label, type(label)] = code
        return code


class QuickPath(threading.local):
    """Takes coded findings, fills an array with the posteriors, and returns the log-evidence.

    It works in slots of its own, so each thread has one.
    """

    def __init__(self, function: Function) -> None:
        self.prelude, self.engine = function.prelude, function.engine
        self.answer = lambda findings, out: math.nan
        with suppress(InvalidParameters):
            self.answer = self.engine.quick_path(function.leaves({}))[0]
        self.leaves: Array | None = None

    def answer_at(self, params: Any, findings: bytes, out: Array) -> float:
        """The same, at these values of the free parameters."""
        if self.leaves is None:
            self._answer_open, self.leaves = self.engine.quick_path(self.prelude.initial)
        leaves, places = self.leaves, self.prelude.parameters
        if type(params) is not dict:
            return math.nan
        leaves[:] = self.prelude.initial
        for name, value in params.items():
            if name not in places or not isinstance(value, float) or not math.isfinite(value):
                return math.nan
            leaves[places[name]] = value
        return (
            self._answer_open(findings, out)
            if kernels.prepare(self.prelude.instructions, leaves)
            else math.nan
        )
