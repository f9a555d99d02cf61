"""The `bncompile` command. Each subcommand has a module, which imports what is heavy only when it runs."""

import atexit
import gc
import io
import os
import sys
import warnings

import typer

from bncompile.cli import (
    bounds,
    check,
    convert,
    draw,
    emit,
    estimate,
    explain,
    fit,
    mpe,
    query,
    sample,
    score,
    sensitivity,
    solve,
    symbolic,
)
from bncompile.cli.outputs import protect_inputs
from bncompile.errors import Error

app = typer.Typer(
    help="Compile discrete Bayesian networks into posteriors, formulas and source code.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(query.query)
app.command()(symbolic.symbolic)
app.command()(explain.explain)
app.command()(score.score)
app.command()(emit.emit)
app.command()(bounds.bounds)
app.command()(mpe.mpe)
app.command()(sensitivity.sensitivity)
app.command()(solve.solve)
app.command()(fit.fit)
app.command()(sample.sample)
app.command()(estimate.estimate)
app.command()(draw.draw)
app.command()(check.check)
app.command()(convert.convert)
protect_inputs(app)


def main() -> None:
    """Run a command. Bad input exits with 2 and a message."""
    # Collecting among the libraries' many objects, as they load and at exit, takes a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        try:
            app(prog_name="bncompile")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        _exit_without_flushing(141)
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}", file=sys.stderr)
        _exit_without_flushing(2)


def _exit_without_flushing(status: int) -> None:
    """Python flushes standard output as it exits, which would fail once more."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
