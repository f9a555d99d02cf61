"""Lists of numbers: reading them in bulk, and the orders in which formats lay out a table."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np

from bncompile.model.building import Blame, Family
from bncompile.model.rows import faulty_rows
from bncompile.model.rules import Array


def floats(words: Sequence[str]) -> Array:
    """The numbers that the words spell. Raises `ValueError` if one is no finite number."""
    numbers = np.fromiter(map(float, words), float, len(words))
    if not np.isfinite(numbers).all() or "_" in "".join(words):  # Python reads 0_1 as 1.
        raise ValueError
    return numbers


def read_numbers(text: str, blame: Blame, separators: str = ",") -> Array:
    """The numbers in a text, between white space and separators."""
    for separator in separators:
        text = text.replace(separator, " ")
    return checked_floats(text.split(), blame)


def checked_floats(words: Sequence[str], blame: Blame) -> Array:
    """The numbers that the words spell, or an error that names the first word that is none."""
    try:
        return floats(words)
    except ValueError:
        while len(words) > 1:
            first, second = words[: len(words) // 2], words[len(words) // 2 :]
            words = second if are_numbers(first) else first
        raise blame(f"expected a finite number, found {words[0][:30]!r}") from None


def are_numbers(words: Sequence[str]) -> bool:
    try:
        floats(words)
    except ValueError:
        return False
    return True


def child_slowest(family: Family, numbers: Array) -> Array:
    """The rows of a table whose axes are: the child, then the parents."""
    return family.rows(numbers).reshape(len(family.states), -1).T


def first_parent_fastest(family: Family, rows: Array) -> Array:
    """Rows in which the first parent runs fastest, put in the standard order."""
    # One-state parents move nothing, and there may be more of them than numpy has axes.
    sizes = [size for size in reversed(family.sizes) if size > 1]
    return rows[np.arange(len(rows)).reshape(sizes).T.ravel()]


def all_distributions(tables: Iterable[Array]) -> bool:
    """Whether every row of every table sums to 1."""
    return not any(faulty_rows(rows).size for rows in tables)


def warn_of_dialect(file: str, layout: str) -> None:
    """Say that a dialect's layout has replaced the format's own."""
    warnings.warn(f"{file}: the tables were read {layout}, against the format's own order", stacklevel=2)
