import pytest
from formats import samples

from bncompile import ModelError, QueryError
from bncompile.formats.evidence import read_evidence


@pytest.fixture
def evidence(read, tmp_path):
    def evidence(text):
        (tmp_path / "seen").write_text(text)
        return read_evidence(tmp_path / "seen", read(samples.bif(), "bif"))

    return evidence


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 1 2 3 0", {"B": "b2", "C": "yes"}),
        ("1\n2 1 2 3 0\n", {"B": "b2", "C": "yes"}),
        ("1\n2 0", {"D": "d0"}),
        ("0", {}),
        ("1 0", {}),
        (
            '{"A": "a0", "B": ["b0", "b2"], "C": {"yes": 3, "no": 1}, "D": null}',
            {"A": "a0", "B": {"b0", "b2"}, "C": {"yes": 3, "no": 1}, "D": None},
        ),
    ],
)
def test_layouts(evidence, text, expected):
    assert evidence(text) == expected


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("2\n1 0 0\n1 1 1", ModelError, "a single sample"),
        ("1 2 0 0 1", ModelError, "cut off"),
        ("2 0 0 0 1", ModelError, "two states"),
        ("1 4 0", QueryError, "unknown variable 4"),
        ("1 0 2", QueryError, "unknown state 2"),
        ('{"AA": "a0"}', QueryError, "did you mean 'A'"),
        ('{"A": "a2"}', QueryError, "A has no state 'a2'"),
        ('{"A": {"a0": -1}}', QueryError, "likelihood"),
        ('{"A": "a0", "A": "a1"}', ModelError, "given twice"),
        ('{"A": [[]]}', ModelError, "only states"),
        ('{\n"A": a0}', ModelError, "2:6: syntax error"),
        ("[]", ModelError, "JSON object"),
        pytest.param("[" * 100_000, ModelError, "nested too deeply", id="deep"),
    ],
)
def test_refusals(evidence, text, error, message):
    with pytest.raises(error, match=f"seen.*{message}"):
        evidence(text)
