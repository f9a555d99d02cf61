import json

import pytest

import bncompile as bn

QUESTION = "P(Valve | Alarm)"


@pytest.fixture
def net(examples):
    return examples / "plant.bn"


def test_sensitivity(command, net, tmp_path):
    status, out, _ = command("sensitivity", net, QUESTION, "--top", 2, "--plot", "tornado.svg")
    assert status == 0
    assert [line.split()[::3] for line in out.splitlines()[3:]] == [["valve", "0.8107"], ["hit", "0.7604"]]
    assert "<svg" in (tmp_path / "tornado.svg").read_text()
    answer = json.loads(command("sensitivity", net, "P(Valve or Grid)", "--json", "--param", "grid=0.25")[1])
    assert answer["parameters"]["valve"]["derivative"] == pytest.approx(0.75)


def test_a_curve_over_an_entry(command, net):
    entry = "P(Diesel=true|Season=winter,Grid=true)"
    answer = json.loads(
        command("sensitivity", net, "P(Diesel | Season=winter, do(Grid))", "--over", entry, "--json")[1]
    )
    assert answer["probabilities"] == pytest.approx(answer["values"])


def test_solve(command, net):
    status, out, _ = command("solve", net, QUESTION, "--at-most", 0.001, "--vary", "valve")
    assert (status, out.split()[-3:]) == (0, ["valve", "0.001", "4.26989359e-06"])
    status, out, err = command("solve", net, QUESTION, "--at-most", 0.001, "--vary", "lam", "--json")
    assert (status, json.loads(out)["met"], json.loads(out)["params"]) == (2, False, {"lam": 0.001})
    assert "falls short" in err


def test_fit(command, net, tmp_path):
    (tmp_path / "rows.csv").write_text("id,Valve,Grid\n1,true,\n2,false,true\n3,false,false\n4,false,NA\n")
    status, out, err = command("fit", net, "rows.csv")
    assert status == 0
    assert bn.parse(out).params == pytest.approx(bn.load(net).params | {"valve": 0.25, "grid": 0.5}, rel=1e-5)
    assert "rows: 4; log-likelihood: -3.6356349" in err  # ln(1/4 · (3/4)³ · (1/2)²)
    assert "no row bears on them: lam, t, hit" in err
    assert command("fit", net, "rows.csv", "-o", "fitted.bn")[0] == 0
    assert bn.load(tmp_path / "fitted.bn") == bn.parse(out)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["sensitivity", "P(Temp)"], "give Temp a state"),
        (["sensitivity", "P(*)"], "one probability"),
        (["sensitivity", QUESTION, "--plot", "plot.doc"], ".png"),
        (["solve", QUESTION], "--at-most"),
        (["solve", QUESTION, "--at-most", "nan"], "finite"),
        (["fit", "rows.csv", "-o", "out.bn"], "rows.csv, row 3: the evidence is impossible"),
        (["fit", "rows.csv", "-o", "rows.csv"], "may not be the input"),
        (["fit", "rows.csv", "-o", "out.txt"], "suffix"),
        (["fit", "rows.csv", "-o", "nowhere/out.bn"], "no folder"),
        (["fit", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_leaves_a_message_and_no_file(command, net, tmp_path, arguments, words):
    (tmp_path / "rows.csv").write_text("Valve,NoFlow\ntrue,true\ntrue,false\n")
    status, out, err = command(arguments[0], net, *arguments[1:])
    assert (status, out) == (2, "")
    assert words in err
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]
