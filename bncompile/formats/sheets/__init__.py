"""Tables of rows in files: CSV, TSV, Parquet and xlsx."""

from importlib.util import find_spec

from bncompile.errors import Error


def require(library: str, purpose: str) -> None:
    """Raise unless an optional library is installed."""
    if not find_spec(library):
        raise Error(f"{purpose} needs {library}: pip install 'bncompile[all]'")
