"""What a compiled function takes, what it refuses, and that one call leaves nothing behind for the next."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import bncompile as bn

TEST = """param ill = 0.01 in [0, 0.5], hit = 0.9, false_alarm = 0.05
Ill ~ ill
Test | Ill { true -> hit; false -> false_alarm }
Fever | Ill { true -> 0.7; false -> 0.1 }"""


def by_hand(ill=0.01, hit=0.9, false_alarm=0.05):
    return ill * hit / (ill * hit + (1 - ill) * false_alarm)


@pytest.fixture(scope="module")
def f():
    return bn.compile(bn.parse(TEST), "Ill", ["Test"], free=["ill", "hit"])


@pytest.mark.parametrize("ill", [0.25, np.float64(0.25), np.float32(0.25), Fraction(1, 4)])
def test_parameters_hold_for_one_call(f, ill):
    for params in ({"ill": ill}, None, {"hit": 0.5}, {}, {"hit": 1, "ill": ill}):
        assert f({"Test": True}, params)["Ill"][True] == pytest.approx(by_hand(**params or {}), rel=1e-7)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"ill": 0.6}, r"ill = 0.6 is outside its range \[0, 0.5\]"),
        ({"hit": 1.5}, "in a row of Test, with hit = 1.5"),
        ({"hit": float("nan")}, "must be a finite number"),
        ({"hit": "0.5"}, "must be a finite number"),
        ({"hit": True}, "must be a finite number"),
        ({"false_alarm": 0.1}, "was fixed when compiling"),
        ({"hti": 0.5}, "unknown parameter 'hti'.*hit"),
        ([0.1, 0.2], "params must be a dict"),
    ],
)
def test_bad_parameters_are_named_and_spoil_no_later_call(f, params, message):
    with pytest.raises(bn.QueryError, match=message):
        f({"Test": True}, params)
    assert f({"Test": True}, {"ill": 0.2})["Ill"][True] == pytest.approx(by_hand(ill=0.2))


def test_only_inputs_may_be_observed(f):
    with pytest.raises(bn.QueryError, match="Fever is not an input of this function; its inputs are Test"):
        f({"Fever": True})


def test_a_kept_answer_cannot_be_overwritten(f):
    for _ in range(3):
        answer = f({"Test": "true"})
        assert answer.array[0] == pytest.approx(by_hand())
        answer.array[:] = 7


def test_a_parameter_with_no_value_must_be_given():
    f = bn.compile(bn.parse("param q\nX ~ q"), free="q")
    with pytest.raises(bn.QueryError, match="need a value: q"):
        f()
    with pytest.raises(bn.QueryError, match="need a value: q"):
        f({}, {})
    assert f(params={"q": 0.25})["X"][True] == 0.25


def test_parameters_that_make_the_evidence_impossible():
    with pytest.raises(bn.ImpossibleEvidence):
        bn.compile(bn.parse(TEST), "Ill", free=["hit", "false_alarm"])(
            {"Test": True}, {"hit": 0.0, "false_alarm": 0.0}
        )


def test_targets_are_no_inputs_by_default():
    net = bn.parse(TEST)
    assert bn.compile(net, "Ill").inputs == ("Test", "Fever")
    assert bn.compile(net).inputs == bn.compile(net).targets == net.variables


@pytest.mark.parametrize("scale", [1, 1e-300, 1e300, np.float64(7)])
def test_likelihoods_count_on_any_scale(f, scale):
    answer = f({"Test": {"false": scale, "true": 3 * scale}})
    ill, well = 0.01 * (3 * 0.9 + 0.1), 0.99 * (3 * 0.05 + 0.95)
    assert answer["Ill"][True] == pytest.approx(ill / (ill + well))
    assert answer.log_evidence == pytest.approx(np.log(ill + well) + np.log(scale))
    assert f({"Test": {"true": scale}})["Ill"][True] == pytest.approx(by_hand())
    assert f(params={})["Ill"][True] == pytest.approx(0.01)


@pytest.mark.parametrize(
    "likelihoods",
    [{}, {"true": 0.0}, {"true": -1.0, "false": -2.0}, {"true": 1.0, "false": -0.1}, {"ture": 1.0}]
    + [{"true": bad, "false": 1.0} for bad in (np.nan, np.inf, "1", 10**400)],
)
def test_bad_likelihoods_are_refused(f, likelihoods):
    with pytest.raises(bn.QueryError, match="Test"):
        f({"Test": likelihoods})


@pytest.mark.parametrize("repeats", [1, 500])
def test_equal_labels_of_different_types_stay_apart_in_a_column(repeats):
    f = bn.compile(bn.parse('A ~ {"1": 0.3, "1.0": 0.1, "True": rest}'), [])
    cells = [kind(1) for _ in range(repeats) for kind in (int, float, bool)]
    expected = [0.3, 0.1, 0.6] * repeats + [1, 1]
    assert np.exp(f.batch({"A": [*cells, None, np.nan]})["log_evidence"]) == pytest.approx(expected)


def test_results_without_targets_and_as_dicts():
    net = bn.parse(TEST)
    assert str(bn.compile(net, [])({"Ill": True})).split() == ["log_evidence", "-4.60517"]
    assert dict(bn.query(net, "Ill")) == pytest.approx({"true": 0.01, "false": 0.99})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: bn.query(net, "Valve", params=[0.1]), "params must be a dict"),
        (lambda net: bn.query(net, "Valve", params={"q": 0.1}), "a let made of lam, t"),
        (lambda net: bn.query(net, "Valve", params={"N": 3}), "a const"),
        (lambda net: bn.query(net, "Valve", params={"P(Grid=true)": 0.1}), "parameterize"),
        (lambda net: bn.query(net, "Pump"), r"family: name a member, such as Pump\[1\]"),
        (lambda net: bn.query(net, "Valve", order=5), "named by a string"),
        (lambda net: bn.compile(net, free=True), "named by a string"),
        (lambda net: bn.compile(net)(pd.DataFrame({"Alarm": [True]})), "batch"),
        (lambda net: bn.parse("X ~ 0.5", base="plant.bn"), "expected a Network"),
        (lambda net: bn.parse("X ~ 0.5", const=9), "const must be a dict"),
        (lambda net: bn.save("plant.bn", net), "expected a Network"),
        (lambda net: bn.load(net), "expected a file's path"),
    ],
)
def test_slips_are_named(examples, call, message):
    with pytest.raises(bn.QueryError, match=message):
        call(bn.load(examples / "plant.bn"))
