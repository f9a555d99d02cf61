"""Keep every command from writing over a file that it reads."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from typer import Typer

OUTPUTS = ("output", "plot")
"""The parameters that name a file to write. Every other path is read."""


def protect_inputs(app: Typer) -> None:
    """Have each command refuse, before any work, an output that is an input. Standard output counts."""
    for command in app.registered_commands:
        command.callback = command.callback and _protected(command.callback)


def _protected(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**arguments: Any) -> None:
        from bncompile.formats.output import check_not_input

        paths = {name: value for name, value in arguments.items() if isinstance(value, Path)}
        outputs = [paths.pop(name) for name in OUTPUTS if name in paths]
        for output in [*outputs, None]:
            check_not_input(output, *paths.values())
        command(**arguments)

    return run
