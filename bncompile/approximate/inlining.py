"""Helpers for loops over many tiny tables, where passing a tuple of arrays costs more than the arithmetic."""

from bncompile.native import F, kernel


def inlined(function: F) -> F:
    """Like `helper`, but its body takes the place of each call."""
    return kernel(function, forceinline=True, no_cpython_wrapper=True, _nrt=False)
