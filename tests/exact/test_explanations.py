"""Most probable explanations by elimination."""

import math
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import findings, interventions, models, subsets

import bncompile as bn

COMMUTE = """Road ~ {north: 0.4, east: 0.35, west: rest}
Mode | Road {
  north -> {bus: 0.3, car: 0.3, bike: 0.4}
  east  -> {bus: 0.1, car: 0.8, bike: 0.1}
  west  -> {bus: 0.96, car: 0.02, bike: 0.02}
}
Late | Mode { bus -> 0.1; car -> 0.45; bike -> 0.5 }"""


@settings(max_examples=300)
@given(models(), st.data())
def test_agrees_with_enumeration(model, data):
    evidence, do = data.draw(findings(model)), data.draw(interventions(model))
    over = data.draw(st.none() | subsets(list(model.states), 4))
    worlds = model.worlds(evidence, do)
    if not worlds:
        with pytest.raises(bn.ImpossibleEvidence):
            bn.mpe(bn.parse(model.text), evidence, over, do=do)
        return
    found = bn.mpe(bn.parse(model.text), evidence, over, do=do)
    if over is None:
        hard = {name for name, finding in evidence.items() if isinstance(finding, str)}
        assert set(model.states) - set(evidence) <= set(found.assignment) <= set(model.states) - hard
    else:
        assert list(found.assignment) == over
    weights = Counter()
    for world, weight in worlds:
        weights[tuple(world[name] for name in found.assignment)] += weight
    assert weights[tuple(found.assignment.values())] == max(weights.values())
    assert found.probability == pytest.approx(float(max(weights.values()) / weights.total()), rel=1e-12)
    assert found.log_evidence == pytest.approx(math.log(weights.total()), abs=1e-12)


@pytest.mark.parametrize(
    ("over", "states", "probability"),
    [
        (None, ["west", "bus", "false"], 0.216),
        (["Road", "Mode"], ["east", "car"], 0.28),
        (["Road"], ["north"], 0.4),
    ],
)
def test_it_depends_on_what_is_summed_out(over, states, probability):
    found = bn.mpe(bn.parse(COMMUTE), over=over)
    assert (list(found.assignment.values()), found.probability) == (states, pytest.approx(probability))


def test_tied_explanations_are_not_mixed():
    found = bn.mpe(bn.parse("A ~ 0.5\nB ~ 0.5\nOdd = A xor B"), {"Odd": True})
    assert sorted(found.assignment.values()) == ["false", "true"]


def test_a_long_chain_below_the_range_of_floats():
    links = "for i in 1..3000 { X[i] | X[i - 1] { true -> 0.6; false -> 0.45 } }"
    found = bn.mpe(bn.parse(f"X[0] ~ 0.5\n{links}"), {"X[0]": True})
    assert set(found.assignment.values()) == {"true"}
    assert found.log_probability == pytest.approx(3000 * math.log(0.6))
    assert "e-666" in str(found)


def test_wide_gates():
    causes = "for i in 1..300 { X[i] ~ 0.001 * i }\n"
    found = bn.mpe(bn.parse(causes + "Y = atleast(2, X)"), {"Y": True})
    assert [name for name, state in found.assignment.items() if state == "true"] == ["X[299]", "X[300]"]
    noisy = bn.parse(causes + f"Y ~ noisy_or({', '.join(f'X[{i}]: 0.5' for i in range(1, 301))})")
    found = bn.mpe(noisy, {"Y": True})
    # A second cause would raise P(Y) by half, at odds of under 3 to 7.
    assert [name for name, state in found.assignment.items() if state == "true"] == ["X[300]"]


def test_an_exact_probability_counts_soft_evidence():
    net = bn.parse("A ~ 0.3\nB | A { true -> 0.9; false -> 0.2 }")
    found = bn.mpe(net, {"B": {"true": 1, "false": 0.5}}, exact=True)
    # The weights of the four worlds are 0.27, 0.015, 0.14 and 0.28.
    assert (found.assignment, found.probability) == ({"A": "false", "B": "false"}, Fraction(280, 705))
