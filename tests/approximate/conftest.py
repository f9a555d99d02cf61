from itertools import product

import numpy as np
import pytest

import bncompile as bn


@pytest.fixture(scope="session")
def plant(examples):
    return bn.load(examples / "plant.bn")


@pytest.fixture(scope="session")
def grid():
    """Makes a square of variables, each a child of those above it and to its left, and evidence on its edge."""

    def make(side, least=0.1):
        random, lines = np.random.default_rng(side), ["G0_0 ~ 0.4"]
        for i, j in list(product(range(side), repeat=2))[1:]:
            parents = [f"G{a}_{b}" for a, b in ((i - 1, j), (i, j - 1)) if min(a, b) >= 0]
            keys = product(["true", "false"], repeat=len(parents))
            rows = "".join(f"{', '.join(key)} -> {random.uniform(least, 1 - least):.3f}\n" for key in keys)
            lines.append(f"G{i}_{j} | {', '.join(parents)} {{\n{rows}}}")
        return bn.parse("\n".join(lines)), {f"G{side - 1}_{j}": j % 2 == 0 for j in range(side)}

    return make


@pytest.fixture(scope="session")
def diagnosis():
    """Makes rare diseases under noisy-OR symptoms that are all present: a posterior with many modes."""

    def make(diseases, symptoms, causes, prior=0.001, leak=1e-5):
        random = np.random.default_rng(0)
        lines = [f"D{i} ~ {prior}" for i in range(diseases)]
        for j in range(symptoms):
            chosen = random.choice(diseases, causes, replace=False)
            links = "".join(f"D{i}: {random.uniform(0.2, 0.9):.2f}, " for i in chosen)
            lines.append(f"S{j} ~ noisy_or({links}leak: {leak})")
        return bn.parse("\n".join(lines)), {f"S{j}": True for j in range(symptoms)}

    return make


@pytest.fixture(scope="session")
def star():
    """The odds on H reach 9^400 on the way to even, and the last finding is left out: P(H) is 0.9."""
    rows = {
        "Pro": "H {\ntrue -> 0.9\nfalse -> 0.1\n}",
        "Con": "Copy {\ntrue -> 0.1\nfalse -> 0.9\n}",
    }
    loops = "\n".join(f"for i in 1..400 {{ {name}[i] | {row} }}" for name, row in rows.items())
    evidence = {f"{name}[{i}]": True for name in rows for i in range(1, 401)} | {"Con[400]": None}
    return bn.parse(f"H ~ 0.5\nCopy = H\n{loops}"), evidence
