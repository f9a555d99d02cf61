"""`f.batch` reads cells as `score` does, by whichever route a table's size and kind take."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bncompile as bn

CLAIM = {"None": 0.1, "NA": 0.3, None: 0.32, "très bien": 0.7, " n/a": 0.32, "NONE ": 0.1}
KINDS = [
    dict,
    pd.DataFrame,
    pl.DataFrame,
    pa.table,
    lambda columns: pl.DataFrame(columns).cast(pl.Categorical),
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("repeats", [1, 100, 5000])
def test_labels_that_first_appear_late(network, kind, repeats):
    f = bn.compile(bn.load(network), "Claim")
    labels = ["None", "NA", None] * repeats + list(CLAIM)
    for column in (labels, labels[:-3]):
        got = np.asarray(f.batch(kind({"Cover": column}))["P(Claim=true)"])
        np.testing.assert_allclose(got, [CLAIM[label] for label in column])
    with pytest.raises(bn.QueryError, match=f"row {len(labels)}, column 'Cover'"):
        f.batch(kind({"Cover": [*labels, "what"]}))


@pytest.mark.parametrize("kind", KINDS[:4])
def test_numbers_as_text(network, kind):
    f = bn.compile(bn.load(network), "Letter", free="sure")
    got = f.batch(kind({"sure": ["0.5", " 0,25", "NA", None]}))["P(Letter=true)"]
    np.testing.assert_allclose(np.asarray(got), 0.32 * np.array([0.5, 0.25, 0.8, 0.8]))


def test_a_marker_that_could_be_either_of_two_states_is_refused():
    f = bn.compile(bn.parse('A ~ {"None": 0.5, "NONE": 0.5}'), [])
    with pytest.raises(bn.QueryError, match="ambiguous"):
        f.batch({"A": ["none"]})
