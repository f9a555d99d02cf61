"""Warnings that a file was read, or written, with a difference that the user should know of."""

import sys
import warnings
from itertools import takewhile
from traceback import walk_stack


class FormatWarning(UserWarning):
    """A dialect's layout replaced the format's own, or the format could not hold something."""


def warn(message: str) -> None:
    """Warn at the user's own call."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    ours = list(takewhile(lambda module: module.startswith("bncompile."), modules))
    warnings.warn(message, FormatWarning, stacklevel=len(ours) + 1)


def warn_of_dialect(file: str, layout: str) -> None:
    warn(f"{file}: the tables were read {layout}, against the format's own order")
