"""The public benchmark networks against independent answers."""

import json
import math
import subprocess
import sys

import networkx as nx
import numpy as np
import opt_einsum
import pandas as pd
import pytest

import bncompile as bn

NETWORKS = "asia alarm insurance hailfinder hepar2 andes pathfinder water pigs mildew munin2 barley diabetes"


def draw_world(net, rng):
    world = {}
    for name in nx.topological_sort(bn.to_networkx(net)):
        row = table_of(net, name)[tuple(world[parent] for parent in net.parents(name))]
        world[name] = rng.choice(len(row), p=row)
    return world


def table_of(net, name):
    entries = net.node(name).rule.entries
    shape = [len(net.states(variable)) for variable in (*net.parents(name), name)]
    return (entries / entries.sum(axis=1, keepdims=True)).reshape(shape)


def by_contraction(net, target, positions):
    """The target's weights, from opt_einsum over the ancestors' tables."""
    operands = []
    for node in net.ancestry([target, *positions]):
        family = (*node.parents, node.name)
        table = table_of(net, node.name)[tuple(positions.get(variable, slice(None)) for variable in family)]
        operands += [table, [variable for variable in family if variable not in positions]]
    return opt_einsum.contract(*operands, [target], optimize=opt_einsum.RandomGreedy(max_repeats=4))


@pytest.mark.parametrize("name", NETWORKS.split())
def test_every_route_agrees_with_a_tensor_contraction(corpus, name):
    net, rng = bn.load(corpus / "networks" / f"{name}.bif.gz"), np.random.default_rng(7)
    parents = {parent for variable in net.variables for parent in net.parents(variable)}
    leaves = [variable for variable in net.variables if variable not in parents]
    inputs, world = rng.permutation(leaves)[:8].tolist(), draw_world(net, rng)
    target = next(node.name for node in net.ancestry(inputs) if node.name not in inputs)
    weights = by_contraction(net, target, {variable: world[variable] for variable in inputs})
    expected = [*(weights / weights.sum()), math.log(weights.sum())]

    evidence = {variable: net.states(variable)[world[variable]] for variable in inputs}
    f = bn.compile(net, target, inputs)
    for answer in (bn.query(net, target, evidence), bn.marginals(net, evidence)[target], f(evidence)[target]):
        np.testing.assert_allclose([*answer.values, answer.log_evidence], expected, rtol=1e-10)
    np.testing.assert_allclose(f.batch(pd.DataFrame([evidence] * 20)), [expected] * 20, rtol=1e-10)


@pytest.mark.parametrize("name", ["Pedigree_11", "Promedus_11", "Promedus_14", "Promedus_24", "Promedus_28"])
def test_competition_instances_match_the_organisers(corpus, name):
    model = corpus / "competition" / f"{name}.uai"
    command = [sys.executable, "-m", "bncompile", "query", model, "--evidence", f"{model}.evid", "--json"]
    answer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    ours = [x for states in answer["posteriors"].values() for x in (len(states), *states.values())]
    theirs = [float(word) for word in model.with_suffix(".uai.MAR").read_text().split()[2:]]
    np.testing.assert_allclose(ours, theirs, atol=5.1e-7, rtol=0)
    log10 = model.with_suffix(".uai.PR").read_text().split()[-1]
    assert f"{answer['log_evidence'] / math.log(10):.6g}" == log10


@pytest.mark.parametrize(
    ("name", "operations_of_ace"), [("alarm", 1_405), ("hailfinder", 8_202), ("pathfinder", 18_503)]
)
def test_circuits_are_small_and_sum_to_one(corpus, name, operations_of_ace):
    net = bn.load(corpus / "networks" / f"{name}.bif.gz")
    f, world = bn.compile(net, []), draw_world(net, np.random.default_rng(0))
    chances = [table_of(net, v)[tuple(world[m] for m in (*net.parents(v), v))] for v in net.variables]
    assert f.operations < operations_of_ace
    assert f().log_evidence == pytest.approx(0, abs=1e-12)
    evidence = {variable: net.states(variable)[state] for variable, state in world.items()}
    assert f(evidence).log_evidence == pytest.approx(np.log(chances).sum(), rel=1e-12)
