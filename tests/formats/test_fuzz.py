"""A damaged file gives a `ModelError` or a valid network, and nothing else."""

import re
from contextlib import suppress

import numpy as np
import pytest
from formats import samples
from hypothesis import given, settings
from hypothesis import strategies as st

from bncompile import ModelError, QueryError
from bncompile.formats.evidence import read_evidence
from bncompile.model.rules import Table

SEEDS = {
    **samples.TEXTS,
    "xdsl": samples.xdsl(more=samples.NOISY_MAX + samples.DETERMINISTIC),
    "pbif": samples.PARAMETRIC,
    "table.bif": samples.bif(f"table {samples.join(samples.CHILD_SLOWEST)};"),
}
ODD = [*'{}()[]<>;,|="\\/%#&*-+ \n\0é²', "", "/*", "//", "0", "-1", "1e308", "1e999", "nan", "9" * 5000]


@st.composite
def damaged(draw, text):
    """The text with a few tokens replaced, repeated or removed."""
    tokens = re.findall(r"[\w.]+|\W", text)
    places = st.integers(0, len(tokens) - 1)
    pieces = st.sampled_from(ODD) | st.sampled_from(sorted(set(tokens)))
    for _ in range(draw(st.integers(1, 3))):
        start, length = draw(places), draw(st.sampled_from([0, 1, 1, 1, 2, 9, 40]))
        tokens[start : start + length] = [draw(pieces)]
    return "".join(tokens)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", SEEDS)
@settings(derandomize=True, max_examples=200)
@given(data=st.data())
def test_damaged_network(read, suffix, data):
    try:
        net = read(data.draw(damaged(SEEDS[suffix])), suffix)
    except ModelError as error:
        assert f"file.{suffix}" in str(error)
        return
    for node in net.nodes.values():
        sizes = [len(net.states(parent)) for parent in node.parents]
        if isinstance(node.rule, Table):
            entries = node.rule.entries
            assert entries.shape == (np.prod(sizes), len(set(node.states)))
            if entries.dtype != object:
                assert entries.min() >= 0 and abs(entries.sum(axis=1) - 1).max() < 1.1e-5


@settings(derandomize=True, max_examples=200)
@given(text=damaged('{"A": ["a0", "a1"], "B": {"b0": 0.5}, "C": null}') | damaged("1\n2 0 1 3 0"))
def test_damaged_evidence(read, tmp_path_factory, text):
    net, path = read(samples.bif(), "bif"), tmp_path_factory.getbasetemp() / "evidence"
    path.write_bytes(text.encode())
    with suppress(ModelError, QueryError):
        assert set(read_evidence(path, net)) <= set(net.variables)
