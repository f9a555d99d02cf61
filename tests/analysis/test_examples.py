import ast
import json
import math
import runpy
import shutil
import subprocess

import pytest

import bncompile as bn

MONITOR = """
#include <stdio.h>
#include "tank.c"
int main(void) {
    static tank_workspace work;
    tank_result result;
    int evidence[TANK_INPUT_COUNT] = {TANK_UNOBSERVED};
    double params[TANK_PARAM_COUNT] = {2000};
    evidence[TANK_SENSOR_1] = TANK_SENSOR_1_TRUE;
    if (tank_posterior(evidence, params, &result, &work)) return 1;
    printf("%.17g", result.p[TANK_BURST_TRUE]);
    return 0;
}
"""


def test_each_cell_of_the_notebook_runs_and_displays(examples, monkeypatch):
    monkeypatch.chdir(examples)
    names, shown = {}, {}
    for cell in json.loads((examples / "tour.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            *statements, last = ast.parse("".join(cell["source"])).body
            exec(compile(ast.Module(statements, []), cell["id"], "exec"), names)
            value = eval(compile(ast.Expression(last.value), cell["id"], "eval"), names)
            for kind in ("svg", "html", "latex", "png"):
                if getattr(value, f"_repr_{kind}_", lambda: None)():
                    shown[type(value).__name__] = kind
    assert shown == {
        "Network": "svg",
        "Distribution": "html",
        "Formula": "latex",
        "Picture": "png",
        "Derivation": "latex",
        "Bounds": "html",
    }


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_the_fault_tree_ends_in_c_that_gives_the_risk(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    design = runpy.run_path(str(examples / "fault_tree.py"))["design"]
    (tmp_path / "main.c").write_text(MONITOR)
    subprocess.run(["cc", "main.c", "-o", "main", "-lm"], check=True)
    no_trip = 1 - math.exp(-2 * 4e-6 * 2000) * 0.999 * 0.9995
    assert float(subprocess.check_output([tmp_path / "main"])) == pytest.approx(
        0.1 * no_trip * design["relief"]
    )


def test_elimination_by_hand_gives_the_posterior(examples):
    names = runpy.run_path(str(examples / "lecture_elimination.py"))
    by_hand = math.prod(names["factors"][1:], start=names["factors"][0]).normalize()
    assert by_hand[True] == bn.query(names["net"], "G", {"F": True}, exact=True)[True]
