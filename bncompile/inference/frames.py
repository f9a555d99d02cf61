"""The libraries' tables, behind one small interface."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bncompile.errors import QueryError
from bncompile.model.rules import Array

FEW_ROWS = 200
"""Up to here, a loop in Python costs less than calling a library."""
FEW_LABELS = 12
"""Up to here, comparing a column with each label is faster than hashing its cells."""


class Frame(NamedTuple):
    """A table, by the position of each column.

    `labels` gives a column's distinct labels and each row's position among them, or −1 where it is null.
    `like` makes a table of the same kind from names and a row of floats for each; NaN becomes null.
    `place` names a row in a message, and `decimal` is the mark that numbers in text usually have.
    """

    names: Sequence[object]
    rows: int
    labels: Callable[[int], tuple[list[Any], Array]]
    like: Callable[[Sequence[str], Array], Any]
    cells: Callable[[int], Array]
    place: Callable[[int], str] = "row {}".format
    decimal: str = "."


def frame_of(table: Any) -> Frame:
    """The interface to a pandas, polars or pyarrow table, or a dict of arrays."""
    if isinstance(table, Frame):
        return table
    for library, kinds, adapt in (
        ("pandas", ["DataFrame"], _from_pandas),
        ("polars", ["DataFrame"], _from_polars),
        ("pyarrow", ["Table", "RecordBatch"], _from_arrow),
    ):
        if library in sys.modules and any(isinstance(table, getattr(sys.modules[library], k)) for k in kinds):
            return adapt(table)
    if isinstance(table, Mapping):
        return _from_dict(table)
    raise QueryError(
        f"batch takes a pandas, polars, pyarrow or Dask table, or a dict of arrays, not a {type(table).__name__}"
    )


def _factorize(column: Any) -> tuple[list[Any], Array]:
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype):
        categorical = getattr(column, "array", column)
        return list(categorical.categories.to_numpy()), categorical.codes
    try:
        codes, labels = pd.factorize(column)
    except TypeError:
        raise QueryError("a cell holds a list, a set or a dict; a table takes only labels") from None
    return list(np.asarray(labels)), codes


def _from_pandas(table: Any) -> Frame:
    import pandas as pd

    names = table.columns.tolist()

    def column(position: int) -> Any:
        return table[names[position]] if table.columns.is_unique else table.iloc[:, position]

    return Frame(
        names,
        len(table),
        lambda position: _factorize(column(position)),
        lambda names, values: pd.DataFrame(values.T, table.index, names, copy=False),
        lambda position: column(position).to_numpy(na_value=np.nan),
    )


def _from_polars(table: Any) -> Frame:
    import polars as pl

    def labels(position: int) -> tuple[list[Any], Array]:
        column = table.to_series(position)
        if isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum):
            return _polars_labels(column)
        return _factorize(column.to_numpy())

    def like(names: Sequence[str], values: Array) -> Any:
        return pl.DataFrame([pl.Series(name, row, nan_to_null=True) for name, row in zip(names, values)])

    def cells(position: int) -> Array:
        column = table.to_series(position)
        if isinstance(column.dtype, pl.String):
            numbers = column.cast(pl.Float64, strict=False)
            column = numbers if numbers.null_count() == column.null_count() else column
        return column.to_numpy()

    return Frame(table.columns, table.height, labels, like, cells)


def _polars_labels(column: Any, guess: bool = True) -> tuple[list[Any], Array]:
    import polars as pl

    if len(column) <= FEW_ROWS:
        seen = {None: -1}
        codes = np.array([seen.setdefault(cell, len(seen) - 1) for cell in column.to_list()], np.int32)
        return list(seen)[1:], codes
    if guess and isinstance(column.dtype, pl.String) and len(column) > 50 * FEW_ROWS:
        common = [cell for cell in dict.fromkeys(column.head(FEW_ROWS).to_list()) if cell is not None]
        if 0 < len(common) <= FEW_LABELS:
            return _polars_labels_among(column, common)
    if not isinstance(column.dtype, pl.Enum):
        column = column.cast(pl.Enum(column.unique(maintain_order=True).drop_nulls().cast(pl.String)))
    return column.dtype.categories.to_list(), column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


def _polars_labels_among(column: Any, common: list[str]) -> tuple[list[Any], Array]:
    """The labels of a column in which most cells are likely to be among the common ones."""
    codes = np.zeros(len(column), np.int8)
    for code, label in enumerate(common, 1):
        codes += column.eq_missing(label).to_numpy().view(np.int8) * np.int8(code)
    if np.count_nonzero(codes) + column.null_count() == len(column):
        return common, codes - 1
    others = np.flatnonzero((codes == 0) & column.is_not_null().to_numpy())
    rare, rare_codes = _polars_labels(column.gather(others), guess=False)
    all_codes = codes.astype(np.int32) - 1
    all_codes[others] = rare_codes + len(common)
    return common + rare, all_codes


def _from_arrow(table: Any) -> Frame:
    import pyarrow as pa

    def labels(position: int) -> tuple[list[Any], Array]:
        column = table.column(position)
        if not (pa.types.is_dictionary(column.type) or column.type in (pa.string(), pa.large_string())):
            return _factorize(cells(position))
        column = column.dictionary_encode()
        column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        return column.dictionary.to_pylist(), column.indices.cast(pa.int32()).fill_null(-1).to_numpy()

    def like(names: Sequence[str], values: Array) -> Any:
        return type(table).from_arrays([pa.array(row, from_pandas=True) for row in values], names=list(names))

    def cells(position: int) -> Array:
        return table.column(position).to_numpy(zero_copy_only=False)

    return Frame(table.column_names, table.num_rows, labels, like, cells)


def _from_dict(table: Mapping[object, Any]) -> Frame:
    columns = [
        column if isinstance(getattr(column, "dtype", None), np.dtype) else np.array(column, object)
        for column in table.values()
    ]
    if {column.ndim for column in columns} - {1} or len({len(column) for column in columns}) > 1:
        shapes = ", ".join(f"{name}: {column.shape}" for name, column in zip(table, columns))
        raise QueryError(f"the columns must be flat and equally long, but their shapes are {shapes}")
    return Frame(
        list(table),
        len(columns[0]) if columns else 0,
        lambda position: _factorize(columns[position]),
        lambda names, values: dict(zip(names, values)),
        lambda position: np.asarray(columns[position]),
    )
