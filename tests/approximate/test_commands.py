"""`bncompile sample` and `estimate`."""

import io
import json

import pandas as pd
import pytest

import bncompile as bn


@pytest.mark.parametrize("name, read", [("rows.csv", pd.read_csv), ("rows.parquet", pd.read_parquet)])
def test_a_streamed_file_holds_the_rows_that_python_gives(ask, plant, monkeypatch, name, read):
    monkeypatch.setattr("bncompile.cli.sample.CHUNK_CELLS", 1000)
    ask(
        "sample",
        "P(Temp, Season | Alarm, do(Grid))",
        "-n",
        "7e4",
        "--seed",
        "2",
        "--param",
        "hit=0.5",
        "-o",
        name,
    )
    keywords = {"variables": ["Temp", "Season"], "do": {"Grid": True}, "params": {"hit": 0.5}, "seed": 2}
    assert read(name).to_dict("list") == bn.sample(plant, 70_000, {"Alarm": True}, **keywords).to_dict("list")


def test_no_rows_leave_a_header(ask, plant):
    assert ask("sample", "-n", "0") == ",".join(plant.variables) + "\n"


def test_a_proposition_in_the_evidence_holds_and_gets_no_column(ask, plant):
    table = pd.read_csv(io.StringIO(ask("sample", "P(* | Valve or Grid)", "-n", "200")))
    assert tuple(table) == tuple(plant.variables) and (table.Valve | table.Grid).all()


def test_names_stay_text_in_a_spreadsheet(ask, tmp_path):
    (tmp_path / "odd.bn").write_text('"=A1" ~ {"=1+1": 1}\n"a, b" ~ {"None": 1}')
    assert ask("sample", "-n", "1", net="odd.bn") == "'=A1,\"a, b\"\n'=1+1,None\n"


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["sample", "P(* | Valve, NoFlow=false)", "-o", "rows.csv"], "impossible"),
        (["sample", "P(Season=mild)", "-o", "rows.csv"], "without a state"),
        (["sample", "-n", "1.5"], "--rows must be a whole number"),
        (["sample", "-o", "rows.docx"], "none of csv"),
        (["estimate", "P(Valve=true, Season=mild)"], "no joint"),
        (
            ["estimate", "P(Valve | Alarm)", "--method", "rejection", "-n", "20", "--seed", "0"],
            "Try more samples",
        ),
    ],
)
def test_mistakes_leave_no_file(ask, tmp_path, arguments, message):
    assert message in ask(*arguments, status=2)
    assert not list(tmp_path.iterdir())


def test_json_holds_what_python_gives(ask, plant):
    answer = json.loads(
        ask("estimate", "P(* | Alarm)", "--json", "--seed", "1", "-n", "5000", "--table-entries", "4")
    )
    expected = bn.estimate(plant, None, {"Alarm": True}, seed=1, samples=5000, table_entries=4)
    assert answer["posteriors"] == expected.to_dict() and answer["log_evidence"] == expected.log_evidence
    assert list(answer["stderr"]["Season"].values()) == expected["Season"].stderr.tolist()
    assert answer["diagnostics"]["effective_samples"] == expected.diagnostics["effective_samples"]
    assert json.loads(ask("estimate", "--json", "--method", "loopy", "--damping", "0.5"))["stderr"] is None


def test_one_state_is_one_line(ask):
    assert ask("estimate", "P(Season=mild)", "-n", "1e4", "--seed", "0").split("\n")[0].endswith("± 0.0050")
    assert ask("estimate", "P(Season=mild)", "--method", "mean-field").startswith("P(Season=mild) ≈ 0.5\n")
