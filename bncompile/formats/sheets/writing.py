"""Write a stream of tables as one CSV, TSV or Parquet file, holding one of them at a time."""

import gzip
import io
import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from bncompile.errors import QueryError
from bncompile.formats.output import atomic_output
from bncompile.formats.sheets import require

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
    suffix = Path(re.sub(r"(?i)\.gz$", "", os.fspath(path or ""))).suffix
    chosen = (kind or suffix[1:] or "csv").lower()
    if chosen not in KINDS:
        culprit = f"the format {kind!r}" if kind else f"{path}: the suffix {suffix}"
        raise QueryError(f"{culprit} is none of {', '.join(KINDS)}")
    for library in ("polars", "pyarrow") if chosen == "parquet" else ("polars",):
        require(library, f"writing {chosen}")
    if chosen == "parquet" and _is_standard_output(path) and sys.stdout.isatty():
        raise QueryError("Parquet is not text: name an output file, or redirect standard output")
    return chosen


def write_sheet(
    chunks: Iterable["pl.DataFrame"],
    path: Destination = None,
    kind: str | None = None,
    header: Sequence[str] | None = None,
) -> None:
    """Write the chunks, which share their columns. For a table without rows, give one empty chunk.

    A file appears whole or not at all, even if the chunks raise. Cells are written as they are, nulls empty.
    It is gzipped if its name ends in .gz. In text, `header` replaces the columns' names, and may repeat one.
    """
    kind = sheet_kind(path, kind)
    if path is None or _is_standard_output(path):
        sys.stdout.flush()
        _write(chunks, sys.stdout.buffer, kind, header)
    else:
        with atomic_output(path) as file, _packing(file, path) as stream:
            _write(chunks, stream, kind, header)


def defused(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would run it. Labels such as -1 and +ve are left alone."""
    return f"'{text}" if re.match(r"\s*(=|[-+@].*[(|!])", text, re.DOTALL) else text


def _is_standard_output(path: Destination) -> bool:
    return path is None or os.fspath(path) == "-"


def _packing(file: BinaryIO, path: str | os.PathLike[str]) -> Any:
    is_packed = os.fspath(path).lower().endswith(".gz")
    return gzip.GzipFile("", "wb", 1, file, mtime=0) if is_packed else nullcontext(file)


def _write(chunks: Iterable["pl.DataFrame"], file: BinaryIO, kind: str, header: Sequence[str] | None) -> None:
    import polars as pl

    if kind == "parquet":
        _write_parquet(chunks, file)
        return
    for position, chunk in enumerate(chunks):
        # Through a buffer, so that a full disk or a closed pipe is Python's own OSError.
        text = io.BytesIO()
        try:
            if not position:
                names = pl.DataFrame([[name or None] for name in header or chunk.columns], orient="col")
                names.write_csv(text, include_header=False, separator=SEPARATORS[kind])
            chunk.write_csv(text, include_header=False, separator=SEPARATORS[kind])
        except pl.exceptions.PolarsError as error:
            raise QueryError(f"{kind} cannot hold these columns, but Parquet can: {error}") from None
        unwritten = text.getbuffer()
        while unwritten:  # Standard output without a buffer may take only a part, and say nothing.
            unwritten = unwritten[file.write(unwritten) :]


def _write_parquet(chunks: Iterable["pl.DataFrame"], file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = (chunk.to_arrow() for chunk in chunks)
    first = next(tables)
    with ParquetWriter(file, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        del first
        for table in tables:
            writer.write_table(table)
