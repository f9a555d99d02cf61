"""Write a stream of tables as one CSV, TSV or Parquet file, holding one of them at a time."""

import io
import os
import re
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from bncompile.errors import Error, QueryError
from bncompile.formats.output import atomic_output

if TYPE_CHECKING:
    import polars as pl

Destination = str | os.PathLike[str] | None
"""A file, or standard output for None and "-"."""

SEPARATORS = {"csv": ",", "tsv": "\t"}
KINDS = (*SEPARATORS, "parquet")


def sheet_kind(path: Destination, kind: str | None = None) -> str:
    """The format asked for, or else that of the suffix; CSV without either. Call this before any long work.

    Raises if the format is unknown, or if the libraries that write it are not installed.
    """
    suffix = Path(path or "").suffix
    chosen = (kind or suffix[1:] or "csv").lower()
    if chosen not in KINDS:
        culprit = f"the format {kind!r}" if kind else f"{path}: the suffix {suffix}"
        raise QueryError(f"{culprit} is none of {', '.join(KINDS)}")
    for library in ("polars", "pyarrow") if chosen == "parquet" else ("polars",):
        if not find_spec(library):
            raise Error(f"writing {chosen} needs {library}: pip install 'bncompile[all]'")
    if chosen == "parquet" and _is_standard_output(path) and sys.stdout.isatty():
        raise QueryError("Parquet is not text: name an output file, or redirect standard output")
    return chosen


def write_sheet(chunks: Iterable["pl.DataFrame"], path: Destination = None, kind: str | None = None) -> None:
    """Write the chunks, which share their columns. For a table without rows, give one empty chunk.

    A file appears whole or not at all, even if the chunks raise. Cells are written as they are, nulls empty.
    """
    kind = sheet_kind(path, kind)
    if path is None or _is_standard_output(path):
        sys.stdout.flush()
        _write(chunks, sys.stdout.buffer, kind)
    else:
        with atomic_output(path) as file:
            _write(chunks, file, kind)


def defused(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would run it. Labels such as -1 and +ve are left alone."""
    return f"'{text}" if re.match(r"\s*(=|[-+@].*[(|!])", text, re.DOTALL) else text


def _is_standard_output(path: Destination) -> bool:
    return path is None or os.fspath(path) == "-"


def _write(chunks: Iterable["pl.DataFrame"], file: BinaryIO, kind: str) -> None:
    if kind == "parquet":
        _write_parquet(chunks, file)
        return
    for position, chunk in enumerate(chunks):
        # Through a buffer, so that a full disk or a closed pipe is Python's own OSError.
        text = io.BytesIO()
        chunk.write_csv(text, include_header=not position, separator=SEPARATORS[kind])
        file.write(text.getbuffer())


def _write_parquet(chunks: Iterable["pl.DataFrame"], file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = (chunk.to_arrow() for chunk in chunks)
    first = next(tables)
    with ParquetWriter(file, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        del first
        for table in tables:
            writer.write_table(table)
