"""The `.bn` language: text to `Network` and back, and the questions of the command line."""

from bncompile.formats.language.networks import parse

__all__ = ["parse"]
